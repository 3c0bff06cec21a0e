//! Where a model is saved.

use std::path::PathBuf;

use crate::model::{ModelError, check_destination};
use crate::store;

/// A checkpoint's name, in its own folder and in the finished model's.
pub(super) const CHECKPOINT_FILE: &str = "checkpoint.bin";

/// The folder that [`fit_into`](super::fit_into) writes.
#[derive(Clone, Debug, Default)]
pub struct Destination {
    /// The model's folder. A network keeps its checkpoints beside it.
    pub path: PathBuf,
    /// Whether a model that is there may be replaced.
    pub overwrite: bool,
    /// Whether to continue a network's run even under another schedule, or when its model is finished. The very same
    /// run, if it was interrupted, is continued in any case.
    pub resume: bool,
}

impl Destination {
    /// Checks, before any work, that the model may be written or its run resumed.
    pub fn check(&self) -> Result<(), ModelError> {
        let is_resumable = self.resume && store::is_file(&self.path.join(CHECKPOINT_FILE));
        check_destination(&self.path, self.overwrite || is_resumable)
    }

    /// The folder that holds the checkpoint until the model is saved.
    pub(crate) fn checkpoint_folder(&self) -> PathBuf {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.components().as_path().into());
        path.with_added_extension("checkpoint")
    }
}
