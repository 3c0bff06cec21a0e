//! What the flow and the journal ask of a sink.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Error;
use crate::store::{Lock, Store, side_by_side};

/// A sink that takes all of its bytes, in order, on one worker.
pub trait Outlet: Send + Sync {
    fn write(&self, shard: u64, bytes: &[u8]) -> Result<(), Error>;

    /// Returns once all that was written is safe from a crash.
    fn end_shard(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// Where a job stands.
#[derive(Clone, Copy)]
pub struct Commit<'a> {
    /// What the job marks its outputs with.
    pub job: &'a str,
    /// The number of shards that are committed.
    pub shards: u64,
    /// Whether each commit is published at once.
    pub is_live: bool,
    pub has_ended: bool,
    /// Whether publishing may have begun.
    pub is_shown: bool,
}

/// What an output had when it was sealed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Extent {
    /// The shards that wait to be published.
    Staged(Vec<Staged>),
    /// The bytes of a state. In a record of version 1, also a file's bytes or a table's staged shards.
    Size(u64),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Staged {
    pub shard: u64,
    pub bytes: u64,
}

/// Files that a journal keeps in step with the input. A crash may interrupt any method, which is then called again.
pub trait Output: Send + Sync {
    fn path(&self) -> &Path;

    /// A folder that is locked for this output, and can hold the commit record.
    fn home(&self) -> &Path;

    /// Fails if `job` would replace something that it may not. Otherwise says whether it replaces anything.
    fn check(&self, job: &str, overwrite: bool) -> Result<bool, Error>;

    /// The unfinished job whose stream has published rows here.
    fn stream(&self) -> Option<String> {
        None
    }

    /// Drops all that is staged, and marks the output as `job`'s. What is published stays.
    fn begin(&self, job: &str) -> Result<(), Error>;

    /// Makes the committed shards safe from a power cut.
    fn seal(&self, commit: Commit) -> Result<Extent, Error>;

    /// Fails unless what was sealed is still here, and sound.
    fn examine(&self, commit: Commit, extent: &Extent) -> Result<(), Error>;

    /// Drops all that was staged after the commit, and gets ready for more.
    fn rewind(&self, commit: Commit, extent: &Extent) -> Result<(), Error>;

    /// Removes what an earlier job has published.
    fn clear(&self, commit: Commit) -> Result<(), Error>;

    /// Shows the committed shards to readers.
    fn publish(&self, commit: Commit) -> Result<(), Error>;

    /// Removes what only an unfinished job needs.
    fn finish(&self) -> Result<(), Error>;

    fn is_finished(&self) -> bool;

    /// Whether readers find nothing here, where they should find what has been published.
    fn is_gone(&self) -> bool {
        false
    }
}

/// Locks `folder` against other processes. Errors name `output`, which is what the folder is for.
pub fn lock(folder: &Path, output: &Path) -> Result<Lock, Error> {
    Store::new(folder).lock().map_err(Error::io(output))?.ok_or_else(|| Error::Busy(output.into()))
}

/// A hidden folder beside `path`, for what a job keeps about it.
pub fn beside(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.entrotree", path.file_name().unwrap_or_default().display()))
}

/// The number in `found`, if `name` gives that name for it.
pub(super) fn number_in(found: &str, name: fn(u64) -> String) -> Option<u64> {
    let number = found.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok()?;
    (name(number) == found).then_some(number)
}

/// The numbers of the files that `name` could have named.
pub(super) fn numbered(store: &Store, name: fn(u64) -> String) -> io::Result<BTreeSet<u64>> {
    Ok(store.list()?.iter().filter_map(|found| number_in(found, name)).collect())
}

/// Removes the files whose numbers are `unwanted`. Says whether there were any.
pub(super) fn remove_numbered(
    store: &Store,
    name: fn(u64) -> String,
    is_unwanted: impl Fn(u64) -> bool,
) -> io::Result<bool> {
    let unwanted: Vec<_> = numbered(store, name)?.into_iter().filter(|&number| is_unwanted(number)).collect();
    let removed = side_by_side(store.folder(), &unwanted, |&number| store.remove(&name(number)));
    removed.into_iter().try_fold(false, |any, removed| Ok(any | removed?))
}

/// The size of each file that `name` could have named, by its number.
pub(super) fn numbered_sizes(store: &Store, name: fn(u64) -> String) -> io::Result<BTreeMap<u64, u64>> {
    let sizes = store.sizes(|found| number_in(found, name).is_some())?;
    Ok(sizes.into_iter().filter_map(|(found, size)| Some((number_in(&found, name)?, size))).collect())
}

/// Makes the names of the files before `shards` safe from a power cut, and lists them.
pub(super) fn seal_numbered(store: &Store, name: fn(u64) -> String, shards: u64) -> io::Result<Extent> {
    store.sync()?;
    let sizes = numbered_sizes(store, name)?;
    Ok(Extent::Staged(sizes.range(..shards).map(|(&shard, &bytes)| Staged { shard, bytes }).collect()))
}
