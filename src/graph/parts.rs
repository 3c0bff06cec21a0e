//! A graph as its source describes it, and the checks that it must pass.

use super::{EdgeList, Labels, Rows};

/// The most nodes that one graph may have.
pub const MAX_NODES: usize = 50_000_000;

/// The most edges that a source may list for one graph.
pub const MAX_EDGES: usize = 1_000_000_000;

/// The most nodes, beyond four an edge, that a source may give a graph by a number alone. Each takes memory, though it takes
/// no room in the source.
pub(crate) const MAX_UNLISTED_NODES: usize = 1_000_000;

/// Checks a number of nodes that nothing but a graph's `edges` bears out.
pub(crate) fn check_stated_nodes(nodes: usize, edges: usize) -> Result<(), GraphError> {
    match nodes {
        _ if nodes > MAX_NODES => Err(GraphError::TooManyNodes(nodes)),
        _ if nodes > MAX_UNLISTED_NODES + 4 * edges => Err(GraphError::UnlistedNodes { nodes, edges }),
        _ => Ok(()),
    }
}

/// The input of [`Graph::try_new`](super::Graph::try_new). Edges may repeat, in either direction, and may be self loops.
#[derive(Clone, Debug, Default)]
pub struct GraphParts {
    /// Isolated nodes count too.
    pub num_nodes: usize,
    /// Repeats and self loops are allowed.
    pub edges: EdgeList,
    /// One for each node.
    pub node_labels: Option<Labels>,
    /// A row for each node. NaN stands for a missing number.
    pub node_attributes: Option<Rows<f64>>,
}

/// Why parts are no graph. `edge` is a position in the list of edges, which lets a reader name the line.
#[derive(Debug, thiserror::Error, PartialEq)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum GraphError {
    #[error("{0} nodes are more than the limit of {MAX_NODES} for one graph")]
    TooManyNodes(usize),
    #[error(
        "{nodes} nodes for {edges} edges are more than the limit of {MAX_UNLISTED_NODES} plus 4 an edge: if that is \
         meant, list the nodes or give them labels"
    )]
    UnlistedNodes { nodes: usize, edges: usize },
    #[error("{0} edges are more than the limit of {MAX_EDGES} for one graph")]
    TooManyEdges(usize),
    #[error("node {node} is out of range: the graph has {num_nodes} nodes, numbered from 0")]
    NodeOutOfRange { edge: usize, node: u64, num_nodes: usize },
    #[error("the weight {weight} is not a finite, positive number")]
    Weight { edge: usize, weight: f64 },
    #[error("an edge is listed with two different weights, {first} and {second}: pass --repeats sum, mean or max")]
    TwoWeights { edge: usize, first: f64, second: f64 },
    #[error("there are {found} {what} for {expected} {of}")]
    Count { what: &'static str, found: usize, of: &'static str, expected: usize },
}

impl GraphError {
    /// The position of the listed edge that is at fault, if one is.
    pub fn edge(&self) -> Option<usize> {
        match *self {
            Self::NodeOutOfRange { edge, .. } | Self::Weight { edge, .. } | Self::TwoWeights { edge, .. } => Some(edge),
            _ => None,
        }
    }
}

impl GraphParts {
    pub(super) fn check(&self) -> Result<(), GraphError> {
        let (num_nodes, edges) = (self.num_nodes, &self.edges);
        let listed = edges.pairs.len();
        if num_nodes > MAX_NODES {
            return Err(GraphError::TooManyNodes(num_nodes));
        }
        if listed > MAX_EDGES {
            return Err(GraphError::TooManyEdges(listed));
        }
        for (what, found, of, expected) in [
            ("node labels", self.node_labels.as_ref().map(Labels::len), "nodes", num_nodes),
            ("rows of node attributes", self.node_attributes.as_ref().map(Rows::len), "nodes", num_nodes),
            ("weights", edges.weights.as_ref().map(Vec::len), "edges", listed),
            ("edge labels", edges.labels.as_ref().map(Labels::len), "edges", listed),
            ("rows of edge attributes", edges.attributes.as_ref().map(Rows::len), "edges", listed),
        ] {
            if let Some(found) = found.filter(|&found| found != expected) {
                return Err(GraphError::Count { what, found, of, expected });
            }
        }
        let ends = edges.pairs.as_flattened();
        if let Some(at) = ends.iter().position(|&node| node as usize >= num_nodes) {
            return Err(GraphError::NodeOutOfRange { edge: at / 2, node: ends[at].into(), num_nodes });
        }
        match edges.weights.iter().flatten().enumerate().find(|(_, weight)| !(weight.is_finite() && **weight >= 0.0)) {
            Some((edge, &weight)) => Err(GraphError::Weight { edge, weight }),
            None => Ok(()),
        }
    }
}
