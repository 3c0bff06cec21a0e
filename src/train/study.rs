//! One spec at work on one set of graphs.

use std::sync::Arc;

use super::class_weight::ClassWeight;
use super::context::Context;
use super::data::{GraphSet, LoadedGraphs, Part, Targets};
use super::error::{SplitError, TrainError};
use super::spec::ModelSpec;
use super::splits::{self, Holdout};
use crate::model::{Calibration, Classifier, Input, Metric, Predictor, Settings, Task};
use crate::tree::TreeSettings;

/// The graphs that a predictor is given at a time.
const PREDICTION_BATCH: usize = 256;

/// Where the commonest class has more than this share of the graphs, accuracy says little.
const IMBALANCED: f64 = 0.7;

/// All that a learner is given, but for the parts whose targets it may see.
#[derive(Clone, Copy)]
pub(super) struct Study<'a> {
    /// It has been checked.
    pub spec: &'a ModelSpec,
    pub graphs: &'a GraphSet,
    pub task: &'a Task,
    /// Whether graphs have weights of their own.
    pub is_weighted: bool,
    pub context: &'a Context,
}

impl<'a> Study<'a> {
    pub fn new(spec: &'a ModelSpec, graphs: &'a GraphSet, targets: &'a Targets, context: &'a Context) -> Self {
        Self { spec, graphs, task: targets.task(), is_weighted: targets.has_weights(), context }
    }

    /// Whether support vector classifiers can learn this: one column of classes, whose graphs count alike.
    pub fn suits_support_vectors(&self) -> bool {
        self.task.classes().is_some() && !self.is_weighted
    }

    pub fn loaded(&self) -> Result<&'a LoadedGraphs, TrainError> {
        self.graphs.load(self.context)
    }

    /// The spec's settings with its first height, and for the rest those of the stored trees, or else the defaults.
    pub fn trees(&self) -> TreeSettings {
        let stored = self.graphs.stored_trees().unwrap_or_default();
        stored.with(self.spec.height.first().copied(), self.spec.method, self.spec.effort)
    }

    pub fn class_weight(&self) -> &'a ClassWeight {
        self.spec.class_weight.as_ref().unwrap_or(&ClassWeight::Equal)
    }

    /// A weight for each place in a row of scores, for a model that trains on `train`.
    pub fn class_weights(&self, train: &Part) -> Result<Vec<f64>, TrainError> {
        self.class_weight().weights(self.task, &train.counts())
    }

    /// The same for calibration, which would otherwise undo what the graphs' own weights do to the classes' shares.
    pub fn calibration_weights(&self, train: &Part) -> Result<Vec<f64>, TrainError> {
        Ok(self.class_weights(train)?.iter().zip(train.mean_weights()).map(|(class, mean)| class * mean).collect())
    }

    /// What a model that trains on `train` is chosen by.
    pub fn metric(&self, train: &Part) -> Metric {
        // Weights already say what a mistake on each class costs.
        let suits_accuracy = || {
            *self.class_weight() != ClassWeight::Equal
                || train.counts().iter().all(|&size| size as f64 <= IMBALANCED * train.len() as f64)
        };
        match self.spec.metric {
            Some(metric) => metric,
            None if self.task.classes().is_some() && suits_accuracy() => Metric::Accuracy,
            None if self.task.columns().all(|column| column.classes.is_none()) => Metric::Rmse,
            None => Metric::RocAuc,
        }
    }

    /// What a model that trains on `train` chooses its settings on: the `valid` graphs if there are any, unless
    /// `inner_folds` is given, and otherwise so many folds, or by default `folds`. There is at least one.
    pub fn holdouts(&self, train: &Part, folds: usize) -> Result<Vec<Holdout>, TrainError> {
        if let (Some(valid), None) = (&train.valid, self.spec.inner_folds) {
            let mut train = train.clone();
            train.valid = None;
            return Ok(vec![Holdout { train, held_out: (**valid).clone() }]);
        }
        let holdouts = splits::holdouts(train, self.spec.inner_folds.unwrap_or(folds), self.context.seed);
        match holdouts.first() {
            Some(first) if first.train.len() > 0 && first.held_out.len() > 0 => Ok(holdouts),
            _ => Err(SplitError::NothingToHoldOut.into()),
        }
    }

    /// A learner's settings, with those that the spec gives to every kind of model.
    pub fn settings(&self, mut own: Settings) -> Settings {
        if *self.class_weight() != ClassWeight::Equal {
            own.insert("class_weight".into(), self.class_weight().to_string().into());
        }
        own
    }

    /// A row of scores for each of the graphs at `indices`, as `classify` would give it.
    pub fn predict(
        &self,
        classifier: Arc<dyn Classifier>,
        calibration: Vec<Calibration>,
        indices: &[usize],
    ) -> Result<Vec<Vec<f64>>, TrainError> {
        let loaded = self.loaded()?;
        let settings = classifier.trees().first().copied();
        let trees = settings.map(|settings| loaded.trees(settings, self.context)).transpose()?;
        let input = |&index: &usize| Input {
            graph: loaded.graph(index),
            tree: settings.zip(trees.as_ref().map(|trees| &trees[index])),
        };
        let mut predictor = Predictor::new(classifier, self.task.clone(), calibration)?;
        let mut scores = Vec::with_capacity(indices.len());
        for batch in indices.chunks(PREDICTION_BATCH) {
            self.context.check_stop()?;
            let answers = predictor.predict(&batch.iter().map(input).collect::<Vec<_>>())?;
            for (answer, &index) in answers.into_iter().zip(batch) {
                scores.push(answer.map_err(|cause| loaded.unfit(index, cause))?.scores);
            }
        }
        Ok(scores)
    }
}
