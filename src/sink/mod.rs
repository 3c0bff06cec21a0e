//! Writers, and the commit of finished shards.

mod file;
mod folder;
mod shard;
pub(crate) mod text;

use std::io;
use std::path::{Path, PathBuf};

pub use file::WholeFile;
pub use folder::{Destination, Folder};
pub use shard::ShardWriter;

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
    #[error("{} was not written by entrotree, and would be taken for part of the table: choose another folder", .0.display())]
    Foreign(PathBuf),
    #[error("another run is writing to {}", .0.display())]
    Busy(PathBuf),
    #[error(transparent)]
    Table(#[from] ManifestError),
}

impl Error {
    pub(crate) fn io<E: Into<io::Error>>(path: &Path) -> impl Fn(E) -> Self {
        move |error| Self::Io(path.to_owned(), error.into())
    }
}
