//! Hierarchical reporting (Algorithm 1 of the encoding-tree paper), with content hashes as the compressed labels.
//!
//! A label depends on nothing but the subtree below it, so workers share no dictionary and counts from separate runs
//! are comparable. Stored features and models hold these hashes: they must never change.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::graph::Graph;
use crate::tree::Tree;

/// What a leaf's label is made of.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Leaves {
    /// The node's label and its degree; the degree alone where there are no labels
    #[default]
    Both,
    /// The node's label
    Label,
    /// The node's degree
    Degree,
}

/// How many nodes of one level of a tree have one label. Different levels never share a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Count {
    /// 0 for the leaves, up to the height for the root.
    pub level: u32,
    /// A hash of the subtree, which is the same in every run and release.
    pub label: u64,
    /// At least 1.
    pub count: u32,
}

/// Counts WL-ET labels, reusing its scratch space from graph to graph.
#[derive(Default)]
pub struct LabelCounter {
    counts: Vec<Count>,
    degrees: Vec<u32>,
    /// The labels of the level at hand, by node.
    labels: Vec<u64>,
    /// For each node of the level above, the sum of its children's labels.
    sums: Vec<u64>,
}

impl LabelCounter {
    /// The counts of every level of `tree`, ordered by level and label, in O(m + n log n) time.
    ///
    /// `tree` must be a tree of `graph`. A graph without nodes has no counts.
    pub fn count(&mut self, graph: &Graph, tree: &Tree, leaves: Leaves) -> &[Count] {
        let mut counts = std::mem::take(&mut self.counts);
        counts.clear();
        self.visit(graph, tree, leaves, |level, labels| {
            labels.sort_unstable();
            let runs = labels.chunk_by(|a, b| a == b);
            counts.extend(runs.map(|run| Count { level, label: run[0], count: run.len() as u32 }));
        });
        self.counts = counts;
        &self.counts
    }

    /// Hands `each` every level from the leaves up, with its labels by node.
    pub(super) fn visit(&mut self, graph: &Graph, tree: &Tree, leaves: Leaves, mut each: impl FnMut(u32, &mut [u64])) {
        self.label_leaves(graph, leaves);
        for (level, parents) in (0..).zip(tree.parents()) {
            self.sums.clear();
            self.sums.resize(parents.iter().max().map_or(0, |&last| last as usize + 1), 0);
            for (&parent, &label) in parents.iter().zip(&self.labels) {
                self.sums[parent as usize] = self.sums[parent as usize].wrapping_add(label);
            }
            each(level, &mut self.labels);
            self.labels.clear();
            self.labels.extend(self.sums.iter().map(|&sum| module_label(level + 1, sum)));
        }
        each(tree.height(), &mut self.labels);
    }

    fn label_leaves(&mut self, graph: &Graph, leaves: Leaves) {
        self.degrees.clear();
        self.degrees.resize(graph.num_nodes(), 0);
        for &node in graph.edges().as_flattened() {
            self.degrees[node as usize] += 1;
        }
        let key = |node| graph.node_labels().map(|labels| labels.key(node));
        self.labels.clear();
        self.labels
            .extend(self.degrees.iter().enumerate().map(|(node, &degree)| leaf_label(leaves, degree, key(node))));
    }
}

/// The label of a leaf, given the key of its node's label if it has one.
pub(super) fn leaf_label(leaves: Leaves, degree: u32, key: Option<u64>) -> u64 {
    let degree = if leaves == Leaves::Label { u64::MAX } else { degree.into() };
    match key.filter(|_| leaves != Leaves::Degree) {
        Some(key) => hash([0, degree, key]),
        None => hash([0, degree]),
    }
}

/// The label of an inner node, given the wrapping sum of its children's labels. A sum of hashes stands for their
/// multiset as the paper's sorted string does, and can follow a change of one child without the others.
pub(super) fn module_label(level: u32, sum: u64) -> u64 {
    hash([level.into(), sum])
}

/// XXH3 of the words in little-endian order.
pub(super) fn hash<const N: usize>(words: [u64; N]) -> u64 {
    xxh3_64(words.map(u64::to_le_bytes).as_flattened())
}
