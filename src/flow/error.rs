//! Why a flow failed.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::ClusterError;
use crate::model::ModelError;
use crate::{sink, source};

/// Why a flow failed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Source(#[from] source::Error),
    #[error(transparent)]
    Sink(#[from] sink::Error),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Tree(#[from] crate::tree::TreeError),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error("cannot make the graphs into an Arrow batch")]
    Arrow(#[from] arrow_schema::ArrowError),
    #[error("interrupted before the end of the input: run the same command again to finish")]
    Interrupted,
    /// The plan asks for things that do not go together.
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("internal error, please report it: {0}")]
    Panic(String),
}

/// An error with its causes, as one line.
pub(crate) fn in_words(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Turns a panic in `work` into an error.
pub(super) fn catch<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Panic(message.unwrap_or("a worker panicked").to_owned()))
    })
}
