//! What all folds of an ensemble share: things of one graph alone, which no target and no other graph has touched.

use std::sync::Arc;

use rayon::prelude::*;

use crate::kernel::svm::{Examples, Problem, Solver};
use crate::kernel::views::{Measures, Reading, Scale, Subject, View};
use crate::kernel::{Count, Features};
use crate::model::EnsembleKind;
use crate::model::ensemble::Member;
use crate::train::data::{LoadedGraphs, Part};
use crate::train::error::TrainError;
use crate::train::models::views::{reading, views};
use crate::train::study::Study;
use crate::tree::{Tree, TreeSettings};

/// Every graph as each of an ensemble's views sees it.
pub(super) struct ViewCounts<'a> {
    study: Study<'a>,
    graphs: &'a LoadedGraphs,
    pub kind: EnsembleKind,
    pub reading: Reading,
    pub views: Vec<View>,
    pub tree_settings: Option<TreeSettings>,
    trees: Option<Arc<[Tree]>>,
    /// For the views that need no scale.
    unscaled: Vec<Counted>,
    measures: Vec<Measures>,
}

struct Counted {
    view: View,
    features: Features,
}

/// One graph's share of [`ViewCounts`].
struct Described {
    unscaled: Vec<Vec<Count>>,
    measures: Measures,
}

impl<'a> ViewCounts<'a> {
    pub fn new(study: Study<'a>, kind: EnsembleKind) -> Result<Self, TrainError> {
        let graphs = study.loaded()?;
        let reading = reading(study, graphs, kind)?;
        let views = views(graphs, kind, reading);
        let tree_settings = (kind == EnsembleKind::Auto).then(|| study.trees());
        let trees = tree_settings.map(|settings| graphs.trees(settings, study.context)).transpose()?;

        let empty = |&view| Counted { view, features: Features::default() };
        let mut unscaled: Vec<Counted> = views.iter().filter(|view| !view.is_scaled()).map(empty).collect();
        let mut measures = Vec::new();
        study.graphs.pass(tree_settings, study.context, |batch| {
            let describe = |index| {
                let subject = Subject::new(batch.graph(index), batch.tree(index), reading);
                let unscaled = unscaled.iter().map(|counted| subject.counts(counted.view, &Scale::default())).collect();
                Described { unscaled, measures: subject.into_measures() }
            };
            for graph in batch.indices().into_par_iter().map(describe).collect::<Vec<_>>() {
                unscaled.iter_mut().zip(&graph.unscaled).for_each(|(counted, row)| counted.features.push(row));
                measures.push(graph.measures);
            }
            Ok::<_, TrainError>(())
        })?;
        Ok(Self { study, graphs, kind, reading, views, tree_settings, trees, unscaled, measures })
    }

    /// The scale that `train` gives these views.
    pub fn scale(&self, views: impl IntoIterator<Item = View>, train: &Part) -> Scale {
        let mut scale = Scale::default();
        for view in views.into_iter().filter(|view| view.is_scaled()) {
            scale.fit(view, &train.indices.iter().map(|&index| self.subject(index)).collect::<Vec<_>>());
        }
        scale
    }

    /// Calls `work` with a member's problem.
    pub fn solve<T>(
        &self,
        member: Member,
        scale: &Scale,
        train: &Part,
        held_out: &[usize],
        work: impl FnOnce(&mut Problem) -> T,
    ) -> Result<T, TrainError> {
        let mut rows = [&train.indices[..], held_out].concat();
        let mut scaled = Features::default();
        let features = self.unscaled(member.view).unwrap_or_else(|| {
            rows.iter().for_each(|&index| scaled.push(&self.subject(index).counts(member.view, scale)));
            rows = (0..rows.len()).collect();
            &scaled
        });
        let solver = Solver::Smo { cache_bytes: self.study.spec.cache_bytes() };
        let (rows, held_out) = rows.split_at(train.len());
        let class_weights = &self.study.class_weights(train)?;
        let examples = Examples { features, rows, classes: &train.classes()?, class_weights };
        let should_stop = &*self.study.context.should_stop;
        let mut problem = Problem::new(examples, held_out, member.kernel, solver).stopping_on(should_stop);
        let result = work(&mut problem);
        if problem.was_stopped() { Err(TrainError::CANCELLED) } else { Ok(result) }
    }

    fn unscaled(&self, view: View) -> Option<&Features> {
        self.unscaled.iter().find(|counted| counted.view == view).map(|counted| &counted.features)
    }

    fn subject(&self, index: usize) -> Subject<'_> {
        let tree = self.trees.as_ref().map(|trees| &trees[index]);
        Subject::new(self.graphs.graph(index), tree, self.reading).with_measures(&self.measures[index])
    }
}
