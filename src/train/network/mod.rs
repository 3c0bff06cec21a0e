//! Training of the neural models. Nothing here depends on which architecture is trained.
//!
//! A [`Run`] is the training loop. [`NetworkLearner`] gives runs to the evaluation harness, and [`Job`] makes one that
//! reads its graphs from disk and survives interruption.

mod checkpoint;
mod corpus;
mod examples;
mod job;
mod learner;
mod recipe;
mod run;
mod spill;

use std::io;
use std::path::PathBuf;

pub use corpus::Corpus;
pub use job::{Event, Job};
pub use learner::NetworkLearner;
pub use recipe::{Recipe, Schedule};
pub use run::Metrics;

use super::TrainError;
use crate::model::network::CensusError;
use crate::onnx::RuntimeError;

/// Why a network's training cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum NetworkError {
    #[error(
        "the loss is not finite in epoch {epoch}. The likely cause is too high a learning rate ({learning_rate:e}); \
         try a tenth of it"
    )]
    Diverged { epoch: usize, learning_rate: f64 },
    #[error(
        "a batch of the largest graphs would have a mask {times:.1} times the size that memory is kept for; lower \
         --hops or --batch-size, or pass --hops dense, which needs no mask"
    )]
    Mask { times: f64 },
    #[error("interrupted in epoch {epoch}")]
    Interrupted { epoch: usize },
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot continue from {}: {cause}", path.display())]
    Checkpoint { path: PathBuf, cause: String },
    #[error("another process is training into {}", .0.display())]
    Busy(PathBuf),
    #[error("the input changed while it was being read")]
    InputChanged,
    #[error(transparent)]
    Census(#[from] CensusError),
    #[error(transparent)]
    Runtime(#[from] RuntimeError),
    #[error(transparent)]
    Source(#[from] crate::source::Error),
    #[error(transparent)]
    Train(#[from] TrainError),
}

impl From<NetworkError> for TrainError {
    fn from(error: NetworkError) -> Self {
        match error {
            NetworkError::Train(error) => error,
            other => Self::Learner(other.into()),
        }
    }
}

impl NetworkError {
    fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.into(), source }
    }
}
