//! The settings of one training run.

use serde::{Deserialize, Serialize};

use crate::kernel::Leaves;
use crate::model::network::{Architecture, Census};

/// All that decides a network, beside its data and its seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    #[serde(flatten)]
    pub architecture: Architecture,
    /// Which categories of a node are inputs.
    pub leaves: Leaves,
    /// Whether node attributes are inputs, where there are any.
    pub attributes: bool,
    pub batch_size: usize,
    /// Version 1 had none.
    #[serde(default)]
    pub weight_decay: f64,
    /// Whether the model is a running average of the latest steps' weights, rather than the last step's.
    pub averaged: bool,
    #[serde(flatten)]
    pub schedule: Schedule,
}

/// The settings that may change when a run is resumed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// The most passes over the training graphs.
    pub epochs: usize,
    /// The number of epochs without a better validation score that ends the run, or 0 for no limit.
    pub patience: usize,
    pub learning_rate: f64,
    /// What the learning rate is multiplied by every `decay_epochs` epochs.
    pub decay: f64,
    pub decay_epochs: usize,
}

impl Schedule {
    /// The learning rate after `epochs` whole epochs.
    pub(super) fn learning_rate(&self, epochs: usize) -> f64 {
        self.learning_rate * self.decay.powf((epochs / self.decay_epochs) as f64)
    }
}

impl Recipe {
    pub(super) fn census(&self) -> Census {
        Census::new(self.leaves, self.attributes)
    }
}
