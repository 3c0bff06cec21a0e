//! Graphs in memory, for models that go back to them in any order.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use crate::graph::{Graph, Record};
use crate::kernel::Leaves;
use crate::model::{Needs, Unfit};
use crate::sync::lock;
use crate::train::context::Context;
use crate::train::error::TrainError;
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// The graphs of a set, in source order, and the trees that have been built for them.
pub struct LoadedGraphs {
    pub(super) records: Vec<Record>,
    trees: Mutex<HashMap<TreeSettings, Arc<[Tree]>>>,
}

impl LoadedGraphs {
    /// `stored` are the trees that came with the graphs, one each.
    pub(super) fn new(mut records: Vec<Record>, stored: Option<(TreeSettings, Vec<Tree>)>) -> Self {
        // No model reads them, and they can be larger than the graph.
        records.iter_mut().for_each(|record| record.node_names = None);
        let trees = stored.map(|(settings, trees)| (settings, trees.into()));
        Self { records, trees: Mutex::new(trees.into_iter().collect()) }
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn graph(&self, index: usize) -> &Graph {
        &self.records[index].graph
    }

    pub fn graphs(&self) -> impl Iterator<Item = &Graph> {
        self.records.iter().map(|record| &record.graph)
    }

    /// Every graph's tree. They are built on first use, by all workers, and kept.
    pub fn trees(&self, settings: TreeSettings, context: &Context) -> Result<Arc<[Tree]>, TrainError> {
        if let Some(trees) = lock(&self.trees).get(&settings) {
            return Ok(trees.clone());
        }
        // The lock is not held meanwhile, since a thread that waits for others may take on a job that needs it too.
        let build = |builder: &mut TreeBuilder, record: &Record| {
            (!(context.should_stop)()).then(|| builder.build(&record.graph, settings))
        };
        let trees: Option<Vec<Tree>> = self.records.par_iter().map_init(TreeBuilder::default, build).collect();
        let trees = trees.ok_or(TrainError::CANCELLED)?.into();
        Ok(lock(&self.trees).entry(settings).or_insert(trees).clone())
    }

    /// What leaves' labels are made of: as `wanted`, or of degrees if no graph has node labels.
    pub fn leaves(&self, wanted: Leaves) -> Result<Leaves, TrainError> {
        let is_labelled = self.graphs().any(|graph| graph.num_nodes() > 0 && graph.node_labels().is_some());
        let leaves = if is_labelled || wanted == Leaves::Label { wanted } else { Leaves::Degree };
        let needs = Needs::new(leaves, 0);
        self.check(0..self.len(), |graph| needs.check(graph))?;
        Ok(leaves)
    }

    /// The number of attributes that every node has, unless they differ in that.
    pub fn attribute_width(&self) -> Option<usize> {
        let width = |graph: &Graph, node| graph.node_attributes().map_or(0, |rows| rows.row(node).len());
        let mut widths = self.graphs().flat_map(|graph| (0..graph.num_nodes()).map(move |node| width(graph, node)));
        let first = widths.next().unwrap_or(0);
        widths.all(|width| width == first).then_some(first)
    }

    /// Names the first of the graphs at `indices` that fails `check`.
    pub fn check(
        &self,
        mut indices: impl Iterator<Item = usize>,
        check: impl Fn(&Graph) -> Result<(), Unfit>,
    ) -> Result<(), TrainError> {
        indices.try_for_each(|index| check(self.graph(index)).map_err(|cause| self.unfit(index, cause)))
    }

    pub fn unfit(&self, index: usize, source: Unfit) -> TrainError {
        TrainError::Unfit { id: self.records[index].id.clone(), source }
    }
}
