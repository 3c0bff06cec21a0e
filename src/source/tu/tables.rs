//! Parses the files of some TU graphs, and groups their rows by graph.

use std::ops::Range;
use std::sync::Arc;

use super::cut_short::{Habits, Shape, Tail};
use crate::graph::{EdgeList, Graph, GraphParts, Labels, Record, Rows};
use crate::source::fields::Fields;
use crate::source::groups::Groups;
use crate::source::lines::Block;
use crate::source::numbers::{self, read_pairs, read_reals, read_wholes};
use crate::source::{Decoded, Error, Place};

/// The text of some graphs. The pairs are labels and attributes.
#[derive(Default)]
pub(super) struct Blocks {
    pub edges: Block,
    pub of_graphs: [Option<Block>; 2],
    pub of_nodes: [Option<Block>; 2],
    pub of_edges: [Option<Block>; 2],
}

impl Blocks {
    pub fn bytes(&self) -> usize {
        let optional = [&self.of_graphs, &self.of_nodes, &self.of_edges].into_iter().flatten().flatten();
        self.edges.text.len() + optional.map(|block| block.text.len()).sum::<usize>()
    }
}

/// Consecutive graphs, parsed.
pub(super) struct Tables {
    file: Arc<str>,
    first_graph: usize,
    classes: Vec<Option<String>>,
    targets: Option<Rows<f64>>,
    nodes: Groups,
    node_labels: Option<Labels>,
    node_attributes: Option<Rows<f64>>,
    edge_rows: Groups,
    /// With nodes numbered within their graph.
    edges: EdgeList,
}

impl Tables {
    /// `owners` has the graph numbers of the nodes after `first_node`. Unless these are the `whole` data set, an edge of
    /// other nodes may only be out of order.
    pub fn parse(
        blocks: Blocks,
        graphs: Range<usize>,
        first_node: usize,
        owners: &[u32],
        whole: bool,
    ) -> Result<Self, Error> {
        let Blocks { edges: text, of_graphs: [classes, targets], of_nodes, of_edges } = blocks;
        let owners: Vec<u32> = owners.iter().map(|&owner| owner - 1 - graphs.start as u32).collect();
        let nodes = Groups::new(graphs.len(), &owners);
        let mut places = vec![(0, 0); owners.len()];
        for graph in 0..graphs.len() {
            (0..).zip(nodes.of(graph)).for_each(|(rank, &node)| places[node as usize] = (graph as u32, rank));
        }

        let mut pairs = Vec::new();
        read_pairs(&text, &mut pairs)?;
        let mut edge_owners = vec![0; pairs.len()];
        for (row, (pair, owner)) in pairs.iter_mut().zip(&mut edge_owners).enumerate() {
            let place = |node: u32| places.get((node as usize).wrapping_sub(first_node + 1));
            match (place(pair[0]), place(pair[1])) {
                (Some(&(graph, a)), Some(&(other, b))) if graph == other => (*owner, *pair) = (graph, [a, b]),
                (Some(&(graph, _)), Some(&(other, _))) => {
                    let ([a, b], [graph, other]) = (*pair, [graph, other].map(|at| graphs.start + at as usize + 1));
                    let cause = format!(
                        "an edge between two graphs: node {a} is in graph {graph}, and node {b} in graph {other}. TU nodes \
                         are numbered across all graphs, not from 1 in each"
                    );
                    return Err(text.invalid_row(row, cause));
                }
                (first, _) if whole => {
                    let (node, last) = (pair[usize::from(first.is_some())], owners.len());
                    let cause = format!("node {node} is out of range: the graph indicator has nodes 1 to {last}");
                    return Err(text.invalid_row(row, cause));
                }
                _ => return Err(Error::Unsorted),
            }
        }
        let file = text.file.clone();
        drop(text);

        let described = |[labels, attributes]: [Option<Block>; 2]| -> Result<_, Error> {
            let labels = labels.as_ref().map(read_wholes).transpose()?.map(Labels::Numbers);
            Ok((labels, attributes.as_ref().map(read_reals).transpose()?))
        };
        let ((node_labels, node_attributes), (labels, attributes)) = (described(of_nodes)?, described(of_edges)?);
        Ok(Self {
            file,
            first_graph: graphs.start,
            classes: classes.as_ref().map_or(Ok(vec![None; graphs.len()]), read_classes)?,
            targets: targets.as_ref().map(read_reals).transpose()?,
            nodes,
            node_labels,
            node_attributes,
            edge_rows: Groups::new(graphs.len(), &edge_owners),
            edges: EdgeList { pairs, weights: None, labels, attributes },
        })
    }

    /// The number of graphs.
    pub fn len(&self) -> usize {
        self.classes.len()
    }

    /// About how much text a graph had.
    pub fn bytes(&self, graph: usize) -> usize {
        2 + 6 * self.nodes.of(graph).len() + 12 * self.edge_rows.of(graph).len()
    }

    pub fn shape(&self, graph: usize) -> Shape {
        let pairs: Vec<_> = self.edge_rows.of(graph).iter().map(|&row| self.edges.pairs[row as usize]).collect();
        Shape::of(self.nodes.of(graph).len(), &pairs)
    }

    /// These graphs as the end of a data set, with as much of what the others do as it takes to explain that.
    pub fn ending(&self) -> (Tail, Habits) {
        let last = (0..self.len()).rfind(|&graph| !self.edge_rows.of(graph).is_empty());
        let mut tail = Tail::default();
        tail.last_linked = last.map(|last| (self.first_graph + last, self.shape(last)));
        (last.map_or(0, |last| last + 1)..self.len()).for_each(|graph| tail.add_edgeless(self.nodes.of(graph).len()));
        let mut habits = Habits::default();
        self.add_habits(&mut habits, &tail);
        (tail, habits)
    }

    /// Adds the graphs before `tail`, until they explain it.
    pub fn add_habits(&self, habits: &mut Habits, tail: &Tail) {
        for graph in 0..self.len().min(tail.start().saturating_sub(self.first_graph)) {
            if !habits.explain(tail) {
                habits.add(self.shape(graph));
            }
        }
    }

    pub fn decode(&self, graphs: Range<usize>) -> Result<Decoded, Error> {
        let mut decoded = Decoded::new(&self.file);
        for at in graphs {
            let (nodes, edges) = (self.nodes.of(at), self.edge_rows.of(at));
            let parts = GraphParts {
                num_nodes: nodes.len(),
                edges: self.edges.select(edges),
                node_labels: self.node_labels.as_ref().map(|labels| labels.select(nodes)),
                node_attributes: self.node_attributes.as_ref().map(|rows| rows.select(nodes)),
            };
            let index = (self.first_graph + at) as u64;
            let id = (index + 1).to_string();
            match Graph::try_new(parts) {
                Ok(graph) => {
                    let targets = self.targets.as_ref().map(|rows| rows.row(at).to_vec());
                    let class = self.classes[at].clone();
                    decoded.push(Record { id, index, class, graph, targets, ..Record::default() }, edges.len());
                }
                Err(error) => decoded.reject(index, Some(id), Place::file(&self.file).invalid(error))?,
            }
        }
        Ok(decoded)
    }
}

/// A row of several labels is one class, named by all of them.
fn read_classes(block: &Block) -> Result<Vec<Option<String>>, Error> {
    let mut fields = Fields::default();
    let mut class = |row| -> Result<_, String> {
        let labels = fields.of(row).filter_map(|field| numbers::class(field).transpose());
        Ok(Some(labels.collect::<Result<Vec<_>, _>>()?.join(",")).filter(|class| !class.is_empty()))
    };
    block.rows().map(|(line, row)| class(row).map_err(|cause| block.invalid(line, cause))).collect()
}
