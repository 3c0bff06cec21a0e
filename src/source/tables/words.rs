//! The well-known names of columns. Within a list, an earlier name is the stronger.

/// Names that the two ends of an edge go by together.
pub(in crate::source) const ENDS: [[&str; 2]; 11] = [
    ["source", "target"],
    ["src", "dst"],
    ["from", "to"],
    ["node1", "node2"],
    ["nodea", "nodeb"],
    ["id1", "id2"],
    ["head", "tail"],
    ["citing", "cited"],
    ["fromnode", "tonode"],
    ["sourcenode", "targetnode"],
    ["u", "v"],
];

/// Other names of the second end.
const TARGETS: [&str; 4] = ["destination", "dest", "tgt", "trg"];

/// These may as well be times, coordinates or a matrix's places, so they are the ends only if they stand first.
pub(in crate::source) const WEAK_ENDS: [[&str; 2]; 7] =
    [["start", "end"], ["i", "j"], ["s", "t"], ["v", "w"], ["row", "col"], ["parent", "child"], ["sender", "receiver"]];

/// Words that tell apart two columns of one kind, as in `user_a` and `user_b`.
pub(in crate::source) const SIDES: [[&str; 2]; 9] = [
    ["a", "b"],
    ["1", "2"],
    ["0", "1"],
    ["i", "j"],
    ["from", "to"],
    ["source", "target"],
    ["src", "dst"],
    ["start", "end"],
    ["left", "right"],
];

/// Two kinds of node that are numbered apart, as in tables of ratings.
pub(in crate::source) const KINDS: [&[&str]; 2] = [
    &["user", "customer", "author", "actor", "member", "student", "drug"],
    &["item", "product", "movie", "book", "song", "paper", "group", "course", "disease"],
];

pub(in crate::source) const GRAPHS: &[&str] =
    &["graph", "graphidx", "graphindex", "graphname", "graphindicator", "network", "molecule", "mol"];
pub(in crate::source) const WEIGHTS: &[&str] = &["weight", "weights", "edgeweight", "w"];
pub(in crate::source) const TIMES: &[&str] = &["time", "timestamp", "ts", "t", "date", "datetime", "unixts"];
pub(in crate::source) const LABELS: &[&str] =
    &["label", "nodelabel", "edgelabel", "type", "nodetype", "edgetype", "kind", "category", "relation", "element"];

/// In an edge table, where `label` is the edge's and `target` its end.
pub(in crate::source) const CLASSES_OF_EDGES: &[&str] = &["class", "graphclass", "graphlabel", "y"];

/// In a table of graphs.
pub(in crate::source) const CLASSES: &[&str] =
    &["class", "graphclass", "label", "graphlabel", "y", "target", "category"];
pub(in crate::source) const GRAPH_IDS: &[&str] =
    &["graph", "id", "graphidx", "graphindex", "network", "name", "graphname", "file", "filename", "path"];
pub(in crate::source) const NODE_COUNTS: &[&str] = &["numnodes", "nnodes", "nodecount", "numberofnodes"];

pub(in crate::source) const NODE_IDS: &[&str] = &["node", "id", "nodeidx", "nodeindex", "vertex", "name", "nodename"];

/// A column of these holds all of a graph's edges.
pub(in crate::source) const EDGE_LISTS: &[&str] = &["edges", "edgeindex", "links"];

/// A column's name without case, punctuation or a closing `id`.
pub(in crate::source) fn word(name: &str) -> String {
    let word: String = name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    word.strip_suffix("id").filter(|stem| !stem.is_empty()).unwrap_or(&word).to_owned()
}

/// Which end of an edge `word` names, if it is known to name one.
pub(in crate::source) fn end(word: &str) -> Option<usize> {
    let known = ENDS.iter().find_map(|pair| pair.iter().position(|&end| end == word));
    known.or(TARGETS.contains(&word).then_some(1))
}

/// Whether `words` name both ends of an edge.
pub(in crate::source) fn name_ends(words: &[String]) -> bool {
    let has = |side| words.iter().any(|word| end(word) == Some(side) || word == WEAK_ENDS[0][side]);
    has(0) && has(1)
}

pub(in crate::source) fn has_any(words: &[String], known: &[&str]) -> bool {
    words.iter().any(|word| known.contains(&word.as_str()))
}

/// The column called `smiles`, or else the only one with that in its name, as in `canonical_smiles`.
pub(in crate::source) fn smiles_column<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
    let mut alike = names.clone().enumerate().filter(|(_, name)| name.to_ascii_lowercase().contains("smiles"));
    let only = || alike.next().filter(|_| alike.next().is_none()).map(|(column, _)| column);
    names.into_iter().position(|name| name.eq_ignore_ascii_case("smiles")).or_else(only)
}
