//! The files from which a job with state is taken up: a snapshot, and the events of each shard since.
//!
//! `snapshot-N` is the state before shard `N`, and there is none before shard 0. A file is a version and then frames, each
//! a length, a hash and that many bytes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use xxhash_rust::xxh3::xxh3_64;

use super::folder::numbered;
use super::{Checkpoint, Error, Folder, Output, if_present, sync_folder};

const VERSION: u64 = 1;

/// A snapshot is due after this many files of events at the latest, however small they are.
const MOST_FILES: usize = 256;

const MARK: &str = "job";

/// The two kinds of file.
#[derive(Clone, Copy)]
pub enum StateFile {
    Snapshot,
    Events,
}

impl StateFile {
    fn name(self) -> fn(u64) -> String {
        match self {
            Self::Snapshot => |shard| format!("snapshot-{shard:08}"),
            Self::Events => |shard| format!("events-{shard:08}"),
        }
    }
}

pub struct StateFolder {
    path: PathBuf,
    /// A table that the job replaces apart from its commits, and so must be allowed to.
    replaced: Option<Arc<Folder>>,
    /// The shards that the commit record covers.
    committed: AtomicU64,
}

pub struct FrameWriter(PathBuf, BufWriter<File>);

impl FrameWriter {
    pub fn write(&mut self, frame: &[u8]) -> Result<(), Error> {
        let head = [frame.len() as u64, xxh3_64(frame)].map(u64::to_le_bytes);
        [head.as_flattened(), frame].iter().try_for_each(|bytes| self.1.write_all(bytes)).map_err(Error::io(&self.0))
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.1.flush().and_then(|()| self.1.get_ref().sync_all()).map_err(Error::io(&self.0))
    }
}

impl StateFolder {
    pub fn new(path: PathBuf, replaced: Option<Arc<Folder>>) -> Self {
        Self { path, replaced, committed: AtomicU64::new(0) }
    }

    fn file(&self, kind: StateFile, shard: u64) -> PathBuf {
        self.path.join(kind.name()(shard))
    }

    fn size(&self, kind: StateFile, shard: u64) -> u64 {
        fs::metadata(self.file(kind, shard)).map_or(0, |metadata| metadata.len())
    }

    /// The shards whose events lead from the latest snapshot to the state after `shards`.
    pub fn to_replay(&self, shards: u64) -> Range<u64> {
        let snapshots = numbered(&self.path, StateFile::Snapshot.name()).unwrap_or_default();
        snapshots.range(..=shards).next_back().copied().unwrap_or(0)..shards
    }

    /// The bytes of that snapshot and of those events.
    fn sizes(&self, shards: u64) -> (u64, u64) {
        let replayed = self.to_replay(shards);
        (
            self.size(StateFile::Snapshot, replayed.start),
            replayed.map(|shard| self.size(StateFile::Events, shard)).sum(),
        )
    }

    /// Snapshots then cost about as much as the events do, and a restart about as much as the state.
    pub fn is_snapshot_due(&self, shards: u64) -> bool {
        let (snapshot, events) = self.sizes(shards);
        2 * events >= snapshot || self.to_replay(shards).count() >= MOST_FILES
    }

    pub fn create(&self, kind: StateFile, shard: u64) -> Result<FrameWriter, Error> {
        let path = self.file(kind, shard);
        let mut file = BufWriter::with_capacity(1 << 16, File::create(&path).map_err(Error::io(&path))?);
        file.write_all(&VERSION.to_le_bytes()).map_err(Error::io(&path))?;
        Ok(FrameWriter(path, file))
    }

    /// Calls `take` with each frame. It answers `None` if it cannot make sense of one.
    pub fn read(&self, kind: StateFile, shard: u64, mut take: impl FnMut(&[u8]) -> Option<()>) -> Result<(), Error> {
        let path = self.file(kind, shard);
        let bytes = fs::read(&path).map_err(|_| Error::Resume(path.clone(), "it cannot be read"))?;
        let mut rest = bytes.as_slice();
        let number = |rest: &mut &[u8]| Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?));
        if number(&mut rest).is_some_and(|version| version > VERSION) {
            return Err(Error::Resume(path, "a newer entrotree wrote it"));
        }
        while !rest.is_empty() {
            let mut next = || {
                let (length, hash) = (number(&mut rest)?, number(&mut rest)?);
                take(rest.split_off(..length as usize).filter(|frame| xxh3_64(frame) == hash)?)
            };
            next().ok_or_else(|| Error::Resume(path.clone(), "it is damaged"))?;
        }
        Ok(())
    }

    fn remove(&self, kind: StateFile, is_unused: impl Fn(u64) -> bool) -> io::Result<()> {
        let mut unused = numbered(&self.path, kind.name())?.into_iter().filter(|&shard| is_unused(shard));
        unused.try_for_each(|shard| fs::remove_file(self.file(kind, shard)))
    }
}

impl Output for StateFolder {
    fn path(&self) -> &Path {
        &self.path
    }

    fn home(&self) -> &Path {
        &self.path
    }

    fn check(&self, job: &str, overwrite: bool) -> Result<bool, Error> {
        self.replaced.iter().try_for_each(|table| table.check(job, overwrite).map(drop)).map(|()| false)
    }

    fn begin(&self, job: &str) -> Result<(), Error> {
        fs::create_dir_all(&self.path).map_err(Error::io(&self.path))?;
        self.rewind(0, 0)?;
        let mark = |mut file: File| file.write_all(job.as_bytes()).and_then(|()| file.sync_all());
        File::create(self.path.join(MARK)).and_then(mark).map_err(Error::io(&self.path))
    }

    fn seal(&self, shards: u64) -> Result<u64, Error> {
        // The record still names the last commit, so what that needs stays until the next.
        let oldest = self.to_replay(self.committed.swap(shards, SeqCst)).start;
        let tidy = |kind| self.remove(kind, |shard| shard < oldest);
        let sealed =
            tidy(StateFile::Snapshot).and_then(|()| tidy(StateFile::Events)).and_then(|()| sync_folder(&self.path));
        let (snapshot, events) = self.sizes(shards);
        sealed.map(|()| snapshot + events).map_err(Error::io(&self.path))
    }

    fn holds(&self, job: &str, checkpoint: &Checkpoint, extent: u64, _: bool) -> bool {
        let (snapshot, events) = self.sizes(checkpoint.shards);
        fs::read(self.path.join(MARK)).is_ok_and(|mark| mark == job.as_bytes()) && snapshot + events == extent
    }

    fn rewind(&self, shards: u64, _: u64) -> Result<(), Error> {
        self.committed.store(shards, SeqCst);
        let removed = self.remove(StateFile::Snapshot, |shard| shard > shards);
        removed.and_then(|()| self.remove(StateFile::Events, |shard| shard >= shards)).map_err(Error::io(&self.path))
    }

    fn clear(&self) -> Result<(), Error> {
        Ok(())
    }

    fn publish(&self, _: u64, _: bool) -> Result<(), Error> {
        Ok(())
    }

    fn finish(&self) -> Result<(), Error> {
        if_present(fs::remove_file(self.path.join(MARK))).map_err(Error::io(&self.path))?;
        if self.path.exists() {
            self.rewind(0, 0)?;
            // This fails if anything else has been put there.
            let _ = fs::remove_dir(&self.path);
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        !self.path.join(MARK).exists()
    }

    fn discard(&self) {
        let _ = self.finish();
    }
}
