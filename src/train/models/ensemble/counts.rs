//! What all folds of an ensemble share: things of one graph alone, which no target and no other graph has touched.

use std::sync::Arc;

use rayon::prelude::*;

use crate::kernel::svm::{Examples, Problem, Solver};
use crate::kernel::views::{Measures, Reading, Scale, Subject, View};
use crate::kernel::{Count, Features, Kernel};
use crate::model::EnsembleKind;
use crate::model::ensemble::Member;
use crate::train::context::Event;
use crate::train::data::{LoadedGraphs, Part};
use crate::train::error::TrainError;
use crate::train::study::Study;
use crate::tree::{Tree, TreeSettings};

/// The values of C for the min-max kernel.
const COSTS: [f64; 5] = [0.5, 1.0, 2.0, 4.0, 16.0];

/// Those for the linear kernel, times the mean squared length of the counts.
const LINEAR_COSTS: [f64; 3] = [1.0, 8.0, 64.0];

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

/// The number of attributes of each node that the ensemble reads.
fn attributes(study: Study, kind: EnsembleKind) -> Result<usize, TrainError> {
    if study.spec.no_attributes || kind == EnsembleKind::Wl {
        return Ok(0);
    }
    let width = study.loaded()?.attribute_width();
    if width.is_none() {
        let warning = "the nodes differ in their number of attributes, so attributes are left out";
        study.context.tell(Event::Warning(warning));
    }
    Ok(width.unwrap_or(0))
}

fn views(graphs: &LoadedGraphs, kind: EnsembleKind, reading: Reading) -> Vec<View> {
    let mut views = match kind {
        EnsembleKind::Auto => vec![View::Tree, View::Wl, View::Patterns, View::Structure, View::Contents],
        EnsembleKind::Wl => vec![View::Wl],
        EnsembleKind::Blind => vec![View::Contents],
    };
    if reading.attributes > 0 {
        views.push(View::Attributes);
    }
    let mut with_edges = graphs.graphs().filter(|graph| !graph.edges().is_empty()).peekable();
    let has_edge_labels = with_edges.peek().is_some() && with_edges.all(|graph| graph.edge_labels().is_some());
    if kind == EnsembleKind::Auto && has_edge_labels {
        views.push(View::EdgeLabels);
    }
    views
}

impl<'a> ViewCounts<'a> {
    pub fn new(study: Study<'a>, kind: EnsembleKind) -> Result<Self, TrainError> {
        let graphs = study.loaded()?;
        let attributes = attributes(study, kind)?;
        let reading = Reading { leaves: graphs.leaves(study.spec.leaves.unwrap_or_default())?, attributes };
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

    /// A member's values of C, in ascending order.
    pub fn path(&self, member: Member, train: &Part) -> Vec<f64> {
        match self.unscaled(member.view).filter(|_| member.kernel == Kernel::Linear) {
            None => COSTS.to_vec(),
            Some(features) => {
                let mean = Kernel::Linear.mean_size(features, &train.indices);
                LINEAR_COSTS.map(|cost| cost / mean.max(1.0).log2().round().exp2()).to_vec()
            }
        }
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
        let solver = match member.kernel {
            Kernel::Linear => Solver::Linear,
            _ => Solver::Smo { cache_bytes: self.study.spec.cache_bytes() },
        };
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
