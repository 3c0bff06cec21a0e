//! What a run of graphs amounts to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::graph::Record;

/// Classes and notes beyond these numbers are not listed, so that an endless stream's summary stays small.
const MAX_CLASSES: usize = 1000;
const MAX_NOTES: usize = 20;

/// Totals over graphs. Summaries of neighbouring runs add up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub graphs: u64,
    pub nodes: u64,
    pub edges: u64,
    /// The sum of the trees' entropies, in bits.
    pub total_entropy: f64,
    /// Listings of an edge after its first, in either direction.
    pub merged_edges: u64,
    pub self_loops: u64,
    /// Listings of weight zero, which are no edges.
    pub zero_weights: u64,
    pub graphs_without_nodes: u64,
    pub graphs_without_edges: u64,
    pub graphs_with_weights: u64,
    pub graphs_with_node_labels: u64,
    pub graphs_with_node_attributes: u64,
    pub graphs_with_targets: u64,
    pub rejected: u64,
    /// Of tracking, where `graphs` counts those that came and `deleted` those that went.
    pub events: u64,
    pub epochs: u64,
    pub deleted: u64,
    /// The events whose time was before that of an earlier one.
    pub late: u64,
    /// The number of graphs in each class.
    pub classes: BTreeMap<String, u64>,
    /// What the reader ignored or had to interpret.
    pub notes: BTreeSet<String>,
    /// For each kind of table that was read, which column took which role.
    pub columns: BTreeSet<String>,
}

impl Summary {
    /// Counts a graph for which the source listed `listed` edges.
    pub(crate) fn count(&mut self, record: &Record, listed: usize) {
        let graph = &record.graph;
        let (edges, self_loops) = (graph.edges().len(), graph.self_loops());
        self.graphs += 1;
        self.nodes += graph.num_nodes() as u64;
        self.edges += edges as u64;
        self.merged_edges += (listed - edges - self_loops) as u64;
        self.self_loops += self_loops as u64;
        self.graphs_without_nodes += u64::from(graph.num_nodes() == 0);
        self.graphs_without_edges += u64::from(edges == 0);
        self.graphs_with_weights += u64::from(graph.weights().is_some());
        self.graphs_with_node_labels += u64::from(graph.node_labels().is_some());
        self.graphs_with_node_attributes += u64::from(graph.node_attributes().is_some());
        self.graphs_with_targets += u64::from(record.targets.is_some());
        if let Some(class) = &record.class {
            self.count_class(class, 1);
        }
    }

    /// Takes back a graph that a later step has rejected. Its class and its repeated edges stay counted.
    pub(crate) fn uncount(&mut self, record: &Record) {
        let mut one = Self::default();
        one.count(record, record.graph.edges().len() + record.graph.self_loops());
        self.graphs -= 1;
        self.nodes -= one.nodes;
        self.edges -= one.edges;
        self.self_loops -= one.self_loops;
        self.graphs_without_nodes -= one.graphs_without_nodes;
        self.graphs_without_edges -= one.graphs_without_edges;
        self.graphs_with_weights -= one.graphs_with_weights;
        self.graphs_with_node_labels -= one.graphs_with_node_labels;
        self.graphs_with_node_attributes -= one.graphs_with_node_attributes;
        self.graphs_with_targets -= one.graphs_with_targets;
    }

    pub(crate) fn count_class(&mut self, class: &str, graphs: u64) {
        if let Some(count) = self.classes.get_mut(class) {
            *count += graphs;
        } else if self.classes.len() < MAX_CLASSES {
            self.classes.insert(class.to_owned(), graphs);
        }
    }

    pub(crate) fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES {
            self.notes.insert(note);
        }
    }

    pub(crate) fn describe_columns(&mut self, roles: &str) {
        if self.columns.len() < MAX_NOTES && !self.columns.contains(roles) {
            self.columns.insert(roles.to_owned());
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.graphs += other.graphs;
        self.nodes += other.nodes;
        self.edges += other.edges;
        self.total_entropy += other.total_entropy;
        self.merged_edges += other.merged_edges;
        self.self_loops += other.self_loops;
        self.graphs_without_nodes += other.graphs_without_nodes;
        self.graphs_without_edges += other.graphs_without_edges;
        self.graphs_with_weights += other.graphs_with_weights;
        self.graphs_with_node_labels += other.graphs_with_node_labels;
        self.graphs_with_node_attributes += other.graphs_with_node_attributes;
        self.graphs_with_targets += other.graphs_with_targets;
        self.rejected += other.rejected;
        self.events += other.events;
        self.epochs += other.epochs;
        self.deleted += other.deleted;
        self.late += other.late;
        self.zero_weights += other.zero_weights;
        other.columns.iter().for_each(|roles| self.describe_columns(roles));
        other.classes.iter().for_each(|(class, &graphs)| self.count_class(class, graphs));
        other.notes.iter().for_each(|note| self.note(note.clone()));
    }

    /// `total` for each graph, on average.
    pub fn mean(&self, total: f64) -> f64 {
        total / self.graphs.max(1) as f64
    }
}
