//! Finds the tables of nodes and of graphs among a folder's files, by their names.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::files::{self, Member};
use super::formats::Kind;
use super::options::{Format, ReadOptions};
use super::tables::words::{self, has_any};
use super::tables::{Subject, Table};

const NODES: [&str; 5] = ["nodes", "node", "vertices", "nodelist", "vertex"];
const EDGES: [&str; 5] = ["edges", "edge", "links", "edgelist", "relationships"];

/// A table of these names gives the graphs their classes, whatever it holds.
const CLASS_FILES: [&str; 3] = ["classes", "labels", "graph_labels"];

/// One whose name ends in one of these does if its header fits.
const GRAPHS: [&str; 7] = ["graphs", "target", "targets", "properties", "labels", "classes", "metadata"];

pub(super) fn is_table(file: &Member) -> bool {
    let format = Kind::by_extension(&file.inner).and_then(Kind::format);
    matches!(format, Some(Format::Edges | Format::Parquet | Format::Arrow))
}

/// A table's path, parted at the last word of its name: `karate_nodes.csv` is `karate` and `nodes`. A table in parts has the
/// name of its folder.
struct Name {
    start: PathBuf,
    last: String,
}

impl Name {
    fn of(file: &Member) -> Self {
        let is_key =
            |folder: &&std::path::Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        let folder = file.inner.ancestors().skip(1).find(|folder| !is_key(folder));
        let path = folder.filter(|_| super::hive::is_part(file)).unwrap_or(&file.inner);
        let stem = files::stem(path).to_lowercase();
        let mut words: Vec<_> =
            stem.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        // `edge_list` is `edge`.
        words.pop_if(|last| ["list", "table"].contains(last));
        let last = words.pop().unwrap_or_default().to_owned();
        Self { start: path.with_file_name(words.join("_")), last }
    }
}

/// A folder's files, by what they hold.
#[derive(Default)]
pub(super) struct Sorted {
    pub graphs: Vec<Member>,
    /// By the start of the name that each node table shares with its edges.
    nodes: BTreeMap<PathBuf, Vec<Member>>,
    pub rest: Vec<Member>,
    /// Tables of graphs beyond the one that is read.
    pub spare: Vec<Member>,
}

impl Sorted {
    pub fn new(files: Vec<Member>, options: &ReadOptions) -> Self {
        let mut sorted = Self::default();
        let names: Vec<_> = files.iter().map(|file| is_table(file).then(|| Name::of(file))).collect();
        let edges = names.iter().flatten().filter(|name| EDGES.contains(&&*name.last));
        let edges: rustc_hash::FxHashSet<_> = edges.map(|name| &name.start).collect();
        let mut graph_table = None;
        let has_others = files.len() > 1;
        for (file, name) in files.into_iter().zip(&names) {
            match name {
                Some(name)
                    if NODES.contains(&&*name.last) && edges.contains(&name.start) && options.nodes.is_none() =>
                {
                    sorted.nodes.entry(name.start.clone()).or_default().push(file);
                }
                Some(name) if has_others && is_graph_table(&file, name, options) => {
                    // Of several, the first is read, with its other parts.
                    let first = graph_table.get_or_insert((&name.start, &name.last));
                    let is_first =
                        sorted.graphs.is_empty() || *first == (&name.start, &name.last) && super::hive::is_part(&file);
                    if is_first && options.graphs.is_none() { &mut sorted.graphs } else { &mut sorted.spare }
                        .push(file);
                }
                _ => sorted.rest.push(file),
            }
        }
        sorted
    }

    /// The parts of the node table that goes with `edges`.
    pub fn nodes_of(&self, edges: &Member) -> Vec<Member> {
        let name = (!self.nodes.is_empty()).then(|| Name::of(edges)).filter(|name| EDGES.contains(&&*name.last));
        name.and_then(|name| self.nodes.get(&name.start)).cloned().unwrap_or_default()
    }
}

fn is_graph_table(file: &Member, name: &Name, options: &ReadOptions) -> bool {
    let has_graph_rows = || {
        let Ok(table) = Table::beside(std::slice::from_ref(file), Subject::Graphs, options) else { return false };
        let words = table.head.words();
        let is_named = |option: &super::options::ColumnRole| table.head.has_name(&option.name);
        let describes = has_any(&words, words::CLASSES)
            || has_any(&words, words::NODE_COUNTS)
            || has_any(&words, &["graph", "id"])
            || options.column.iter().any(is_named);
        describes && !words::name_ends(&words) && !has_any(&words, words::EDGE_LISTS)
    };
    GRAPHS.contains(&&*name.last)
        && (files::TEXT_TABLES.contains(&&*files::extension(&file.inner))
            && CLASS_FILES.contains(&&*files::stem(&file.inner).to_lowercase())
            || has_graph_rows())
}
