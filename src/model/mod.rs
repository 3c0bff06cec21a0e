//! Trained classifiers: a [`Model`] is loaded from its folder, and a [`Predictor`] runs it.
//!
//! Everything that predicts goes through a predictor, so training, evaluation and streams cannot disagree.

mod classifier;
pub(crate) mod ensemble;
mod error;
mod explain;
mod folder;
mod manifest;
pub(crate) mod network;
mod prediction;
mod predictor;
mod shares;
mod trained;
pub(crate) mod wl_et;

pub(crate) use classifier::{Classifier, Files, Scorer};
pub(crate) use ensemble::EnsembleKind;
pub use error::{Cause, ModelError, Unfit};
pub(crate) use explain::{Attribution, Explanation, Measure, Question};
pub(crate) use folder::{check_destination, claim, is_model, verify};
pub(crate) use manifest::describe;
pub use manifest::{Manifest, Needs, Settings, Training, Validation};
pub use prediction::Prediction;
pub(crate) use prediction::predicted_class;
pub use predictor::{Input, Predictor};
pub use trained::Model;

pub use crate::onnx::{DeviceChoice, RuntimeError, RuntimeOptions};
