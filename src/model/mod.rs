//! Trained models: a [`Model`] is loaded from its folder, and a [`Predictor`] runs it.
//!
//! Everything that predicts goes through a predictor, so training, evaluation and streams cannot disagree.

mod calibration;
mod classifier;
pub(crate) mod ensemble;
mod error;
mod explain;
mod folder;
mod library;
mod manifest;
mod metric;
pub(crate) mod network;
mod prediction;
mod predictor;
pub(crate) mod ridge;
mod shares;
mod task;
mod trained;
pub(crate) mod wl_et;

pub use calibration::{Calibration, Scaling};
pub(crate) use classifier::{Classifier, Files, Scorer};
pub(crate) use ensemble::EnsembleKind;
pub use error::{Cause, ModelError, Unfit};
pub(crate) use explain::{Attribution, Explanation, Measure, Question};
pub(crate) use folder::{check_destination, claim, is_model, verify};
pub use library::{Library, Neighbour};
pub(crate) use manifest::describe;
pub use manifest::{Manifest, Needs, Settings, Training, Validation};
pub use metric::Metric;
pub(crate) use metric::significant;
pub use prediction::{Answer, Prediction};
pub(crate) use prediction::{ByName, predicted_class};
pub use predictor::{Input, Predictor};
pub(crate) use task::CLASS;
pub use task::{Column, Target, TargetKind, Task};
pub(crate) use trained::EMBEDDING;
pub use trained::Model;

pub use crate::onnx::{DeviceChoice, RuntimeError, RuntimeOptions};
