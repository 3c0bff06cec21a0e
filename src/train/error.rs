//! Why learning fails. Messages name options as a spec does, in backticks.

use std::io;
use std::path::PathBuf;

use crate::model::{Cause, ModelError, RuntimeError, Unfit};
use crate::options::OptionError;
use crate::{flow, source};

/// Why training or evaluation cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum TrainError {
    #[error(transparent)]
    Option(#[from] OptionError),
    #[error(transparent)]
    Input(#[from] flow::Error),
    #[error("the input has no graphs")]
    NoGraphs,
    #[error("the input changed while it was being read")]
    InputChanged,
    #[error("there are {graphs} graphs, and targets for {targets}")]
    TargetCount { graphs: usize, targets: usize },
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
        "the input's graphs have regression targets instead of classes, and entrotree only classifies; put the values \
         into ranges first"
    )]
    Targets,
    #[error("the graphs have {found} different classes, and at most {most} can be learned")]
    TooManyClasses { found: usize, most: usize },
    #[error("a weight is given for the class {class:?}, but the classes are {known:?}")]
    UnknownClass { class: String, known: Vec<String> },
    #[error("graph {id:?} cannot be used")]
    Unfit { id: String, source: Unfit },
    #[error(transparent)]
    Splits(#[from] SplitError),
    /// The context asked for a stop. `checkpoint` is the folder that keeps the work so far, if any does.
    #[error("interrupted{}", checkpoint.iter().map(|folder| {
        format!("; the checkpoint is in {}, and `resume` continues from it", folder.display())
    }).collect::<String>())]
    Cancelled { checkpoint: Option<PathBuf> },
    #[error("cannot start the worker threads")]
    Threads(#[source] Cause),
    #[error(transparent)]
    Runtime(#[from] RuntimeError),
    #[error(transparent)]
    Model(#[from] ModelError),
    /// An error of one kind of model.
    #[error(transparent)]
    Learner(Cause),
}

impl TrainError {
    pub(super) const CANCELLED: Self = Self::Cancelled { checkpoint: None };
}

impl From<source::Error> for TrainError {
    fn from(error: source::Error) -> Self {
        Self::Input(error.into())
    }
}

/// Why there are no splits.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum SplitError {
    #[error("the class {class:?} has {size} graph(s), too few for {folds} folds; {}", advice(*size))]
    SmallClass { class: String, size: usize, folds: usize },
    #[error("cannot read {}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}: {cause}", path.display())]
    Format { path: PathBuf, cause: String },
    #[error("the splits in {} cannot be used with this data: {cause}", path.display())]
    Unusable { path: PathBuf, cause: String },
}

fn advice(size: usize) -> String {
    if size > 1 { format!("pass `folds = {size}`, or `splits`") } else { "leave it out, or pass `splits`".into() }
}
