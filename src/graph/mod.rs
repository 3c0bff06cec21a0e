//! The validated graph on flat arrays.

mod adjacency;
mod canonical;
mod rows;

pub(crate) use adjacency::Adjacency;
pub use canonical::Canoniser;
pub use rows::{Labels, Rows};

/// An undirected graph without self loops or repeated edges, and what its source said about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    num_nodes: u32,
    edges: Vec<[u32; 2]>,
    weights: Option<Vec<f64>>,
    node_labels: Option<Labels>,
    node_attributes: Option<Rows<f64>>,
    edge_labels: Option<Labels>,
    edge_attributes: Option<Rows<f64>>,
}

impl Graph {
    pub fn num_nodes(&self) -> usize {
        self.num_nodes as usize
    }

    /// Each edge once, smaller end first, in ascending order.
    pub fn edges(&self) -> &[[u32; 2]] {
        &self.edges
    }

    /// A finite, positive weight for each edge, if the graph is weighted.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    pub fn node_labels(&self) -> Option<&Labels> {
        self.node_labels.as_ref()
    }

    pub fn node_attributes(&self) -> Option<&Rows<f64>> {
        self.node_attributes.as_ref()
    }

    pub fn edge_labels(&self) -> Option<&Labels> {
        self.edge_labels.as_ref()
    }

    pub fn edge_attributes(&self) -> Option<&Rows<f64>> {
        self.edge_attributes.as_ref()
    }

    /// Each node's number of neighbours.
    pub fn degrees(&self) -> Vec<u32> {
        let mut degrees = vec![0; self.num_nodes()];
        for &node in self.edges.as_flattened() {
            degrees[node as usize] += 1;
        }
        degrees
    }
}
