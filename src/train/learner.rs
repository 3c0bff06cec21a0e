//! What the harness asks of a kind of model.
//!
//! Settings are searched in two ways. A *candidate* is trained from scratch: a height and a kernel, or a network's
//! shape. A *step* is a point that one training run passes on its way: a value of C, or an epoch.

use std::sync::Arc;

use super::{Dataset, Part, TrainError};
use crate::model::{Classifier, Settings};

/// A kind of model with the user's options.
pub trait Learner: Sync {
    /// The candidates, at least one. Of two that score alike, the earlier wins.
    fn candidates(&self, data: &Dataset) -> Result<Vec<Settings>, TrainError>;

    /// Whether a candidate is seldom the best. On validation sets, it then has to beat the others by more than one
    /// standard error, so that it does not win by luck.
    fn is_long_shot(&self, _candidate: &Settings) -> bool {
        false
    }

    /// How many folds of the training graphs choose the settings. With 1, a tenth of them is held out.
    fn inner_folds(&self, graphs: usize, classes: usize) -> usize;

    /// Does the work that all folds of a candidate share. It sees test graphs too, so it may only compute things of
    /// one graph or one pair: vocabularies and scalings belong in the [`Trainer`]'s methods.
    fn prepare<'a>(&'a self, data: &'a Dataset, candidate: &Settings) -> Result<Box<dyn Trainer + 'a>, TrainError>;

    /// The settings that a step, counted from 0, adds to its candidate's.
    fn step(&self, candidate: &Settings, step: usize) -> Settings;

    /// What the user should know about the training so far.
    fn warning(&self) -> Option<String> {
        None
    }
}

/// Trains one candidate. Workers call it at the same time, and each call uses one thread.
pub trait Trainer: Send + Sync {
    /// Trains on `train`, and scores `held_out` after every step.
    ///
    /// With `may_stop`, `held_out` is a validation set, whose classes may end the run early. Without, it is a test
    /// fold under the `paper` protocol, and every step is run.
    fn trial(&self, train: &Part, held_out: &Part, may_stop: bool, seed: u64) -> Result<Trial, TrainError>;

    /// Trains on `train` up to and including `step`.
    fn fit(&self, train: &Part, step: usize, seed: u64) -> Result<Arc<dyn Classifier>, TrainError>;
}

/// What one training run showed.
pub struct Trial {
    /// For each step, at least one, a row of class probabilities for each held-out graph.
    pub steps: Vec<Vec<f32>>,
    /// The step that the run itself found best on the validation set, and the classifier as it was then. Where there is
    /// just one validation set, the harness takes this instead of choosing a step and calling [`Trainer::fit`].
    pub kept: Option<(usize, Arc<dyn Classifier>)>,
}
