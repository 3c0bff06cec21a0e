//! Finds an edge list's header, and what each column holds.

use super::split::Splitter;
use crate::source::error::quote;
use crate::source::lines::{Block, lines};
use crate::source::{Error, ReadOptions, ThirdColumn, numbers};
use crate::table::Summary;

/// The rows that decide.
const SAMPLE: usize = 100;

/// The most rows that may stand above a header.
pub(super) const TITLE_ROWS: usize = 5;

const SOURCES: [&str; 12] =
    ["source", "src", "from", "node1", "nodea", "id1", "head", "start", "citing", "fromnode", "sourcenode", "u"];
const TARGETS: [&str; 14] = [
    "target",
    "dst",
    "to",
    "node2",
    "nodeb",
    "id2",
    "tail",
    "end",
    "cited",
    "tonode",
    "targetnode",
    "v",
    "destination",
    "dest",
];
const GRAPHS: [&str; 5] = ["graph", "graphidx", "graphindex", "graphname", "graphindicator"];
const CLASSES: [&str; 4] = ["class", "graphclass", "graphlabel", "y"];
const WEIGHTS: [&str; 4] = ["weight", "weights", "edgeweight", "w"];
const TIMES: [&str; 7] = ["time", "timestamp", "ts", "t", "date", "datetime", "unixts"];

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Source,
    Target,
    Weight,
    /// NetworkX's `{'weight': 2.0}`.
    Dictionary,
    Label,
    Attribute,
    /// The graph that the row belongs to.
    Graph,
    /// That graph's class.
    Class,
    Ignored,
}

pub(super) struct Columns {
    pub roles: Vec<Role>,
    /// The line of the first edge.
    pub first_line: u64,
    /// The line of the header, unless that is a comment.
    pub header_line: Option<u64>,
    /// Whether the first edge could as well be a header in words unknown here.
    pub may_be_header: bool,
    /// The column that says when an edge was seen. A whole graph keeps it as an attribute or a label.
    pub time: Option<usize>,
}

pub(super) fn is_comment(row: &[u8]) -> bool {
    match row {
        // Two hashtags are an edge.
        _ if is_hashtag(row) => {
            !row.split(|byte| b"\t;,| ".contains(byte)).filter(|field| !field.is_empty()).nth(1).is_some_and(is_hashtag)
        }
        [b'#' | b'%', ..] | [b'/', b'/', b' ', ..] => true,
        _ => false,
    }
}

pub(super) fn is_hashtag(text: &[u8]) -> bool {
    matches!(text, [b'#', first, ..] if first.is_ascii_alphabetic() || !first.is_ascii())
}

/// Each line's number and text, without blank lines. Tabs stay, since one may end an empty field.
pub(super) fn rows(block: &Block) -> impl Iterator<Item = (u64, &[u8])> {
    (block.first_line..).zip(lines(&block.text)).filter(|(_, row)| !row.trim_ascii().is_empty())
}

type Row = (u64, Vec<Vec<u8>>);

/// A column's name without case, punctuation or a closing `id`.
fn word(name: &[u8]) -> String {
    let word: String = name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte)).collect();
    let word = word.to_ascii_lowercase();
    word.strip_suffix("id").filter(|stem| !stem.is_empty()).unwrap_or(&word).to_owned()
}

pub(super) fn find(names: &[Vec<u8>], words: &[&str]) -> Option<usize> {
    names.iter().position(|name| words.contains(&word(name).as_str()))
}

fn named_ends(names: &[Vec<u8>]) -> Option<[usize; 2]> {
    Some([find(names, &SOURCES)?, find(names, &TARGETS)?])
}

pub(super) fn is_number(field: &[u8]) -> bool {
    numbers::real(field).is_ok()
}

/// Whether `column` has values in `rows`, and all are numbers.
fn is_numeric(rows: &[Row], column: usize) -> bool {
    let mut values = rows.iter().filter_map(|(_, row)| row.get(column)).peekable();
    values.peek().is_some() && values.all(|value| is_number(value))
}

/// Whether `first` names the columns of `rest`.
fn is_header(first: &[Vec<u8>], rest: &[Row]) -> bool {
    let recurs =
        |name: &Vec<u8>| !name.is_empty() && rest.iter().any(|(_, row)| row.iter().take(2).any(|end| end == name));
    let over_numbers =
        |column: usize| first.get(column).is_some_and(|name| !is_number(name)) && is_numeric(rest, column);
    !first.iter().take(2).any(recurs)
        && (named_ends(first).is_some()
            || (over_numbers(0) && over_numbers(1))
            || (2..first.len()).any(|column| over_numbers(column) && !first.iter().take(2).any(|end| is_number(end))))
}

impl Columns {
    pub fn find(
        block: &Block,
        splitter: &mut Splitter,
        options: ReadOptions,
        summary: &mut Summary,
    ) -> Result<Self, Error> {
        let mut split = |row: &[u8]| splitter.split(row).into_iter().map(<[u8]>::to_vec).collect::<Vec<_>>();
        let (mut comment, mut sample) = (None, Vec::<Row>::new());
        for (line, row) in rows(block) {
            if !is_comment(row.trim_ascii()) {
                let fields = split(row);
                let repeats_header =
                    sample.first().is_some_and(|(_, first)| *first == fields && named_ends(first).is_some());
                sample.extend((!fields.is_empty() && !repeats_header).then_some((line, fields)));
            } else if sample.is_empty() {
                comment = Some(split(row.trim_ascii()[1..].trim_ascii()));
            }
            // Two numbers first are an edge, and leave nothing open. A folder may hold a million such files.
            let is_plain =
                matches!(&sample[..], [(_, only)] if only.len() == 2 && only.iter().all(|end| is_number(end)));
            if sample.len() == SAMPLE || (is_plain && options.header.is_none()) {
                break;
            }
        }
        // A title may stand above a header that names both ends.
        let is_title = |row: &Row| row.1.len() < 2 || !row.1.iter().take(2).all(|field| is_number(field));
        let under_title = |&at: &usize| {
            let (above, first, rest) = (&sample[..at], &sample[at].1, &sample[at + 1..]);
            let is_other = |row: &Row| row.1.len() < 2 || (is_numeric(rest, 0) && is_numeric(rest, 1));
            above.iter().all(|row| is_title(row) && is_other(row))
                && named_ends(first).is_some()
                && is_header(first, rest)
        };
        let header = match options.header {
            Some(header) => (header && !sample.is_empty()).then_some(0),
            None => (0..sample.len().min(TITLE_ROWS + 1)).find(under_title).or_else(|| {
                sample.split_first().filter(|(first, rest)| first.1.len() > 1 && is_header(&first.1, rest)).map(|_| 0)
            }),
        };
        let header_line = header.map(|at| sample[at].0);
        let edges = &sample[header.map_or(0, |at| at + 1)..];
        let Some((first_line, first)) = edges.first() else {
            return Ok(Self {
                roles: vec![Role::Source, Role::Target],
                first_line: u64::MAX,
                header_line,
                may_be_header: false,
                time: None,
            });
        };
        let commented = comment.filter(|names| names.len() == first.len() && named_ends(names).is_some());
        let names = header.map(|at| sample[at].1.clone()).or(commented);
        let roles = match &names {
            Some(names) => named_roles(names, edges, options.clone(), summary),
            None => unnamed_roles(block, edges, options.clone(), summary)?,
        };
        let is_table = matches!(splitter.separator, b',' | b';');
        let is_words = !first.iter().any(|field| is_number(field));
        let may_be_header = names.is_none() && options.header.is_none() && is_table && is_words;
        let time = match options.third_column {
            Some(ThirdColumn::Time) => roles.iter().position(|&role| role == Role::Attribute),
            _ => names.and_then(|names| find(&names, &TIMES)),
        };
        let time = time.filter(|&column| matches!(roles[column], Role::Attribute | Role::Label));
        Ok(Self { roles, first_line: *first_line, header_line, may_be_header, time })
    }
}

fn third_role(third: ThirdColumn) -> Role {
    match third {
        ThirdColumn::Weight => Role::Weight,
        ThirdColumn::Label => Role::Label,
        ThirdColumn::Attribute | ThirdColumn::Time => Role::Attribute,
        ThirdColumn::Ignore => Role::Ignored,
    }
}

fn named_roles(names: &[Vec<u8>], edges: &[Row], options: ReadOptions, summary: &mut Summary) -> Vec<Role> {
    let graph = find(names, &GRAPHS).filter(|_| names.len() > 2);
    let class = graph.and(find(names, &CLASSES));
    // pandas writes its row numbers in a first column without a name.
    let is_taken = |&column: &usize| {
        [graph, class].contains(&Some(column)) || (column == 0 && names.len() > 2 && names[0].is_empty())
    };
    let mut free = (0..).filter(|column| !is_taken(column));
    let [source, target] = named_ends(names).unwrap_or_else(|| [(); 2].map(|()| free.next().unwrap_or(0)));
    let (weight, mut third) = (find(names, &WEIGHTS), options.third_column);
    let mut roles = Vec::new();
    let nameless = Vec::new();
    for column in 0..names.len().max(target + 1) {
        let name = names.get(column).unwrap_or(&nameless);
        let role = if column == source {
            Role::Source
        } else if column == target {
            Role::Target
        } else if Some(column) == graph {
            Role::Graph
        } else if Some(column) == class {
            Role::Class
        } else if name.is_empty() {
            Role::Ignored
        } else if let Some(third) = third.take() {
            third_role(third)
        } else if Some(column) == weight && !roles.contains(&Role::Weight) {
            Role::Weight
        } else if is_numeric(edges, column) {
            summary.note(format!("kept the column {} as an edge attribute, not a weight", quote(name)));
            Role::Attribute
        } else {
            summary.note(format!("kept the column {} as an edge label", quote(name)));
            Role::Label
        };
        roles.push(role);
    }
    roles
}

fn unnamed_roles(
    block: &Block,
    edges: &[Row],
    options: ReadOptions,
    summary: &mut Summary,
) -> Result<Vec<Role>, Error> {
    let (line, first) = &edges[0];
    let mut roles = vec![Role::Source, Role::Target];
    match (first.get(2), options.third_column) {
        (Some(third), None | Some(ThirdColumn::Weight)) if third.starts_with(b"{") => roles.push(Role::Dictionary),
        (_, Some(third)) => roles.push(third_role(third)),
        (None, None) => {}
        (Some(_), None) if edges.len() > 1 && edges[1..].iter().all(|(_, row)| row.len() != first.len()) => {
            let cause = "this row has more columns than the others: if it is a title, put # before it. Adjacency lists are not read";
            return Err(block.invalid(*line, cause));
        }
        (Some(third), None) => return Err(block.invalid(*line, ambiguous(third))),
    }
    for column in roles.len()..first.len() {
        let role = match roles[2] {
            Role::Ignored => Role::Ignored,
            _ if is_numeric(edges, column) => Role::Attribute,
            _ => Role::Label,
        };
        if role != Role::Ignored {
            summary.note(format!("kept column {} as an edge attribute or label", column + 1));
        }
        roles.push(role);
    }
    Ok(roles)
}

pub(super) fn ambiguous(third: &[u8]) -> String {
    format!(
        "the third column, {}, is ambiguous: it may be a weight, a time or a label. Add a header such as \
         `source target weight`, or pass --third-column weight|time|attribute|label|ignore",
        quote(third)
    )
}
