//! Why output cannot be written.

use std::io;
use std::path::{Path, PathBuf};

use crate::table::ManifestError;

/// Why output cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {}", .0.display())]
    Io(PathBuf, #[source] io::Error),
    #[error("cannot write to standard output")]
    Output(#[source] io::Error),
    #[error("{} already exists: pass --overwrite to replace it", .0.display())]
    Exists(PathBuf),
    #[error("{} already holds finished output: pass --overwrite to replace it", .0.display())]
    Finished(PathBuf),
    #[error("cannot resume {}: {}. Pass --overwrite to start again", .0.display(), .1)]
    Resume(PathBuf, &'static str),
    /// As `Resume`, where starting again would lose rows.
    #[error(
        "cannot resume {}: {}. The source may no longer have what the job has read, so --overwrite does not start it \
         again. To do that, move the job's outputs away",
        .0.display(), .1
    )]
    Irreplaceable(PathBuf, &'static str),
    #[error("{} was not written by entrotree, and would be taken for part of the output: choose another folder", .0.display())]
    Foreign(PathBuf),
    #[error("cannot write to the Kafka topic {0}: {1}")]
    Kafka(String, String),
    #[error("another run is writing to {}", .0.display())]
    Busy(PathBuf),
    #[error(transparent)]
    Table(#[from] ManifestError),
}

pub(super) const DAMAGED: &str = "it is damaged";
pub(super) const NEWER: &str = "a newer entrotree wrote it";
pub(super) const REMOVED: &str = "what was committed to it has been removed or changed";

impl Error {
    pub(crate) fn io<E: Into<io::Error>>(path: &Path) -> impl Fn(E) -> Self {
        move |error| Self::Io(path.to_owned(), error.into())
    }

    /// That `path` cannot be written, for a `cause` in words.
    pub(crate) fn refused(path: &Path, cause: &str) -> Self {
        Self::Io(path.into(), io::Error::other(cause))
    }

    /// The same error, for a job that must not start again.
    pub(crate) fn for_good(self) -> Self {
        match self {
            Self::Resume(path, cause) => Self::Irreplaceable(path, cause),
            other => other,
        }
    }
}
