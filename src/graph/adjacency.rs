//! Neighbour lists on flat arrays.

use super::Graph;

/// Every node's neighbours, end to end, so that each edge appears twice.
#[derive(Clone, Debug, Default)]
pub(crate) struct Adjacency {
    pub starts: Vec<u32>,
    pub neighbours: Vec<u32>,
}

impl Adjacency {
    /// Refills the lists from `graph`, each in ascending order.
    pub fn fill(&mut self, graph: &Graph) {
        self.starts.clear();
        self.starts.resize(graph.num_nodes() + 2, 0);
        for &node in graph.edges().as_flattened() {
            self.starts[node as usize + 2] += 1;
        }
        for node in 2..self.starts.len() {
            self.starts[node] += self.starts[node - 1];
        }
        self.neighbours.resize(2 * graph.edges().len(), 0);
        for &[a, b] in graph.edges() {
            for (from, to) in [(a, b), (b, a)] {
                let next = &mut self.starts[from as usize + 1];
                self.neighbours[*next as usize] = to;
                *next += 1;
            }
        }
        self.starts.pop();
    }
}
