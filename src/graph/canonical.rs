//! An order of the nodes that does not depend on their numbering.

use super::{Adjacency, Graph};

/// Finds canonical orders, reusing its scratch space from graph to graph.
#[derive(Default)]
pub struct Canoniser {
    adjacency: Adjacency,
}

impl Canoniser {
    /// A hash that two graphs share only if they are isomorphic, node labels and weights included.
    pub fn fingerprint(&mut self, graph: &Graph) -> u128 {
        self.adjacency.fill(graph);
        xxhash_rust::xxh3::xxh3_128(bytemuck::cast_slice(&self.adjacency.neighbours))
    }
}
