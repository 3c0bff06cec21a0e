//! The neural models.

use std::sync::Arc;

use super::{Cause, Classifier, Files, Manifest};

pub(super) fn load(manifest: &Manifest, _files: Files) -> Result<Arc<dyn Classifier>, Cause> {
    Err(format!("this build cannot run {} models", manifest.model).into())
}
