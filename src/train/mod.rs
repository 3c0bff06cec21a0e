//! Training: [`auto`] gives the default model. The other models, and evaluation, belong to the command.

// A kind of model implements `Learner`, and a `Search` chooses its settings, trains it and evaluates it.
mod auto;
mod class_weight;
mod context;
mod dataset;
mod ensemble;
mod evaluate;
mod learner;
mod metrics;
pub(crate) mod network;
mod search;
mod splits;
mod wl_et;

pub(crate) use auto::CACHE_MIB;
pub use auto::auto;
pub(crate) use class_weight::ClassWeight;
pub(crate) use context::{Baseline, CurvePoint};
pub(crate) use dataset::{Classes, Dataset, Part};
pub(crate) use ensemble::EnsembleOptions;
pub(crate) use evaluate::Answers;
pub(crate) use evaluate::{FoldReport, Protocol, Report};
pub(crate) use learner::{Learner, Trainer, Trial};
pub(crate) use search::{Approach, Search};
pub(crate) use splits::Split;
pub(crate) use wl_et::{SolverKind, WlEtLearner, WlEtOptions};

use crate::model::{Cause, ModelError, Unfit};

/// Why training or evaluation cannot go on.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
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
