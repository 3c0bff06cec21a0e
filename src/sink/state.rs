//! The files from which a job with state is taken up: a snapshot, and the events of each shard since.
//!
//! `snapshot-N` is the state before shard `N`, and there is none before shard 0.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::error::REMOVED;
use super::output::{Commit, Extent, Output, numbered, remove_numbered};
use super::{Error, Folder, frames};
use crate::store::Store;
use crate::table::staging;

/// A snapshot is due after this many files of events at the latest, however small they are.
const MOST_FILES: usize = 256;

/// Holds the mark of the job that is unfinished.
const MARK: &str = "job";

/// The two kinds of file.
#[derive(Clone, Copy)]
pub enum StateFile {
    Snapshot,
    Events,
}

impl StateFile {
    pub(super) fn name(self) -> fn(u64) -> String {
        match self {
            Self::Snapshot => |shard| format!("snapshot-{shard:08}"),
            Self::Events => |shard| format!("events-{shard:08}"),
        }
    }
}

pub struct StateFolder {
    store: Store,
    /// A table that the job replaces apart from its commits, and so must be allowed to.
    replaced: Option<Arc<Folder>>,
    /// The shards that the commit record covers.
    committed: AtomicU64,
}

/// The bytes that a restart reads.
struct Sizes {
    snapshot: u64,
    events: u64,
}

impl StateFolder {
    pub fn new(path: PathBuf, replaced: Option<Arc<Folder>>) -> Self {
        Self { store: Store::new(path), replaced, committed: AtomicU64::new(0) }
    }

    fn try_io<T>(&self, work: impl FnOnce() -> io::Result<T>) -> Result<T, Error> {
        work().map_err(Error::io(self.store.folder()))
    }

    fn file(&self, kind: StateFile, shard: u64) -> PathBuf {
        self.store.path(kind.name()(shard))
    }

    fn mark(&self) -> Option<String> {
        Some(String::from_utf8_lossy(&self.store.read(MARK).ok()??).into_owned())
    }

    /// The shards whose events lead from the latest snapshot to the state after `shards`.
    pub fn to_replay(&self, shards: u64) -> Range<u64> {
        let snapshots = numbered(&self.store, StateFile::Snapshot.name()).unwrap_or_default();
        snapshots.range(..=shards).next_back().copied().unwrap_or(0)..shards
    }

    fn sizes(&self, shards: u64) -> Sizes {
        let sizes = self.store.sizes(|_| true).unwrap_or_default();
        let size = |kind: StateFile, shard| sizes.get(&kind.name()(shard)).copied().unwrap_or(0);
        let replayed = self.to_replay(shards);
        Sizes {
            snapshot: size(StateFile::Snapshot, replayed.start),
            events: replayed.map(|shard| size(StateFile::Events, shard)).sum(),
        }
    }

    fn extent(&self, shards: u64) -> Extent {
        let Sizes { snapshot, events } = self.sizes(shards);
        Extent::Size(snapshot + events)
    }

    /// Snapshots then cost about as much as the events do, and a restart about as much as the state.
    pub fn is_snapshot_due(&self, shards: u64) -> bool {
        let Sizes { snapshot, events } = self.sizes(shards);
        2 * events >= snapshot || self.to_replay(shards).count() >= MOST_FILES
    }

    pub fn create(&self, kind: StateFile, shard: u64) -> Result<frames::Writer, Error> {
        frames::Writer::create(self.file(kind, shard))
    }

    pub fn open(&self, kind: StateFile, shard: u64) -> Result<frames::Reader, Error> {
        frames::Reader::open(&self.file(kind, shard))
    }

    fn remove(&self, kind: StateFile, is_unused: impl Fn(u64) -> bool) -> Result<(), Error> {
        self.try_io(|| remove_numbered(&self.store, kind.name(), is_unused).map(drop))
    }

    fn remove_after(&self, shards: u64) -> Result<(), Error> {
        self.committed.store(shards, SeqCst);
        self.remove(StateFile::Snapshot, |shard| shard > shards)?;
        self.remove(StateFile::Events, |shard| shard >= shards)
    }
}

impl Output for StateFolder {
    fn path(&self) -> &Path {
        self.store.folder()
    }

    fn home(&self) -> &Path {
        self.store.folder()
    }

    fn check(&self, job: &str, overwrite: bool) -> Result<bool, Error> {
        let has_events = !self.try_io(|| numbered(&self.store, StateFile::Events.name()))?.is_empty();
        if !has_events && self.mark().is_some_and(|mark| !mark.is_empty() && !staging::is_mark(&mark)) {
            return Err(Error::Foreign(self.store.path(MARK)));
        }
        self.replaced.iter().try_for_each(|table| table.check(job, overwrite).map(drop))?;
        Ok(false)
    }

    fn begin(&self, job: &str) -> Result<(), Error> {
        self.remove_after(0)?;
        self.try_io(|| self.store.write(MARK, job.as_bytes()))
    }

    fn seal(&self, commit: Commit) -> Result<Extent, Error> {
        // The record still names the last commit, so what that needs stays until the next.
        let oldest = self.to_replay(self.committed.swap(commit.shards, SeqCst)).start;
        self.remove(StateFile::Snapshot, |shard| shard < oldest)?;
        self.remove(StateFile::Events, |shard| shard < oldest)?;
        self.try_io(|| self.store.sync())?;
        if self.mark().is_none_or(|mark| mark != commit.job) {
            self.try_io(|| self.store.write(MARK, commit.job.as_bytes()))?;
        }
        Ok(self.extent(commit.shards))
    }

    fn examine(&self, commit: Commit, extent: &Extent) -> Result<(), Error> {
        // Nothing is replayed once the input has ended.
        if commit.has_ended {
            return Ok(());
        }
        let is_another_jobs = self.mark().is_some_and(|mark| staging::is_mark(&mark) && mark != commit.job);
        if is_another_jobs || self.extent(commit.shards) != *extent {
            return Err(Error::Resume(self.path().into(), REMOVED));
        }
        let mut replayed = self.to_replay(commit.shards);
        if replayed.start > 0 {
            frames::check(&self.file(StateFile::Snapshot, replayed.start))?;
        }
        replayed.try_for_each(|shard| frames::check(&self.file(StateFile::Events, shard)))
    }

    fn rewind(&self, commit: Commit, _: &Extent) -> Result<(), Error> {
        self.remove_after(commit.shards)
    }

    fn clear(&self, _: Commit) -> Result<(), Error> {
        Ok(())
    }

    fn publish(&self, _: Commit) -> Result<(), Error> {
        Ok(())
    }

    fn finish(&self) -> Result<(), Error> {
        self.try_io(|| self.store.remove(MARK))?;
        self.remove_after(0)?;
        self.store.remove_if_empty();
        Ok(())
    }

    fn is_finished(&self) -> bool {
        !self.store.has(MARK)
    }
}
