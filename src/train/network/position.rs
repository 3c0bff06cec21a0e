//! How far a run has come, which is what a checkpoint holds.

use serde::{Deserialize, Serialize};

use crate::onnx::State;
use crate::train::context::Epoch;

/// Totals over the training graphs seen in an epoch.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub batches: u64,
    pub graphs: usize,
    /// Counted only for a single column of classes.
    pub correct: usize,
    pub loss: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Position {
    /// The finished epochs.
    pub history: Vec<Epoch>,
    /// The part of the next epoch that is done.
    pub current: Totals,
    pub steps: u64,
}

impl Position {
    /// The epoch whose weights are kept.
    pub fn best(&self) -> Option<&Epoch> {
        self.history.iter().rfind(|epoch| epoch.best)
    }
}

/// A run at one moment.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub position: Position,
    pub state: State,
    /// The weights of the best epoch.
    pub best: Vec<f32>,
}
