//! Structural entropy, Equation 1.

use super::levels::{Tree, TreeError};
use super::logs::Logs;
use crate::graph::Graph;

/// Terms are added in fixed point, so that their order cannot change the last digit.
const UNIT: f64 = (1u64 << 56) as f64;

/// Scratch space for [`Meter::tree`].
#[derive(Default)]
pub(super) struct Meter {
    logs: Logs,
    /// Every tree node's (volume, cut), level after level.
    nodes: Vec<(f64, f64)>,
    ends: Vec<([u32; 2], f64)>,
}

impl Meter {
    /// Well-formed `parents` with the entropy of `graph` on them. O(n + m) a level.
    pub fn tree(&mut self, graph: &Graph, parents: Vec<Vec<u32>>) -> Tree {
        self.ends.clear();
        match graph.weights() {
            // Relative weights, whose sum cannot overflow.
            Some(weights) => {
                let largest = weights.iter().copied().fold(0.0, f64::max);
                self.ends.extend(graph.edges().iter().zip(weights).map(|(&edge, weight)| (edge, weight / largest)));
            }
            None => self.ends.extend(graph.edges().iter().map(|&edge| (edge, 1.0))),
        }
        self.nodes.clear();
        self.nodes.resize(parents.iter().map(Vec::len).sum::<usize>() + 1, (0.0, 0.0));
        let mut total = 0.0;
        for &([a, b], weight) in &self.ends {
            self.nodes[a as usize].1 += weight;
            self.nodes[b as usize].1 += weight;
            total += 2.0 * weight;
        }
        self.nodes[..graph.num_nodes()].iter_mut().for_each(|leaf| leaf.0 = leaf.1);

        let mut bits = 0;
        let mut rest = &mut self.nodes[..];
        for parent in &parents {
            let (level, above) = rest.split_at_mut(parent.len());
            for (node, &parent) in level.iter().zip(parent) {
                above[parent as usize].0 += node.0;
            }
            for (&(volume, cut), &parent) in level.iter().zip(parent).filter(|(node, _)| node.1 > 0.0) {
                let length = self.logs.exact(above[parent as usize].0) - self.logs.exact(volume);
                bits += (cut / total * length * UNIT) as i64;
            }
            // Only the edges between modules go on to the next level.
            let mut kept = 0;
            for index in 0..self.ends.len() {
                let (edge, weight) = self.ends[index];
                let [a, b] = edge.map(|end| parent[end as usize]);
                self.ends[kept] = ([a, b], weight);
                kept += usize::from(a != b);
            }
            self.ends.truncate(kept);
            for &([a, b], weight) in &self.ends {
                above[a as usize].1 += weight;
                above[b as usize].1 += weight;
            }
            rest = above;
        }
        Tree { parents, entropy: bits as f64 / UNIT }
    }
}

impl Tree {
    /// Checks any tree over the nodes of `graph`, and works out its entropy.
    pub fn measure(graph: &Graph, parents: Vec<Vec<u32>>) -> Result<Self, TreeError> {
        let Self { parents, .. } = Self::try_new(graph.num_nodes(), parents, 0.0)?;
        Ok(Meter::default().tree(graph, parents))
    }
}
