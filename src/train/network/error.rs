//! Why a network's training cannot go on.

use std::io;
use std::path::PathBuf;

use crate::model::ModelError;
use crate::model::network::CensusError;
use crate::onnx::RuntimeError;
use crate::train::error::TrainError;

#[derive(Debug, thiserror::Error)]
pub enum NetworkError {
    #[error(
        "the loss is not finite in epoch {epoch}. The likely cause is too high a learning rate ({learning_rate:e}); \
         try a tenth of it"
    )]
    Diverged { epoch: usize, learning_rate: f64 },
    #[error(
        "{cause}. The last good checkpoint is in {}: `resume` continues from it, and `overwrite` starts again",
        folder.display()
    )]
    Recoverable { cause: Box<Self>, folder: PathBuf },
    #[error(
        "a batch of the largest graphs would have a mask {times:.1} times the size that memory is kept for; lower \
         `hops` or `batch_size`, or pass `hops = dense`, which needs no mask"
    )]
    Mask { times: f64 },
    #[error("the values of {0:?} are too large or too small for a network's single precision; rescale them")]
    Scale(String),
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error(
        "cannot continue from {}: {cause}. `resume` allows other epochs, patience and learning rates; `overwrite` \
         without it starts again",
        path.display()
    )]
    Checkpoint { path: PathBuf, cause: String },
    #[error("another process is training into {}", .0.display())]
    Busy(PathBuf),
    #[error(transparent)]
    Census(#[from] CensusError),
    #[error(transparent)]
    Train(#[from] TrainError),
}

impl NetworkError {
    pub(super) fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.into(), source }
    }
}

impl From<RuntimeError> for NetworkError {
    fn from(error: RuntimeError) -> Self {
        Self::Train(error.into())
    }
}

impl From<ModelError> for NetworkError {
    fn from(error: ModelError) -> Self {
        Self::Train(error.into())
    }
}

impl From<NetworkError> for TrainError {
    fn from(error: NetworkError) -> Self {
        match error {
            NetworkError::Train(error) => error,
            other => Self::Learner(other.into()),
        }
    }
}
