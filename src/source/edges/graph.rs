//! Reads one edge list.

use super::columns::{Columns, Role, ambiguous, is_comment, is_hashtag, is_number, rows};
use super::names::Names;
use super::split::Splitter;
use crate::graph::{EdgeList, Graph, GraphParts, Labels, Record, Rows};
use crate::source::error::quote;
use crate::source::lines::Block;
use crate::source::numbers::{self, digits, line_at, line_end};
use crate::source::{Error, ReadOptions};
use crate::table::Summary;

pub(super) fn text(field: &[u8]) -> Result<&str, String> {
    match str::from_utf8(field) {
        Ok(_) if field.iter().any(|&byte| byte < b' ' && byte != b'\t') => {
            Err(format!("{} holds a control character", quote(field)))
        }
        text => text.map_err(|_| format!("{} is not UTF-8 text: save the file as UTF-8", quote(field))),
    }
}

/// A node's or a graph's name, in which `7.0` is `7`.
pub(super) fn name(field: &[u8]) -> Result<String, String> {
    numbers::without_point(field).map_or_else(|| text(field).map(str::to_owned), Ok)
}

/// The rows whose names are looked up together.
const RUN: usize = 256;

struct Edges<'a> {
    roles: &'a [Role],
    separator: u8,
    /// By byte, whether a bare name stops there.
    ends_name: [bool; 256],
    names: Names,
    pairs: Vec<[u32; 2]>,
    weights: Vec<f64>,
    /// Whether any edge has a weight of its own.
    weighted: bool,
    labels: Vec<String>,
    attributes: Rows<f64>,
    /// What the first row has in the columns for the graph and for its class.
    of_graph: [Option<String>; 2],
}

impl Edges<'_> {
    /// Where the next field starts, if one ends at `end`.
    #[inline]
    fn next_field(&self, text: &[u8], end: usize) -> Option<usize> {
        (*text.get(end)? == self.separator).then(|| end + 1 + usize::from(text.get(end + 1) == Some(&b' ')))
    }

    /// The weight, where one is due, and the start of the next line, if nothing else follows the nodes that `end` there.
    #[inline]
    fn rest_of_row(&self, text: &[u8], end: usize, with_weight: bool) -> Option<(Option<f64>, usize)> {
        if !with_weight {
            return Some((None, line_end(text, end)?));
        }
        let start = self.next_field(text, end)?;
        let (weight, length) = fast_float2::parse_partial::<f64, _>(text.get(start..)?).ok()?;
        Some((Some(weight), line_end(text, start + length)?))
    }

    /// Reads the line at `at` if it is two numbers, and a weight where one is due. Says where the next line starts.
    #[inline]
    fn read_numbers(&mut self, text: &[u8], at: usize, with_weight: bool) -> Option<usize> {
        let (a, a_end) = digits(text, at)?;
        let b_start = self.next_field(text, a_end)?;
        let (b, b_end) = digits(text, b_start)?;
        let (weight, next) = self.rest_of_row(text, b_end, with_weight)?;
        let a = self.names.of_number(a, &text[at..a_end]).ok()?;
        let b = self.names.of_number(b, &text[b_start..b_end]).ok()?;
        self.pairs.push([a, b]);
        self.weights.extend(weight);
        Some(next)
    }

    /// The same for a run of lines with names that need no unquoting or trimming. Moves `at` and `line` past them, or
    /// `line` to the fault. Says whether there were any.
    fn read_names(
        &mut self,
        text: &[u8],
        (at, line): (&mut usize, &mut u64),
        with_weight: bool,
        header: Option<&[u8]>,
    ) -> Result<bool, String> {
        let mut names = Vec::new();
        let bare = |start: usize| {
            let rest = text.get(start..)?;
            let name = &rest[..rest.iter().position(|&byte| self.ends_name[usize::from(byte)])?];
            (!matches!(name, [] | [b' ' | b'#' | b'%' | b'/', ..] | [.., b' '])).then_some((name, start + name.len()))
        };
        let row = |at: usize| {
            let (a, a_end) = bare(at).filter(|_| header.is_none_or(|header| !text[at..].starts_with(header)))?;
            let (b, b_end) = bare(self.next_field(text, a_end)?)?;
            Some(([a, b], self.rest_of_row(text, b_end, with_weight)?))
        };
        let mut weights = Vec::new();
        while names.len() < RUN
            && let Some((ends, (weight, next))) = row(*at)
        {
            names.push(ends);
            weights.extend(weight);
            *at = next;
        }
        self.weights.extend(weights);
        let mut nodes = self.names.nodes(names.as_flattened());
        while let (Some(a), Some(b)) = (nodes.next().transpose()?, nodes.next().transpose()?) {
            self.pairs.push([a, b]);
            *line += 1;
        }
        Ok(!names.is_empty())
    }

    fn read_fields(&mut self, fields: &[&[u8]]) -> Result<(), String> {
        match (fields, self.roles.len()) {
            ([only], _) => return Err(format!("an edge needs two nodes, but the row has only {}", quote(only))),
            ([_, _, third, ..], 2) => return Err(ambiguous(third)),
            (_, expected) if fields.len() > expected && self.roles.last() != Some(&Role::Ignored) => {
                return Err(format!("the row has {} columns, not {expected}", fields.len()));
            }
            _ => {}
        }
        let (mut ends, mut label) = ([&[][..]; 2], None::<String>);
        for (column, role) in self.roles.iter().enumerate() {
            let field = fields.get(column).copied().unwrap_or_default();
            match role {
                Role::Source => ends[0] = field,
                Role::Target => ends[1] = field,
                Role::Weight if field.is_empty() => return Err("the weight is missing".to_owned()),
                Role::Weight => self.weights.push(real(field, self.separator)?),
                Role::Dictionary => {
                    let weight = weight_in(field).map(numbers::real).transpose()?;
                    self.weighted |= weight.is_some();
                    self.weights.push(weight.unwrap_or(1.0));
                }
                Role::Attribute => self.attributes.push_value(real(field, self.separator)?),
                Role::Label => label = Some(label.map_or(String::new(), |label| label + ",") + text(field)?),
                Role::Graph | Role::Class => {
                    let (first, cause) = match role {
                        Role::Graph => {
                            (&mut self.of_graph[0], "a folder's edge list holds one graph, but this row names another")
                        }
                        _ => (&mut self.of_graph[1], "the graph has another class on an earlier row"),
                    };
                    if !field.is_empty() && first.as_ref().is_none_or(|first| first.as_bytes() != field) {
                        let value = numbers::class(field)?;
                        if first.is_some() && value.is_some() && *first != value {
                            return Err(cause.to_owned());
                        }
                        *first = first.take().or(value);
                    }
                }
                Role::Ignored => {}
            }
        }
        self.pairs.push([self.names.node(ends[0])?, self.names.node(ends[1])?]);
        self.labels.extend(label);
        if self.roles.contains(&Role::Attribute) {
            self.attributes.end_row();
        }
        Ok(())
    }
}

/// Semicolons separate columns where the comma is the decimal mark.
pub(super) fn real(field: &[u8], separator: u8) -> Result<f64, String> {
    numbers::real(field).or_else(|cause| match separator {
        b';' => String::from_utf8_lossy(field).replace(',', ".").parse().map_err(|_| cause),
        _ => Err(cause),
    })
}

/// The weight in NetworkX's `{'weight': 2.0, ...}`.
fn weight_in(dictionary: &[u8]) -> Option<&[u8]> {
    let mut entries = dictionary.split(|byte| b"{,}".contains(byte)).map(<[u8]>::trim_ascii);
    let value = entries.find_map(|entry| entry.strip_prefix(b"'weight':").or(entry.strip_prefix(b"\"weight\":")));
    value.map(<[u8]>::trim_ascii)
}

/// Refuses a `#word` row that has the columns of an edge, since skipping it could lose one. One such row may head the file.
fn check_comments(block: &Block, splitter: &mut Splitter, columns: &Columns) -> Result<(), Error> {
    if columns.first_line == u64::MAX {
        *splitter = Splitter::fitting(block.rows().map(|(_, row)| row));
    }
    let mut shape = |row: &[u8]| {
        let fields = splitter.split(row);
        (fields.len(), fields.get(1).is_some_and(|second| is_number(second)))
    };
    let first_edge = rows(block).find(|&(line, _)| line == columns.first_line).map(|(_, row)| shape(row));
    let mut unclear = rows(block).filter(|&(line, row)| {
        let is_below_header = columns.header_line.is_none_or(|header| line > header);
        is_below_header
            && is_hashtag(row)
            && is_comment(row)
            && first_edge.map_or(shape(row).0 == 2, |edge| edge == shape(row))
    });
    let is_heading = |&(line, _): &(u64, _)| line < columns.first_line && columns.header_line.is_none();
    match unclear.next().and_then(|first| if is_heading(&first) { unclear.next() } else { Some(first) }) {
        Some((line, row)) => {
            let fix = "put a space after the # of a comment, or quotes around a node's name";
            Err(block.invalid(line, format!("{} may be a comment or an edge: {fix}", quote(row))))
        }
        None => Ok(()),
    }
}

/// Whether the first of `pairs` is rather the numbers of nodes and edges, as many programs write them first.
fn is_count_row(pairs: &[[u32; 2]], names: &[String]) -> bool {
    let counts = pairs.first().map(|ends| ends.map(|node| names[node as usize].parse::<usize>().ok()));
    let Some([Some(nodes), Some(edges)]) = counts else { return false };
    let mut others = pairs[1..].as_flattened().iter().map(|&node| names[node as usize].parse::<usize>());
    edges == pairs.len() - 1
        && edges > 4
        && others
            .try_fold(0, |last, node| Some(node.ok()?.max(last)))
            .is_some_and(|last| last == nodes || last + 1 == nodes)
}

/// How an edge list is laid out.
pub(super) struct Table {
    pub columns: Columns,
    pub separator: u8,
    header: Option<Vec<u8>>,
    /// Whether the user has said if there is a header.
    is_settled: bool,
    /// What was made of the columns.
    pub notes: Summary,
}

/// A folder's file of one graph, with the id, index and class that are `known`, and the number of edges listed.
pub(in crate::source) fn read_graph(
    block: &Block,
    known: &Record,
    options: ReadOptions,
    summary: &mut Summary,
) -> Result<(Record, usize), Error> {
    let table = Table::find(block, options)?;
    summary.add(&table.notes);
    table.read(block, known)
}

impl Table {
    pub fn find(block: &Block, options: ReadOptions) -> Result<Self, Error> {
        if block.text.starts_with(b"%%MatrixMarket") {
            return Err(block.invalid(1, "this is a Matrix Market file, whose first row is no edge: remove both lines"));
        }
        let mut splitter = Splitter::fitting(block.rows().map(|(_, row)| row).filter(|row| !is_comment(row)));
        let mut notes = Summary::default();
        let columns = Columns::find(block, &mut splitter, options.clone(), &mut notes)?;
        if memchr::memchr(b'#', &block.text).is_some() {
            check_comments(block, &mut splitter, &columns)?;
        }
        let header = columns.header_line.and_then(|header| rows(block).find(|&(line, _)| line == header));
        let (header, is_settled) = (header.map(|(_, row)| row.to_vec()), options.header.is_some());
        Ok(Self { columns, separator: splitter.separator, header, is_settled, notes })
    }

    pub fn column(&self, role: Role) -> Option<usize> {
        self.columns.roles.iter().position(|&other| other == role)
    }

    /// Whether a row is no edge. Files that were joined repeat their header.
    pub fn skips(&self, line: u64, row: &[u8]) -> bool {
        line < self.columns.first_line || is_comment(row.trim_ascii()) || Some(row) == self.header.as_deref()
    }

    /// The graph in `block`, and the number of edges listed.
    pub fn read(&self, block: &Block, known: &Record) -> Result<(Record, usize), Error> {
        let (text, mut splitter) = (block.text.as_slice(), Splitter::new(self.separator));
        let Columns { ref roles, first_line, may_be_header, .. } = self.columns;
        let mut edges = Edges {
            roles,
            separator: splitter.separator,
            ends_name: std::array::from_fn(|byte| byte < 0x20 || [self.separator, b'"', b'{'].contains(&(byte as u8))),
            names: Names::new(text.len()),
            pairs: Vec::with_capacity(text.len() / 10),
            weights: Vec::new(),
            weighted: roles.contains(&Role::Weight),
            labels: Vec::new(),
            attributes: Rows::default(),
            of_graph: [None, None],
        };
        let with_weight = *roles == [Role::Source, Role::Target, Role::Weight];
        let is_plain = with_weight || *roles == [Role::Source, Role::Target];
        let (mut at, mut line) = (0, block.first_line);
        while at < text.len() {
            if is_plain && line >= first_line {
                if let Some(next) = edges.read_numbers(text, at, with_weight) {
                    (at, line) = (next, line + 1);
                    continue;
                }
                let has_read = edges.read_names(text, (&mut at, &mut line), with_weight, self.header.as_deref());
                if has_read.map_err(|cause| block.invalid(line, cause))? {
                    continue;
                }
            }
            let row = line_at(text, at);
            let fields = if self.skips(line, row) { Vec::new() } else { splitter.split(row) };
            if !fields.is_empty() {
                edges.read_fields(&fields).map_err(|cause| block.invalid(line, cause))?;
            }
            (at, line) = (at + row.len() + 1, line + 1);
        }
        let mut line_of = |edge: Option<usize>| {
            let mut edges =
                rows(block).filter(|&(line, row)| !self.skips(line, row) && !splitter.split(row).is_empty());
            edges.nth(edge.unwrap_or(0)).map_or(first_line, |(line, _)| line)
        };
        if let Some(node) = edges.names.missing() {
            let cause = format!("a node is missing: {:?} stands among numbers", edges.names.names[node as usize]);
            return Err(block.invalid(line_of(edges.pairs.iter().position(|pair| pair.contains(&node))), cause));
        }
        let Edges {
            names: Names { names, .. },
            pairs,
            weights,
            weighted,
            labels,
            attributes,
            of_graph: [_, class],
            ..
        } = edges;
        let listed = pairs.len();
        if may_be_header && listed > 8 && pairs[1..].as_flattened().iter().all(|&node| node > 1) {
            let cause = "this row may be a header or an edge, since its names never recur: pass --header true or --header false";
            return Err(block.invalid(first_line, cause));
        }
        if !self.is_settled && self.header.is_none() && roles.len() == 2 && is_count_row(&pairs, &names) {
            let cause = "this row may be an edge or the numbers of nodes and edges: pass --header true to skip it, or --header false";
            return Err(block.invalid(first_line, cause));
        }
        let edges = EdgeList {
            pairs,
            weights: weighted.then_some(weights),
            labels: roles.contains(&Role::Label).then_some(Labels::Text(labels)),
            attributes: roles.contains(&Role::Attribute).then_some(attributes),
        };
        let graph = Graph::try_new(GraphParts { num_nodes: names.len(), edges, ..GraphParts::default() });
        let graph = graph.map_err(|error| block.invalid(line_of(error.edge()), error))?;
        let class = class.or_else(|| known.class.clone());
        Ok((Record { graph, class, node_names: Some(names), ..known.clone() }, listed))
    }
}
