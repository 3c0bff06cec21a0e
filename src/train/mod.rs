//! Training, model selection and evaluation.
//!
//! A kind of model implements [`Learner`], and a [`Search`] chooses its settings, trains it and evaluates it.

mod class_weight;
mod context;
mod dataset;
mod ensemble;
mod evaluate;
mod learner;
mod metrics;
pub mod network;
mod search;
mod splits;
mod wl_et;

pub use class_weight::ClassWeight;
pub use context::{Baseline, CurvePoint};
pub use dataset::{Classes, Dataset, Part};
pub use ensemble::EnsembleOptions;
pub(crate) use evaluate::Answers;
pub use evaluate::{Curve, FoldReport, Protocol, Report};
pub use learner::{Learner, Trainer, Trial};
pub use search::{Approach, Search};
pub use splits::{Split, SplitError};
pub use wl_et::{SolverKind, WlEtLearner, WlEtOptions};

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
    #[error(
        "the input's graphs have regression targets instead of classes, and entrotree only classifies; put the values into ranges first"
    )]
    Targets,
    #[error("the graphs have {0} different classes, and at most {max} can be learned", max = dataset::MAX_CLASSES)]
    TooManyClasses(usize),
    #[error("a weight is given for the class {class:?}, but the classes are {known:?}")]
    UnknownClass { class: String, known: Vec<String> },
    #[error("graph {id:?} cannot be used")]
    Unfit { id: String, source: Unfit },
    #[error(transparent)]
    Model(#[from] ModelError),
    /// An error of one kind of model.
    #[error(transparent)]
    Learner(#[from] Cause),
}
