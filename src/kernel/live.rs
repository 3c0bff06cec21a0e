//! WL-ET labels of a changing tree. A change relabels its path to the root, at O(1) a node however many children it has.

use super::labels::{Leaves, leaf_label, module_label};
use crate::graph::LiveGraph;
use crate::tree::{LiveTree, Place};

/// A tree node as it was last reported.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Labelled {
    pub parent: u32,
    pub label: u64,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct LiveLabels {
    leaves: Vec<Option<Labelled>>,
    /// Each with its level, and the sum of its children's labels.
    modules: Vec<(Option<Labelled>, u32, u64)>,
    /// By level, the nodes to look at again.
    pending: Vec<Vec<u32>>,
}

impl LiveLabels {
    /// Brings the `touched` nodes and those above them up to date, and reports each node's old state with -1 and its new
    /// one with 1.
    pub fn update(
        &mut self,
        graph: &LiveGraph,
        tree: &mut LiveTree,
        leaves: Leaves,
        touched: impl IntoIterator<Item = Place>,
        mut report: impl FnMut(Place, Labelled, isize),
    ) {
        let height = tree.height();
        self.pending.resize_with(height as usize + 1, Vec::new);
        touched.into_iter().for_each(|(level, node)| self.pending[level as usize].push(node));
        for level in 0..=height {
            while let Some(node) = self.pending[level as usize].pop() {
                let (state, label) = if level == 0 {
                    self.leaves.resize(self.leaves.len().max(node as usize + 1), None);
                    (&mut self.leaves[node as usize], leaf_label(leaves, tree.degree(node), graph.label_key(node)))
                } else {
                    let (state, _, sum) = self.module(level, node);
                    (state, module_label(level, *sum))
                };
                let new = tree.parent((level, node)).map(|parent| Labelled { parent, label });
                let old = std::mem::replace(state, new);
                for (state, sign) in [(old, -1), (new, 1)] {
                    let Some(state) = state.filter(|_| old != new) else { continue };
                    report((level, node), state, sign);
                    if level < height {
                        let (.., sum) = self.module(level + 1, state.parent);
                        *sum = sum.wrapping_add(state.label.wrapping_mul(sign as u64));
                        self.pending[level as usize + 1].push(state.parent);
                    }
                }
            }
        }
    }

    /// Every node as it was last reported.
    pub fn reported(&self) -> impl Iterator<Item = (Place, Labelled)> {
        let leaves = (0..).zip(&self.leaves).filter_map(|(node, &state)| Some(((0, node), state?)));
        leaves.chain((0..).zip(&self.modules).filter_map(|(node, &(state, level, _))| Some(((level, node), state?))))
    }

    fn module(&mut self, level: u32, node: u32) -> &mut (Option<Labelled>, u32, u64) {
        self.modules.resize(self.modules.len().max(node as usize + 1), (None, 0, 0));
        let module = &mut self.modules[node as usize];
        module.1 = level;
        module
    }
}
