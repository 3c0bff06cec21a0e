//! The text format of DGCNN and GIN: the number of graphs, then for each a line `nodes class` and for each of its nodes
//! a line `label degree neighbour... attribute...`.

use super::chunk::Cutter;
use super::error::quote;
use super::lines::{Block, Lines, lines};
use super::numbers::{self, digits};
use super::{Chunk, Decoded, Error};
use crate::graph::{Graph, GraphError, GraphParts, Labels, MAX_NODES, Record, Rows};

/// Whether `text` starts as this format does: with one number on a line, then two fields.
pub(super) fn is_dgcnn(text: &[u8]) -> bool {
    let mut rows = lines(text).map(<[u8]>::trim_ascii).filter(|row| !row.is_empty());
    rows.next().is_some_and(|row| row.iter().all(u8::is_ascii_digit))
        && rows.next().is_none_or(|row| words(row).count() == 2)
}

pub(super) struct Dgcnn {
    lines: Lines,
    graphs: usize,
    next: usize,
}

impl Dgcnn {
    pub fn new(mut lines: Lines) -> Result<Self, Error> {
        lines.has_rows()?;
        let count = numbers::count(lines.peek(0)?.trim_ascii());
        let graphs =
            count.map_err(|cause| lines.invalid(format!("the first line is the number of graphs: {cause}")))?;
        lines.take_rows(1)?;
        Ok(Self { lines, graphs, next: 0 })
    }

    /// Where the graph that starts `offset` bytes into the pending lines ends.
    fn find_graph(&mut self, offset: usize) -> Result<usize, Error> {
        let (start, found) = self.lines.find_rows(offset, 1)?;
        let (mut end, mut whole) = (start, found == 1);
        if whole {
            let row = self.lines.pending()[offset..start].trim_ascii();
            let nodes = heading(row).map(|(nodes, _)| nodes).map_err(|cause| {
                self.lines.skip(offset);
                self.lines.has_rows().err().unwrap_or_else(|| self.lines.invalid(cause))
            })?;
            let found;
            (end, found) = self.lines.find_rows(start, nodes)?;
            whole = found == nodes;
        }
        if !whole {
            self.lines.skip(end);
            let (number, graphs) = (self.next + 1, self.graphs);
            return Err(self.lines.invalid(format!("the file is truncated: it ends in graph {number} of {graphs}")));
        }
        Ok(end)
    }
}

impl Cutter for Dgcnn {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let (first, mut length) = (self.next as u64, 0);
        while length < bytes && self.next < self.graphs {
            length = self.find_graph(length)?;
            self.next += 1;
        }
        if length == 0 {
            return match self.lines.has_rows()? {
                true => Err(self
                    .lines
                    .invalid(format!("more follows the {} graphs that the first line counts", self.graphs))),
                false => Ok(None),
            };
        }
        let block = self.lines.take(length);
        Ok(Some(Chunk::new(length, move || decode(&block, first))))
    }
}

fn words(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    row.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn heading(row: &[u8]) -> Result<(usize, Option<String>), String> {
    let mut words = words(row);
    let [Some(nodes), Some(class), None] = [words.next(), words.next(), words.next()] else {
        return Err(format!("a graph starts with its number of nodes and its class, not {}", quote(row)));
    };
    match numbers::count(nodes)? {
        nodes if nodes > MAX_NODES => Err(GraphError::TooManyNodes(nodes).to_string()),
        nodes => Ok((nodes, numbers::class(class)?)),
    }
}

fn decode(block: &Block, first: u64) -> Result<Decoded, Error> {
    let (mut decoded, mut rows) = (Decoded::new(&block.file), block.rows());
    for index in first.. {
        let Some((line, row)) = rows.next() else { break };
        let (num_nodes, class) = heading(row).map_err(|cause| block.invalid(line, cause))?;
        let mut nodes = Nodes::default();
        let mut fault = None;
        for (node, (line, row)) in (0..).zip(rows.by_ref().take(num_nodes)) {
            if let Err(cause) = nodes.read(node, num_nodes, row) {
                fault.get_or_insert_with(|| block.invalid(line, cause));
            }
        }
        let (id, listed) = ((index + 1).to_string(), nodes.pairs.len());
        match fault.map_or_else(|| nodes.into_graph().map_err(|error| block.invalid(line, error)), Err) {
            Ok(graph) => {
                decoded.push(Record { id, index, class, graph, ..Record::default() }, listed);
                decoded.origin.lines.push(line);
            }
            Err(error) => decoded.reject(index, Some(id), error)?,
        }
    }
    Ok(decoded)
}

#[derive(Default)]
struct Nodes {
    labels: Vec<i64>,
    pairs: Vec<[u32; 2]>,
    attributes: Rows<f64>,
}

impl Nodes {
    fn read(&mut self, node: u32, num_nodes: usize, row: &[u8]) -> Result<(), String> {
        let mut at = 0;
        let mut next = || match digits(row, at) {
            Some((value, end)) if row.get(end) == Some(&b' ') => {
                at = end + 1;
                Ok(i64::from(value))
            }
            _ => {
                let rest = row[at..].trim_ascii_start();
                let word = words(rest).next().ok_or("the line ends before its last neighbour")?;
                at = row.len() - rest.len() + word.len();
                numbers::whole(word)
            }
        };
        self.labels.push(next()?);
        let degree = next()?;
        for _ in 0..usize::try_from(degree).map_err(|_| format!("the degree {degree} is negative"))? {
            match next()? {
                other if (0..num_nodes as i64).contains(&other) => self.pairs.push([node, other as u32]),
                other => {
                    return Err(format!(
                        "node {other} is out of range: the graph has {num_nodes} nodes, numbered from 0"
                    ));
                }
            }
        }
        for word in words(&row[at..]) {
            self.attributes.push_value(numbers::real(word)?);
        }
        self.attributes.end_row();
        let (first, own) = (self.attributes.row(0).len(), self.attributes.row(self.attributes.len() - 1).len());
        match (first == 0) == (own == 0) {
            true => Ok(()),
            false => {
                Err(format!("{own} numbers follow the {degree} neighbours, but {first} on the graph's first node"))
            }
        }
    }

    fn into_graph(self) -> Result<Graph, GraphError> {
        let mut parts = GraphParts {
            num_nodes: self.labels.len(),
            node_labels: Some(Labels::Numbers(Rows::from_column(self.labels))),
            node_attributes: Some(self.attributes).filter(|rows| !rows.values().is_empty()),
            ..GraphParts::default()
        };
        parts.edges.pairs = self.pairs;
        Graph::try_new(parts)
    }
}
