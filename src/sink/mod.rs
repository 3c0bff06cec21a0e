//! Writers, and the commit of what they have written.

mod appender;
mod encoding;
mod file;
mod folder;
mod journal;
#[cfg(feature = "kafka")]
mod kafka;
mod matrix;
mod merge;
mod printer;
mod shard;
mod state;
pub(crate) mod text;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

pub use appender::Appender;
pub use encoding::Encoding;
pub use file::WholeFile;
pub use folder::Folder;
pub use journal::{Checkpoint, Identity, Journal, Policy};
#[cfg(feature = "kafka")]
pub use kafka::KafkaSink;
pub use matrix::{write_gram, write_svmlight};
pub use printer::Printer;
pub use shard::ShardWriter;
pub use state::{FrameWriter, StateFile, StateFolder};

use crate::table::ManifestError;

/// The commit record's name.
pub const RECORD: &str = "_commit.json";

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
    #[error("{} was not written by entrotree, and would be taken for part of the table: choose another folder", .0.display())]
    Foreign(PathBuf),
    #[error("cannot write to the Kafka topic {0}: {1}")]
    Kafka(String, String),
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

/// A sink that takes all of its batches, in order, on one worker.
pub trait Outlet<T>: Send + Sync {
    fn write(&self, data: T) -> Result<(), Error>;

    /// Returns once all that was written is safe from a crash.
    fn end_shard(&self, _shard: u64) -> Result<(), Error> {
        Ok(())
    }
}

/// Files that a [`Journal`] keeps in step with the input. A crash may interrupt any method, which is then called again.
pub trait Output: Send + Sync {
    fn path(&self) -> &Path;

    /// A folder that is locked for this output, and can hold the commit record.
    fn home(&self) -> &Path;

    /// Fails if `job` would replace something that it may not. Otherwise says whether it replaces anything.
    fn check(&self, job: &str, overwrite: bool) -> Result<bool, Error>;

    /// Drops all that is staged, and marks the output as `job`'s. What is published stays.
    fn begin(&self, job: &str) -> Result<(), Error>;

    /// Makes the first `shards` shards safe from a power cut. Returns a number by which to find their end again.
    fn seal(&self, shards: u64) -> Result<u64, Error>;

    /// Whether `job`'s shards up to `checkpoint` are here. With `is_shown`, some may have been published.
    fn holds(&self, job: &str, checkpoint: &Checkpoint, extent: u64, is_shown: bool) -> bool;

    /// Drops all that was staged after the first `shards` shards, and gets ready for more.
    fn rewind(&self, shards: u64, extent: u64) -> Result<(), Error>;

    /// Removes what an earlier job has published.
    fn clear(&self) -> Result<(), Error>;

    /// Shows the first `shards` shards to readers. In a `live` job, more will follow.
    fn publish(&self, shards: u64, live: bool) -> Result<(), Error>;

    /// Removes what only an unfinished job needs.
    fn finish(&self) -> Result<(), Error>;

    fn is_finished(&self) -> bool;

    /// Removes all that is staged, as far as it can.
    fn discard(&self);
}

/// A folder that no other process may write to while this lives. If it was made for that, and stays empty, it goes again.
pub struct Lock {
    created: Option<PathBuf>,
    _handle: File,
}

impl Lock {
    /// Errors name `output`, which is what the folder is for.
    pub fn take(folder: &Path, output: &Path) -> Result<Self, Error> {
        let created = (!folder.exists()).then(|| folder.to_owned());
        let handle = fs::create_dir_all(folder).and_then(|()| File::open(folder)).map_err(Error::io(output))?;
        // Some network file systems cannot lock a folder, which is no reason to refuse them.
        match handle.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::Busy(output.into())),
            _ => Ok(Self { created, _handle: handle }),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // This fails if anything has been put there.
        let _ = self.created.as_ref().map(fs::remove_dir);
    }
}

/// A hidden folder beside `path`, for what a job keeps about it.
pub fn beside(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.entrotree", path.file_name().unwrap_or_default().display()))
}

/// `None` in place of the error that a file is missing.
fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    result.map(Some).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

/// Makes the folder's list of names safe from a power cut.
fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
