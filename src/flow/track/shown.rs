//! What has been reported of one graph, and the differences that bring it up to date.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::messages::{Label, TreeRow};
use crate::graph::{Effect, LiveGraph, Record};
use crate::kernel::{Count, LabelCounter, Labelled, Leaves, LiveLabels};
use crate::tree::{LiveTree, Place, Tree};

/// Differences in the making. Equal rows may still cancel.
#[derive(Default)]
pub(super) struct Differences {
    pub rows: Vec<(TreeRow, isize)>,
    pub labels: Vec<(Label, isize)>,
}

impl Differences {
    fn row(&mut self, (level, node): Place, parent: u32, names: &[String], diff: isize) {
        let name = names.get(node as usize).filter(|_| level == 0).map(|name| name.as_str().into());
        self.rows.push((TreeRow { level, node, parent, name }, diff));
    }

    fn node(&mut self, place: Place, node: Labelled, height: u32, names: &[String], diff: isize) {
        self.labels.push(((node.label, place.0), diff));
        if place.0 < height {
            self.row(place, node.parent, names, diff);
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Form {
    /// Numbered as `convert` numbers it. Its counts are kept only from the start of a change to its end.
    Built(Arc<Tree>, Vec<Count>),
    /// Numbered so that a node keeps its number while the tree is repaired.
    Repaired(Box<(LiveTree, LiveLabels)>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Shown {
    form: Form,
    /// The leaves' names, if they have any.
    names: Vec<String>,
    pub entropy: f64,
}

impl Shown {
    /// Reports a tree that will be built anew on each change.
    pub fn built(
        record: &Record,
        tree: Tree,
        counter: &mut LabelCounter,
        leaves: Leaves,
        out: &mut Differences,
    ) -> Self {
        let names = record.node_names.clone().unwrap_or_default();
        let mut shown = Self { entropy: tree.entropy(), form: Form::Built(tree.into(), Vec::new()), names };
        shown.recall_counts(record, counter, leaves);
        shown.report(1, out);
        shown.forget_counts();
        shown
    }

    /// Must come before a report. Counting again is quick, and keeping the counts would take a third more memory.
    pub fn recall_counts(&mut self, record: &Record, counter: &mut LabelCounter, leaves: Leaves) {
        if let Form::Built(tree, counts) = &mut self.form {
            *counts = counter.count(&record.graph, tree, leaves).to_vec();
        }
    }

    pub fn forget_counts(&mut self) {
        if let Form::Built(_, counts) = &mut self.form {
            *counts = Vec::new();
        }
    }

    /// Reports a tree that will be repaired, and returns the graph in the form that takes edits.
    pub fn repairable(record: Record, tree: &Tree, leaves: Leaves, out: &mut Differences) -> (Self, LiveGraph) {
        let (mut live, mut labels) = (LiveTree::new(&record.graph, tree), LiveLabels::default());
        let names = record.node_names.clone().unwrap_or_default();
        let graph = LiveGraph::new(record);
        labels.update(&graph, &mut live, leaves, (0..graph.num_nodes() as u32).map(|leaf| (0, leaf)), |_, _, _| {});
        let shown = Self { entropy: tree.entropy(), form: Form::Repaired(Box::new((live, labels))), names };
        shown.report(1, out);
        (shown, graph)
    }

    /// Adds all that has been reported, `diff` times.
    pub fn report(&self, diff: isize, out: &mut Differences) {
        match &self.form {
            Form::Built(tree, counts) => {
                for (level, parents) in (0..).zip(tree.parents()) {
                    (0..).zip(parents).for_each(|(node, &parent)| out.row((level, node), parent, &self.names, diff));
                }
                out.labels.extend(counts.iter().map(|one| ((one.label, one.level), one.count as isize * diff)));
            }
            Form::Repaired(live) => {
                live.1.reported().for_each(|(place, node)| out.node(place, node, live.0.height(), &self.names, diff));
            }
        }
    }

    /// Follows `effects` by local repair. Returns false, with nothing reported, if the tree must be built anew.
    pub fn repair(&mut self, graph: &LiveGraph, effects: &[Effect], leaves: Leaves, out: &mut Differences) -> bool {
        let Form::Repaired(live) = &mut self.form else { return false };
        let ((tree, labels), mut touched) = (&mut **live, Vec::new());
        if !tree.update(graph, effects, &mut touched) {
            return false;
        }
        self.names.extend_from_slice(graph.node_names().map_or(&[], |names| &names[self.names.len()..]));
        let height = tree.height();
        labels
            .update(graph, tree, leaves, touched, |place, node, diff| out.node(place, node, height, &self.names, diff));
        self.entropy = tree.entropy();
        true
    }

    /// The tree, if it is the one that `convert` gives.
    pub fn built_tree(&self) -> Option<&Arc<Tree>> {
        if let Form::Built(tree, _) = &self.form { Some(tree) } else { None }
    }

    pub fn present_tree(&mut self) -> Tree {
        match &mut self.form {
            Form::Built(tree, _) => Tree::clone(tree),
            Form::Repaired(live) => live.0.present_tree(),
        }
    }
}
