//! One graph as the views read it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::OnceLock;

use super::molecule::Molecule;
use super::profile::Profile;
use super::view::Reading;
use crate::graph::{Graph, Labels};
use crate::kernel::Leaves;
use crate::tree::Tree;

/// The numbers that describe a graph whatever the training data, as far as they have been needed.
#[derive(Clone, Default)]
pub struct Measures {
    pub(super) structure: OnceLock<Vec<f32>>,
    pub(super) contents: OnceLock<Vec<f32>>,
    pub(super) descriptors: OnceLock<Vec<f32>>,
}

/// One graph, with what several views share.
pub struct Subject<'a> {
    pub(super) graph: &'a Graph,
    pub(super) tree: Option<&'a Tree>,
    pub(super) reading: Reading,
    /// The key of each node's label, or 0.
    pub(super) keys: Vec<u64>,
    profile: OnceCell<Profile>,
    molecule: OnceCell<Option<Molecule>>,
    pub(super) measures: Cow<'a, Measures>,
}

impl<'a> Subject<'a> {
    /// `graph` has the attributes that `reading` asks for. Without a tree, `Tree`, `Patterns` and `Structure` are empty.
    pub fn new(graph: &'a Graph, tree: Option<&'a Tree>, reading: Reading) -> Self {
        let labels = graph.node_labels().filter(|_| reading.leaves != Leaves::Degree);
        let keys = (0..graph.num_nodes()).map(|node| labels.map_or(0, |labels| labels.key(node))).collect();
        Self {
            graph,
            tree,
            reading,
            keys,
            profile: OnceCell::new(),
            molecule: OnceCell::new(),
            measures: Cow::default(),
        }
    }

    /// Spares working them out again.
    pub fn with_measures(self, measures: &'a Measures) -> Self {
        Self { measures: Cow::Borrowed(measures), ..self }
    }

    pub(super) fn profile(&self, tree: &Tree) -> &Profile {
        self.profile.get_or_init(|| Profile::new(self.graph, tree))
    }

    pub(super) fn molecule(&self) -> Option<&Molecule> {
        self.molecule.get_or_init(|| Molecule::new(self.graph)).as_ref()
    }

    /// One attribute of every node.
    pub(super) fn attribute(&self, column: usize) -> impl Iterator<Item = f32> {
        let rows = self.graph.node_attributes().into_iter().flat_map(|rows| rows.iter());
        rows.map(move |row| finite(row[column]))
    }
}

/// The nearest finite number in single precision, and 0 for NaN and for −0.
pub(super) fn finite(value: f64) -> f32 {
    if value.is_nan() { 0.0 } else { (value as f32).clamp(f32::MIN, f32::MAX) + 0.0 }
}

/// A label as the source gave it.
pub(crate) fn label_text(labels: &Labels, index: usize) -> String {
    match labels {
        Labels::Numbers(rows) => rows.row(index).iter().map(i64::to_string).collect::<Vec<_>>().join(" "),
        Labels::Text(texts) => texts[index].clone(),
    }
}
