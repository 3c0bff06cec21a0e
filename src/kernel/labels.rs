//! Hierarchical reporting (Algorithm 1 of the encoding-tree paper), with content hashes as the compressed labels.
//!
//! A label depends on nothing but the subtree below it, so workers share no dictionary and counts from separate runs
//! are comparable. Stored features and models hold these hashes: they must never change.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::graph::Graph;
use crate::tree::Tree;

/// What a leaf's label is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Count {
    /// 0 for the leaves, up to the height for the root.
    pub level: u32,
    pub label: u64,
    pub count: u32,
}

/// Counts WL-ET labels, reusing its scratch space from graph to graph.
#[derive(Default)]
pub struct LabelCounter {
    counts: Vec<Count>,
    degrees: Vec<u32>,
    /// The labels of the level at hand, by node.
    labels: Vec<u64>,
    /// For each parent in turn, its level and then its children's labels.
    reports: Vec<u64>,
    ends: Vec<u32>,
}

impl LabelCounter {
    /// The counts of every level of `tree`, ordered by level and label, in O(m + n log n) time.
    ///
    /// `tree` must be a tree of `graph`. A graph without nodes has no counts.
    pub fn count(&mut self, graph: &Graph, tree: &Tree, leaves: Leaves) -> &[Count] {
        self.counts.clear();
        self.label_leaves(graph, leaves);
        for (level, parents) in (0..).zip(tree.parents()) {
            self.gather_reports(level + 1, parents);
            self.tally(level);
            self.compress_reports();
        }
        self.tally(tree.height());
        &self.counts
    }

    fn label_leaves(&mut self, graph: &Graph, leaves: Leaves) {
        self.degrees.clear();
        self.degrees.resize(graph.num_nodes(), 0);
        for &node in graph.edges().as_flattened() {
            self.degrees[node as usize] += 1;
        }
        let node_labels = graph.node_labels().filter(|_| leaves != Leaves::Degree);
        self.labels.clear();
        self.labels.extend(self.degrees.iter().enumerate().map(|(node, &degree)| {
            let degree = if leaves == Leaves::Label { u64::MAX } else { degree.into() };
            match node_labels {
                Some(labels) => hash(&mut [0, degree, labels.key(node)]),
                None => hash(&mut [0, degree]),
            }
        }));
    }

    /// Groups the labels by parent, with a counting sort.
    fn gather_reports(&mut self, level: u32, parents: &[u32]) {
        let modules = parents.iter().max().map_or(0, |&last| last as usize + 1);
        self.ends.clear();
        self.ends.resize(modules, 0);
        for &parent in parents {
            self.ends[parent as usize] += 1;
        }
        self.reports.clear();
        self.reports.resize(parents.len() + modules, level.into());
        let mut start = 0;
        for end in &mut self.ends {
            start += 1 + std::mem::replace(end, start + 1);
        }
        for (&parent, &label) in parents.iter().zip(&self.labels) {
            let end = &mut self.ends[parent as usize];
            self.reports[*end as usize] = label;
            *end += 1;
        }
    }

    fn compress_reports(&mut self) {
        self.labels.clear();
        let mut start = 0;
        for &end in &self.ends {
            let report = &mut self.reports[start..end as usize];
            report[1..].sort_unstable();
            self.labels.push(hash(report));
            start = end as usize;
        }
    }

    fn tally(&mut self, level: u32) {
        self.labels.sort_unstable();
        let runs = self.labels.chunk_by(|a, b| a == b);
        self.counts.extend(runs.map(|run| Count { level, label: run[0], count: run.len() as u32 }));
    }
}

/// XXH3 of the words in little-endian order.
fn hash(words: &mut [u64]) -> u64 {
    words.iter_mut().for_each(|word| *word = word.to_le());
    xxh3_64(bytemuck::cast_slice(words))
}
