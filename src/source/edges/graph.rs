//! Reads one edge list, numbering its nodes in order of first appearance.

use rustc_hash::FxHashMap;

use super::columns::{Columns, Role, ambiguous, is_comment, rows};
use super::split::Splitter;
use crate::graph::{EdgeList, Graph, GraphError, GraphParts, Labels, MAX_NODES, Rows};
use crate::source::error::quote;
use crate::source::lines::Block;
use crate::source::numbers::{self, digits, line_at, line_end};
use crate::source::{Error, ReadOptions};
use crate::table::Summary;

/// Gives each name a node.
struct Names {
    names: Vec<String>,
    /// For names that are small numbers, one more than the node, or 0. Hashing them would take most of the time.
    by_number: Vec<u32>,
    by_text: FxHashMap<Box<[u8]>, u32>,
}

impl Names {
    #[inline]
    fn of_number(&mut self, number: u32, name: &[u8]) -> Result<u32, String> {
        match self.by_number.get(number as usize) {
            _ if name.len() > 1 && name[0] == b'0' => self.of_text(name),
            None => self.of_text(name),
            Some(0) => self.add(name).inspect(|node| self.by_number[number as usize] = node + 1),
            Some(next) => Ok(next - 1),
        }
    }

    fn of_text(&mut self, name: &[u8]) -> Result<u32, String> {
        match self.by_text.get(name) {
            Some(&node) => Ok(node),
            None => self.add(name).inspect(|&node| _ = self.by_text.insert(name.into(), node)),
        }
    }

    fn node(&mut self, name: &[u8]) -> Result<u32, String> {
        if name.len() <= 8 && !name.is_empty() && name.iter().all(u8::is_ascii_digit) {
            self.of_number(name.iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0')), name)
        } else {
            self.of_text(name)
        }
    }

    #[cold]
    fn add(&mut self, name: &[u8]) -> Result<u32, String> {
        if name.is_empty() || self.names.len() == MAX_NODES {
            let too_many = GraphError::TooManyNodes(MAX_NODES + 1).to_string();
            return Err(if name.is_empty() { "a node has no name".to_owned() } else { too_many });
        }
        self.names.push(text(name)?.to_owned());
        Ok(self.names.len() as u32 - 1)
    }
}

pub(super) fn text(field: &[u8]) -> Result<&str, String> {
    let is_text = |text: &&str| !text.bytes().any(|byte| byte < b' ' && byte != b'\t');
    str::from_utf8(field).ok().filter(is_text).ok_or_else(|| format!("{} is not UTF-8 text", quote(field)))
}

struct Edges<'a> {
    roles: &'a [Role],
    separator: u8,
    names: Names,
    pairs: Vec<[u32; 2]>,
    weights: Vec<f64>,
    /// Whether any edge has a weight of its own.
    weighted: bool,
    labels: Vec<String>,
    attributes: Rows<f64>,
}

impl Edges<'_> {
    /// Reads the line at `at` if it is two numbers, and a weight where one is due. Says where the next line starts.
    #[inline]
    fn read_numbers(&mut self, text: &[u8], at: usize, with_weight: bool) -> Option<usize> {
        let after_separator = |end: usize| {
            (*text.get(end)? == self.separator).then(|| end + 1 + usize::from(text.get(end + 1) == Some(&b' ')))
        };
        let (a, a_end) = digits(text, at)?;
        let b_start = after_separator(a_end)?;
        let (b, b_end) = digits(text, b_start)?;
        let (mut weight, mut end) = (None, b_end);
        if with_weight {
            let start = after_separator(b_end)?;
            let (value, length) = fast_float2::parse_partial::<f64, _>(text.get(start..)?).ok()?;
            (weight, end) = (Some(value), start + length);
        }
        let next = line_end(text, end)?;
        let a = self.names.of_number(a, &text[at..a_end]).ok()?;
        let b = self.names.of_number(b, &text[b_start..b_end]).ok()?;
        self.pairs.push([a, b]);
        self.weights.extend(weight);
        Some(next)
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
                Role::Weight => self.weights.push(self.real(field)?),
                Role::Dictionary => {
                    let weight = weight_in(field).map(numbers::real).transpose()?;
                    self.weighted |= weight.is_some();
                    self.weights.push(weight.unwrap_or(1.0));
                }
                Role::Attribute => self.attributes.push_value(self.real(field)?),
                Role::Label => label = Some(label.map_or(String::new(), |label| label + ",") + text(field)?),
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

    /// Semicolons separate columns where the comma is the decimal mark.
    fn real(&self, field: &[u8]) -> Result<f64, String> {
        numbers::real(field).or_else(|cause| match self.separator {
            b';' => String::from_utf8_lossy(field).replace(',', ".").parse().map_err(|_| cause),
            _ => Err(cause),
        })
    }
}

/// The weight in NetworkX's `{'weight': 2.0, ...}`.
fn weight_in(dictionary: &[u8]) -> Option<&[u8]> {
    let mut entries = dictionary.split(|byte| b"{,}".contains(byte)).map(<[u8]>::trim_ascii);
    let value = entries.find_map(|entry| entry.strip_prefix(b"'weight':").or(entry.strip_prefix(b"\"weight\":")));
    value.map(<[u8]>::trim_ascii)
}

/// The graph, its nodes' names and the number of edges listed.
pub(super) fn read(
    block: &Block,
    options: ReadOptions,
    summary: &mut Summary,
) -> Result<(Graph, Vec<String>, usize), Error> {
    let text = block.text.as_slice();
    if let Some((line, row)) = block.rows().next() {
        if row.starts_with(b"%%MatrixMarket") {
            return Err(
                block.invalid(line, "this is a Matrix Market file, whose first row is no edge: remove both lines")
            );
        } else if row.contains(&b'\r') {
            return Err(block.invalid(line, "lines end in a carriage return alone: save the file with LF or CRLF"));
        }
    }
    let mut splitter = Splitter::fitting(block.rows().map(|(_, row)| row).filter(|row| !is_comment(row)));
    let Columns { roles, first_line, may_be_header, .. } = Columns::find(block, &mut splitter, options, summary)?;
    let mut edges = Edges {
        roles: &roles,
        separator: splitter.separator,
        names: Names { names: Vec::new(), by_number: vec![0; text.len().min(1 << 26)], by_text: FxHashMap::default() },
        pairs: Vec::with_capacity(text.len() / 10),
        weights: Vec::new(),
        weighted: roles.contains(&Role::Weight),
        labels: Vec::new(),
        attributes: Rows::default(),
    };
    let with_weight = roles == [Role::Source, Role::Target, Role::Weight];
    let is_plain = with_weight || roles == [Role::Source, Role::Target];
    let (mut at, mut line) = (0, block.first_line);
    while at < text.len() {
        if is_plain
            && line >= first_line
            && let Some(next) = edges.read_numbers(text, at, with_weight)
        {
            at = next;
        } else {
            let row = line_at(text, at);
            let fields =
                if line < first_line || is_comment(row.trim_ascii()) { Vec::new() } else { splitter.split(row) };
            if !fields.is_empty() {
                edges.read_fields(&fields).map_err(|cause| block.invalid(line, cause))?;
            }
            at += row.len() + 1;
        }
        line += 1;
    }

    let Edges { names: Names { names, .. }, pairs, weights, weighted, labels, attributes, .. } = edges;
    let listed = pairs.len();
    if may_be_header && listed > 8 && pairs[1..].as_flattened().iter().all(|&node| node > 1) {
        let cause =
            "this row may be a header or an edge, since its names never recur: pass --header true or --header false";
        return Err(block.invalid(first_line, cause));
    }
    let edges = EdgeList {
        pairs,
        weights: weighted.then_some(weights),
        labels: roles.contains(&Role::Label).then_some(Labels::Text(labels)),
        attributes: roles.contains(&Role::Attribute).then_some(attributes),
    };
    let graph =
        Graph::try_new(GraphParts { num_nodes: names.len(), edges, ..GraphParts::default() }).map_err(|error| {
            let is_edge = |&(line, row): &(u64, &[u8])| {
                line >= first_line && !is_comment(row.trim_ascii()) && !splitter.split(row).is_empty()
            };
            let line = rows(block).filter(is_edge).nth(error.edge().unwrap_or(0)).map_or(first_line, |(line, _)| line);
            block.invalid(line, error)
        })?;
    Ok((graph, names, listed))
}
