//! The settings that a network takes unless they are given.

use super::recipe::Schedule;
use crate::model::network::{Attention, Backbone};

/// Each network reads those that it has.
#[derive(Clone, Copy)]
pub struct Defaults {
    pub hidden: usize,
    pub layers: usize,
    pub dropout: f64,
    pub backbone: Backbone,
    pub attention: Attention,
    pub batch_size: usize,
    pub schedule: Schedule,
}

/// The kinds of network.
#[derive(Clone, Copy)]
pub enum Kind {
    Etl,
    StructPool,
    Gin,
}

impl Defaults {
    /// For a set of so many graphs.
    pub fn new(kind: Kind, _graphs: usize) -> Self {
        Self { attention: Attention::Positive, ..Self::of_version_1(kind) }
    }

    /// Those of entrotree 0.1.0. A run that it began goes on with them, so that the same command continues it.
    pub fn of_version_1(kind: Kind) -> Self {
        let schedule = Schedule { epochs: 100, patience: 30, learning_rate: 0.003, decay: 0.5, decay_epochs: 50 };
        Self {
            hidden: 64,
            layers: 3,
            dropout: 0.5,
            backbone: Backbone::Gcn,
            attention: Attention::Signed,
            batch_size: 32,
            schedule: match kind {
                Kind::Etl => Schedule { epochs: 200, patience: 50, ..schedule },
                Kind::StructPool => Schedule { learning_rate: 0.001, ..schedule },
                Kind::Gin => schedule,
            },
        }
    }
}
