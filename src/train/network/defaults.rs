//! The settings that a network takes unless they are given.

use super::recipe::Schedule;
use crate::model::network::{Architecture, Attention, Backbone};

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
    /// The weight decay, unless an epoch has many steps.
    most_weight_decay: f64,
    graphs: usize,
}

/// The kinds of network.
#[derive(Clone, Copy)]
pub enum Kind {
    Etl,
    StructPool,
    Gin,
}

/// From so many graphs on, a network takes larger batches and fewer passes.
const MANY_GRAPHS: usize = 20_000;

/// StructPool's GCN backbone validates worse at the other networks' rate.
const GCN_LEARNING_RATE: f64 = 0.001;

/// The most that the weight decays of an epoch's steps add up to, so that many graphs do not shrink the weights more
/// than few do.
const WEIGHT_DECAY_PER_EPOCH: f64 = 10.0;

impl Defaults {
    /// For a set of so many graphs.
    pub fn new(kind: Kind, graphs: usize) -> Self {
        let mut defaults = Self {
            backbone: Backbone::Gin,
            attention: Attention::Positive,
            most_weight_decay: 0.1,
            graphs,
            ..Self::of_version_1(kind)
        };
        defaults.schedule.learning_rate = 0.003;
        if graphs >= MANY_GRAPHS {
            defaults.batch_size = 128;
            defaults.schedule = Schedule { epochs: 60, patience: 15, decay_epochs: 20, ..defaults.schedule };
        }
        defaults
    }

    pub fn learning_rate(&self, architecture: &Architecture) -> f64 {
        match architecture {
            Architecture::StructPool(pool) if pool.backbone == Backbone::Gcn => GCN_LEARNING_RATE,
            _ => self.schedule.learning_rate,
        }
    }

    /// Rounded, so that it can be read and typed again.
    pub fn weight_decay(&self, batch_size: usize) -> f64 {
        let steps = self.graphs.div_ceil(batch_size).max(1) as f64;
        self.most_weight_decay.min((1e4 * WEIGHT_DECAY_PER_EPOCH / steps).round() / 1e4)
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
            most_weight_decay: 0.0,
            graphs: 0,
            schedule: match kind {
                Kind::Etl => Schedule { epochs: 200, patience: 50, ..schedule },
                Kind::StructPool => Schedule { learning_rate: GCN_LEARNING_RATE, ..schedule },
                Kind::Gin => schedule,
            },
        }
    }
}
