//! What all folds of an ensemble share: things of one graph alone, which no class and no other graph has touched.

use std::sync::Arc;

use super::EnsembleOptions;
use crate::graph::Graph;
use crate::kernel::svm::{Examples, Problem, Solver};
use crate::kernel::views::{Measures, Reading, Scale, Subject, View};
use crate::kernel::{Features, Kernel, parallel};
use crate::model::EnsembleKind;
use crate::model::ensemble::Member;
use crate::train::{Dataset, Part, TrainError};
use crate::tree::{Tree, TreeSettings};

/// The values of C for the min-max kernel.
const COSTS: [f64; 5] = [0.5, 1.0, 2.0, 4.0, 16.0];

/// Those for the linear kernel, times the mean squared length of the counts.
const LINEAR_COSTS: [f64; 3] = [1.0, 8.0, 64.0];

/// So many graphs' counts are held at a time before they join the matrices.
const BATCH: usize = 4096;

pub(in crate::train) struct Corpus<'a> {
    data: &'a Dataset,
    pub options: EnsembleOptions,
    pub reading: Reading,
    pub views: Vec<View>,
    trees: Option<Arc<[Tree]>>,
    /// Every graph's counts, for the views that need no scale.
    counts: Vec<(View, Features)>,
    measures: Vec<Measures>,
}

impl<'a> Corpus<'a> {
    pub fn new(data: &'a Dataset, options: EnsembleOptions) -> Result<Self, TrainError> {
        let graphs = data.graphs();
        let mut views = match options.kind {
            EnsembleKind::Auto => vec![View::Tree, View::Wl, View::Patterns, View::Structure, View::Contents],
            EnsembleKind::Wl => vec![View::Wl],
            EnsembleKind::Blind => vec![View::Contents],
        };
        let reads_attributes = options.attributes && options.kind != EnsembleKind::Wl;
        let attributes = if reads_attributes { data.attribute_width().unwrap_or(0) } else { 0 };
        views.extend((attributes > 0).then_some(View::Attributes));
        let labelled =
            graphs.iter().filter(|graph| !graph.edges().is_empty()).map(|graph| graph.edge_labels().is_some());
        views.extend((options.kind == EnsembleKind::Auto && labelled.min() == Some(true)).then_some(View::EdgeLabels));

        let reading = Reading { leaves: data.leaves(options.leaves)?, attributes };
        let mut corpus = Self { data, options, reading, views, trees: None, counts: Vec::new(), measures: Vec::new() };
        corpus.trees = corpus.tree_settings().map(|settings| data.trees(settings));
        let unscaled = corpus.views.iter().filter(|view| !view.is_scaled());
        let (mut counts, mut measures) =
            (Vec::from_iter(unscaled.map(|&view| (view, Features::default()))), Vec::new());
        for first in (0..graphs.len()).step_by(BATCH) {
            let describe = |(): &mut (), (graph, index): (&Graph, usize)| {
                let subject = Subject::new(graph, corpus.tree(index), reading);
                let rows: Vec<_> = counts.iter().map(|&(view, _)| subject.counts(view, &Scale::default())).collect();
                (rows, subject.into_measures())
            };
            for (rows, own) in
                parallel::map(data.workers(), graphs[first..].iter().zip(first..).take(BATCH), || (), describe)
            {
                counts.iter_mut().zip(&rows).for_each(|((_, features), row)| features.push(row));
                measures.push(own);
            }
        }
        Ok(Self { counts, measures, ..corpus })
    }

    pub fn tree_settings(&self) -> Option<TreeSettings> {
        (self.options.kind == EnsembleKind::Auto).then_some(self.options.trees)
    }

    /// The scale that `train` gives these views.
    pub fn scale(&self, views: impl Iterator<Item = View>, train: &Part) -> Scale {
        let mut scale = Scale::default();
        for view in views.filter(|view| view.is_scaled()) {
            scale.fit(view, &train.indices.iter().map(|&index| self.subject(index)).collect::<Vec<_>>());
        }
        scale
    }

    /// A member's values of C, in ascending order.
    pub fn path(&self, member: Member, train: &Part) -> Vec<f64> {
        match self.shared(member.view).filter(|_| member.kernel == Kernel::Linear) {
            None => COSTS.to_vec(),
            Some(features) => {
                let size = |&row: &usize| Kernel::Linear.size(features.row(row).iter().map(|entry| entry.1));
                let mean = train.indices.iter().map(size).sum::<f64>() / train.indices.len() as f64;
                LINEAR_COSTS.map(|cost| cost / mean.max(1.0).log2().round().exp2()).to_vec()
            }
        }
    }

    /// Calls `work` with a member's problem.
    pub fn with_problem<T>(
        &self,
        member: Member,
        scale: &Scale,
        train: &Part,
        held_out: &[usize],
        class_weights: &[f64],
        work: impl FnOnce(&mut Problem) -> T,
    ) -> T {
        let mut rows = [&train.indices[..], held_out].concat();
        let mut own = Features::default();
        let features = self.shared(member.view).unwrap_or_else(|| {
            for (row, index) in rows.iter_mut().enumerate() {
                own.push(&self.subject(std::mem::replace(index, row)).counts(member.view, scale));
            }
            &own
        });
        let solver = match member.kernel {
            Kernel::Linear => Solver::Linear,
            _ => Solver::Smo { cache_bytes: self.options.cache_bytes },
        };
        let (rows, held_out) = rows.split_at(train.indices.len());
        let examples = Examples { features, rows, classes: &train.classes, class_weights };
        work(&mut Problem::new(examples, held_out, member.kernel, solver))
    }

    fn shared(&self, view: View) -> Option<&Features> {
        self.counts.iter().find(|counts| counts.0 == view).map(|counts| &counts.1)
    }

    fn tree(&self, index: usize) -> Option<&Tree> {
        self.trees.as_ref().map(|trees| &trees[index])
    }

    fn subject(&self, index: usize) -> Subject<'_> {
        Subject::new(&self.data.graphs()[index], self.tree(index), self.reading).with_measures(&self.measures[index])
    }
}
