//! Encoding trees of low structural entropy.
//!
//! Equation 1 equals `(2 Σ_edges w · log₂ vol(lowest common ancestor) − Σ_nodes d · log₂ d) / vol(V)`, and only the
//! first sum depends on the tree. The code here calls it the cost, and keeps for each tree node its volume and its own
//! weight: that of the edges whose lowest common ancestor it is.

mod builder;
mod clusters;
mod combine;
mod compress;
mod entropy;
mod greedy;
mod hcse;
mod hierarchy;
mod logs;
mod moves;
mod prefetch;
mod random;
mod refined;
mod repair;
mod search;
mod settings;
mod stretch;
mod tally;
mod units;

pub use builder::TreeBuilder;
pub(crate) use repair::{LiveTree, Place};
pub use settings::{Effort, MAX_HEIGHT, Method, TreeSettings};

use crate::graph::Graph;

/// Why parent lists are no encoding tree.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum TreeError {
    #[error("a tree has from 1 to {MAX_HEIGHT} levels of parents, not {0}")]
    Height(usize),
    #[error("level {level} has {nodes} nodes but {parents} parents")]
    Length { level: usize, nodes: usize, parents: usize },
    #[error("the nodes of level {0} are not numbered from 0 without gaps")]
    Gap(usize),
    #[error("the tree has {0} roots")]
    Roots(usize),
}

/// An encoding tree whose leaves are a graph's nodes, all at the same depth.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Tree {
    parents: Vec<Vec<u32>>,
    entropy: f64,
}

impl Tree {
    /// Checks a stored tree over `num_nodes` leaves, and takes its entropy on trust.
    pub fn try_new(num_nodes: usize, parents: Vec<Vec<u32>>, entropy: f64) -> Result<Self, TreeError> {
        if !(1..=MAX_HEIGHT as usize).contains(&parents.len()) {
            return Err(TreeError::Height(parents.len()));
        }
        let mut nodes = num_nodes;
        let mut used = Vec::new();
        for (level, above) in parents.iter().enumerate() {
            if above.len() != nodes {
                return Err(TreeError::Length { level, nodes, parents: above.len() });
            }
            used.clear();
            used.resize(nodes, false);
            for &parent in above {
                *used.get_mut(parent as usize).ok_or(TreeError::Gap(level + 1))? = true;
            }
            nodes = used.iter().take_while(|&&used| used).count();
            if used[nodes..].contains(&true) {
                return Err(TreeError::Gap(level + 1));
            }
        }
        if nodes > 1 {
            return Err(TreeError::Roots(nodes));
        }
        Ok(Self { parents, entropy })
    }

    /// Checks any tree over the nodes of `graph`, and works out its entropy.
    pub fn measure(graph: &Graph, parents: Vec<Vec<u32>>) -> Result<Self, TreeError> {
        let Self { parents, .. } = Self::try_new(graph.num_nodes(), parents, 0.0)?;
        Ok(entropy::Meter::default().tree(graph, parents))
    }

    /// `parents()[l][i]` is the parent, in level `l + 1`, of node `i` of level `l`. Level 0 is the graph's nodes.
    /// A graph without nodes has `height` empty lists.
    pub fn parents(&self) -> &[Vec<u32>] {
        &self.parents
    }

    /// The number of levels above the leaves.
    pub fn height(&self) -> u32 {
        self.parents.len() as u32
    }

    /// The graph's structural entropy on this tree (Equation 1), in bits.
    pub fn entropy(&self) -> f64 {
        self.entropy
    }
}
