//! Training, model selection and evaluation.
//!
//! A kind of model implements [`Learner`], and the harness does the rest.

mod dataset;
mod learner;
pub mod network;

pub use dataset::{Classes, Dataset, Part};
pub use learner::{Learner, Trainer, Trial};

use crate::model::{Cause, ModelError, Unfit};

/// Why training or evaluation cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    #[error("the input has no graphs")]
    NoGraphs,
    #[error("the input's graphs have no classes to learn from")]
    NoClasses,
    #[error("every graph has the class {0:?}, and a classifier needs at least two classes")]
    OneClass(String),
    #[error(
        "the classes look like a regression target ({distinct} different numbers, such as {example}, for {graphs} \
         graphs), and entrotree only classifies; put the values into ranges first"
    )]
    Regression { distinct: usize, graphs: usize, example: String },
    #[error("graph {id:?} cannot be used")]
    Unfit { id: String, source: Unfit },
    #[error(transparent)]
    Model(#[from] ModelError),
    /// An error of one kind of model.
    #[error(transparent)]
    Learner(#[from] Cause),
}
