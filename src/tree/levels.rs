//! A finished tree, as the parents of each level.

use super::settings::MAX_HEIGHT;

/// Why parent lists are no encoding tree.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum TreeError {
    #[error("a tree's height is from 1 to {MAX_HEIGHT}, not {0}")]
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
    pub(super) parents: Vec<Vec<u32>>,
    pub(super) entropy: f64,
}

impl Tree {
    pub(crate) fn check_height(height: usize) -> Result<(), TreeError> {
        if (1..=MAX_HEIGHT as usize).contains(&height) { Ok(()) } else { Err(TreeError::Height(height)) }
    }

    /// Checks a stored tree over `num_nodes` leaves, and takes its entropy on trust.
    pub fn try_new(num_nodes: usize, parents: Vec<Vec<u32>>, entropy: f64) -> Result<Self, TreeError> {
        Self::check_height(parents.len())?;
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
