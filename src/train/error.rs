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
    #[error("the input's graphs have no classes or other targets to learn from")]
    NoTargets,
    #[error("several columns could be learned, so choose with `predict`: {}", list(.0))]
    Candidates(Vec<String>),
    #[error("`{option}` names {name:?}, which is not among the columns that are free for it: {}", list(known))]
    NoColumn { option: &'static str, name: String, known: Vec<String> },
    #[error("the column {name:?} {fault}")]
    Column { name: String, fault: ColumnFault },
    #[error("the column {name:?} has {length} values, for {graphs} graphs")]
    ColumnLength { name: String, length: usize, graphs: usize },
    #[error("two columns to learn are named {0:?}")]
    SameName(String),
    #[error("`groups = scaffold` needs molecules, and graph {id:?} is not one")]
    NoScaffold { id: String },
    #[error("this kind of model learns only a single column of classes")]
    Task,
    #[error("a weight is given for the class {class:?}, but the classes are {known:?}")]
    UnknownClass { class: String, known: Vec<String> },
    #[error("the graphs' weights must be finite and not negative, and not all zero")]
    Weights,
    #[error(
        "this model cannot be updated, so train on all the graphs again: only kernel ridge models keep the sums for it"
    )]
    NotUpdatable,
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

/// The most names that a message lists.
const LISTED: usize = 40;

fn list(names: &[String]) -> String {
    let more = (names.len() > LISTED).then(|| format!("and {} more", names.len() - LISTED));
    let shown: Vec<String> = names.iter().take(LISTED).map(|name| format!("{name:?}")).chain(more).collect();
    if shown.is_empty() { "there are none".into() } else { shown.join(", ") }
}

/// Why a column cannot be learned. Each message follows the column's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum ColumnFault {
    #[error("has no value to learn from")]
    Empty,
    #[error("gives every graph the class {0:?}, and a classifier needs more than one class")]
    OneClass(String),
    #[error(
        "has {distinct} different texts that hardly repeat, as names do; if they are classes, pass `task = classify`"
    )]
    Names { distinct: usize },
    #[error("has {found} different classes, and at most {most} can be learned; for numbers pass `task = regress`")]
    TooManyClasses { found: usize, most: usize },
    #[error("has {distinct} different whole numbers; say what they are with `task = classify` or `task = regress`")]
    Unclear { distinct: usize },
    #[error("has the class {0:?}, which the model does not know: train on all the graphs again")]
    NewClass(String),
    /// `row` counts from 0.
    #[error("has {text:?} for graph {}, which is not a number within ±1e18; leave a missing value empty", row + 1)]
    NotANumber { row: usize, text: String },
}

impl ColumnFault {
    /// Whether the column is plainly no target, and so may be passed over by a wildcard.
    pub(super) fn leaves_nothing_to_learn(&self) -> bool {
        matches!(self, Self::Empty | Self::OneClass(_) | Self::Names { .. })
    }
}

/// Why there are no splits.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum SplitError {
    #[error("the class {class:?} has {size} graph(s), too few for {folds} folds; {}", advice(*size))]
    SmallClass { class: String, size: usize, folds: usize },
    #[error("there are {found} {things} with a target, too few for {folds} folds")]
    TooFew { found: usize, things: &'static str, folds: usize },
    #[error("the training graphs are one sample or one group, so none can be held out to choose settings")]
    NothingToHoldOut,
    #[error("`split_column` {0}")]
    Sides(String),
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
