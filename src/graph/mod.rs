//! The validated graph on flat arrays.

mod adjacency;
mod canonical;
mod edges;
mod live;
mod parts;
mod petgraph;
mod properties;
mod record;
mod rows;

pub(crate) use adjacency::{Adjacency, Link};
pub use canonical::Canoniser;
pub(crate) use edges::Listed;
pub use edges::{EdgeList, Repeats};
pub(crate) use live::{Edit, Effect, Label, LiveGraph, NodeName};
pub use parts::{GraphError, GraphParts, MAX_EDGES, MAX_NODES};
pub(crate) use parts::{MAX_UNLISTED_NODES, check_stated_nodes};
pub(crate) use properties::is_missing;
pub use properties::{Properties, Property};
pub use record::Record;
pub(crate) use record::{MAX_ID_BYTES, check_id};
pub use rows::{Labels, Rows};

/// An undirected graph without self loops or repeated edges, and what its source said about it.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Graph {
    num_nodes: u32,
    edges: EdgeList,
    extra_edges: Option<Box<EdgeList>>,
    node_labels: Option<Labels>,
    node_attributes: Option<Rows<f64>>,
}

impl Graph {
    /// Checks `parts`, merges repeated edges, drops those of weight zero and sets self loops aside.
    pub fn try_new(parts: GraphParts) -> Result<Self, GraphError> {
        Self::try_with(parts, Repeats::Error)
    }

    /// The same, with a rule for the weights of an edge that is listed several times.
    pub fn try_with(parts: GraphParts, repeats: Repeats) -> Result<Self, GraphError> {
        parts.check()?;
        let GraphParts { num_nodes, edges, node_labels, node_attributes } = parts;
        let (edges, extra) = edges.merge(num_nodes, repeats)?;
        let extra_edges = (!extra.pairs.is_empty()).then(|| Box::new(extra));
        Ok(Self { num_nodes: num_nodes as u32, edges, extra_edges, node_labels, node_attributes })
    }

    /// A graph without weights, labels or attributes.
    ///
    /// ```
    /// # use entrotree::graph::Graph;
    /// let graph = Graph::from_edges(3, [[1, 0], [0, 1], [1, 2], [2, 2]])?;
    /// assert_eq!(graph.edges(), [[0, 1], [1, 2]]);
    /// assert_eq!(graph.self_loops(), 1);
    /// # Ok::<(), entrotree::graph::GraphError>(())
    /// ```
    pub fn from_edges(num_nodes: usize, edges: impl IntoIterator<Item = [u32; 2]>) -> Result<Self, GraphError> {
        let edges = EdgeList { pairs: edges.into_iter().collect(), ..EdgeList::default() };
        Self::try_new(GraphParts { num_nodes, edges, ..GraphParts::default() })
    }

    /// A weighted graph without labels or attributes.
    pub fn from_weighted_edges(
        num_nodes: usize,
        edges: impl IntoIterator<Item = ([u32; 2], f64)>,
    ) -> Result<Self, GraphError> {
        let (pairs, weights) = edges.into_iter().unzip();
        let edges = EdgeList { pairs, weights: Some(weights), ..EdgeList::default() };
        Self::try_new(GraphParts { num_nodes, edges, ..GraphParts::default() })
    }

    /// For a graph without node labels or attributes.
    pub(crate) fn add_isolated_nodes(&mut self, count: usize) {
        self.num_nodes += count as u32;
    }

    /// Isolated nodes count too.
    pub fn num_nodes(&self) -> usize {
        self.num_nodes as usize
    }

    /// Whether it outgrows the processor's cache, and is worth sharing among threads.
    pub(crate) fn is_large(&self) -> bool {
        self.num_nodes() >= crate::prefetch::FROM_NODES
    }

    /// Each edge once, smaller end first, in ascending order.
    pub fn edges(&self) -> &[[u32; 2]] {
        &self.edges.pairs
    }

    /// A finite, positive weight for each edge, if the graph is weighted.
    pub fn weights(&self) -> Option<&[f64]> {
        self.edges.weights.as_deref()
    }

    /// A label for each node, if the graph has any.
    pub fn node_labels(&self) -> Option<&Labels> {
        self.node_labels.as_ref()
    }

    /// A row of numbers for each node, if the graph has any.
    pub fn node_attributes(&self) -> Option<&Rows<f64>> {
        self.node_attributes.as_ref()
    }

    /// A label for each of [`edges`](Self::edges), if the graph has any.
    pub fn edge_labels(&self) -> Option<&Labels> {
        self.edges.labels.as_ref()
    }

    /// A row of numbers for each of [`edges`](Self::edges), if the graph has any.
    pub fn edge_attributes(&self) -> Option<&Rows<f64>> {
        self.edges.attributes.as_ref()
    }

    /// The edges with their weights, labels and attributes.
    pub fn edge_list(&self) -> &EdgeList {
        &self.edges
    }

    /// What the source listed besides [`edges`](Self::edges): self loops, and repeats of an edge with another label or
    /// other attributes. These take no part in trees or degrees.
    pub fn extra_edges(&self) -> Option<&EdgeList> {
        self.extra_edges.as_deref()
    }

    /// The number of self loops that were set aside.
    pub fn self_loops(&self) -> usize {
        self.extra_edges().map_or(0, |extra| extra.pairs.iter().filter(|[a, b]| a == b).count())
    }

    /// Each node's number of neighbours.
    pub fn degrees(&self) -> Vec<u32> {
        let mut degrees = vec![0; self.num_nodes()];
        for &node in self.edges().as_flattened() {
            degrees[node as usize] += 1;
        }
        degrees
    }
}
