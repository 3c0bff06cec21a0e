//! One file of rows.
//!
//! Each shard's rows wait in a hidden folder beside the file until they are committed. A job with an end then joins them
//! into the file. A live job appends them to whichever file has the name at that moment, so the file may be rotated, moved
//! or removed at any time, and nothing that a reader has seen is ever taken back.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::error::REMOVED;
use super::output::{self, Commit, Extent, Outlet, Output, beside, numbered, remove_numbered, seal_numbered};
use super::{Error, frames};
use crate::store::checksum::{self, Finding};
use crate::store::{self, Draft, Facts, Lock, Store, if_present};
use crate::sync::lock;
use crate::table::staging;

/// Holds the mark of the job that is unfinished.
const MARK: &str = "job";

pub(super) const APPENDING: &str = "appending.json";

/// In version 1, the file before it was first published.
const PARTIAL: &str = "partial";

pub(super) fn rows_name(shard: u64) -> String {
    format!("rows-{shard:08}")
}

#[derive(Serialize, Deserialize)]
struct Mark {
    job: String,
}

/// Where the latest shard has gone or is going, so that a restart adds only what is missing.
#[derive(Serialize, Deserialize)]
struct Appending {
    version: u32,
    shard: u64,
    inode: u64,
    offset: u64,
}

pub struct Appender {
    path: PathBuf,
    home: Store,
    header: Vec<u8>,
    open_shard: Mutex<Option<frames::Writer>>,
    _lock: Option<Lock>,
}

impl Appender {
    /// The file starts with `header`. Only the process that `claims` it may write.
    pub fn new(path: &Path, header: Vec<u8>, claims: bool) -> Result<Self, Error> {
        if Facts::of(path).is_ok_and(|found| !found.is_file()) {
            return Err(Error::refused(path, "it is not a plain file"));
        }
        let home = Store::new(beside(path));
        let lock = claims.then(|| output::lock(home.folder(), path)).transpose()?;
        Ok(Self { path: path.into(), home, header, open_shard: Mutex::default(), _lock: lock })
    }

    /// Whether there is a file at `path` that starts with `header`.
    pub fn has_header(path: &Path, header: &[u8]) -> bool {
        let mut start = vec![0; header.len()];
        store::Reader::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == header
    }

    fn try_io<T>(&self, work: impl FnOnce() -> io::Result<T>) -> Result<T, Error> {
        work().map_err(Error::io(&self.path))
    }

    fn mark(&self) -> Option<String> {
        let bytes = self.home.read(MARK).ok()??;
        let mark = match checksum::check_bytes(&bytes) {
            Finding::Sound => serde_json::from_slice::<Mark>(&bytes).ok()?.job,
            // Version 1 wrote the mark alone.
            Finding::Unchecked => String::from_utf8(bytes).ok()?,
            Finding::Damaged => return None,
        };
        staging::is_mark(&mark).then_some(mark)
    }

    fn write_mark(&self, job: &str) -> Result<(), Error> {
        self.try_io(|| self.home.write(MARK, &checksum::sealed_line(&Mark { job: job.into() })))
    }

    fn appending(&self) -> Option<Appending> {
        let bytes = self.home.read(APPENDING).ok()??;
        serde_json::from_slice(&bytes).ok().filter(|_| checksum::check_bytes(&bytes) != Finding::Damaged)
    }

    fn staged(&self, shards: u64) -> Result<Vec<u64>, Error> {
        self.try_io(|| Ok(numbered(&self.home, rows_name)?.range(..shards).copied().collect()))
    }

    fn copy_rows(&self, shard: u64, to: &mut impl Write) -> Result<(), Error> {
        let mut rows = frames::Reader::open(&self.home.path(rows_name(shard)))?;
        while let Some(frame) = rows.next_frame()? {
            self.try_io(|| to.write_all(frame))?;
        }
        Ok(())
    }

    /// The bytes that `shard` adds to a file of `offset` bytes.
    fn copy_at(&self, offset: u64, shard: u64, to: &mut impl Write) -> Result<(), Error> {
        if offset == 0 {
            self.try_io(|| to.write_all(&self.header))?;
        }
        self.copy_rows(shard, to)
    }

    fn join(&self, shards: u64) -> Result<(), Error> {
        let mut file = self.try_io(|| Draft::create(&self.path))?;
        self.try_io(|| file.write_all(&self.header))?;
        self.staged(shards)?.into_iter().try_for_each(|shard| self.copy_rows(shard, &mut file))?;
        self.try_io(|| file.replace())
    }

    fn append(&self, shard: u64) -> Result<(), Error> {
        let mut file = self.try_io(|| File::options().append(true).create(true).open(&self.path))?;
        let found = self.try_io(|| file.metadata())?;
        if found.len() > 0 && !Self::has_header(&self.path, &self.header) {
            return Err(Error::refused(&self.path, "it holds other columns: move it away, and the job goes on"));
        }
        let appending = Appending { version: 1, shard, inode: found.ino(), offset: found.len() };
        self.try_io(|| self.home.write(APPENDING, &checksum::sealed_line(&appending)))?;
        self.copy_at(found.len(), shard, &mut file)?;
        self.try_io(|| file.sync_all().and_then(|()| Store::new(store::parent(&self.path)).sync()))
    }

    /// Finishes an append that a crash has cut short, in the file that it went to. Says whether that was still here.
    fn complete(&self, begun: &Appending) -> Result<bool, Error> {
        // The file may have been rotated since.
        let folder = Store::new(store::parent(&self.path));
        let paths = self.try_io(|| folder.list())?.into_iter().map(|name| folder.path(name));
        let is_same =
            |found: fs::Metadata| found.is_file() && found.ino() == begun.inode && found.len() >= begun.offset;
        let Some(path) = paths.into_iter().find(|path| fs::metadata(path).is_ok_and(is_same)) else { return Ok(false) };
        let mut rows = Vec::new();
        self.copy_at(begun.offset, begun.shard, &mut rows)?;
        self.try_io(|| {
            let mut file = File::options().read(true).append(true).open(path)?;
            let mut written = Vec::new();
            file.seek(SeekFrom::Start(begun.offset))?;
            (&file).take(rows.len() as u64).read_to_end(&mut written)?;
            let Some(missing) = rows.strip_prefix(written.as_slice()) else { return Ok(false) };
            file.write_all(missing)?;
            file.sync_all().map(|()| true)
        })
    }

    /// Version 1 wrote straight to one file, which it published by a rename.
    fn version_1_file(&self, commit: Commit) -> PathBuf {
        if self.home.has(PARTIAL) || !commit.is_shown { self.home.path(PARTIAL) } else { self.path.clone() }
    }

    /// Cuts such a file back to its committed `length`, or stages that much of it as the last shard.
    fn upgrade(&self, commit: Commit, length: u64) -> Result<(), Error> {
        let path = self.version_1_file(commit);
        if commit.is_live && path == self.path {
            return self.try_io(|| File::options().write(true).open(path)?.set_len(length));
        }
        let mut file = self.try_io(|| File::open(path))?.take(length);
        self.try_io(|| file.read_exact(&mut vec![0; self.header.len()]))?;
        let mut rows = frames::Writer::create(self.home.path(rows_name(commit.shards - 1)))?;
        let mut block = vec![0; 1 << 20];
        while let read @ 1.. = self.try_io(|| file.read(&mut block))? {
            rows.write(&block[..read])?;
        }
        rows.finish()
    }
}

impl Outlet for Appender {
    fn write(&self, shard: u64, bytes: &[u8]) -> Result<(), Error> {
        let mut open = lock(&self.open_shard);
        let rows = match &mut *open {
            Some(rows) => rows,
            None => open.insert(frames::Writer::create(self.home.path(rows_name(shard)))?),
        };
        rows.write(bytes)
    }

    fn end_shard(&self) -> Result<(), Error> {
        lock(&self.open_shard).take().map_or(Ok(()), frames::Writer::finish)
    }
}

impl Output for Appender {
    fn path(&self) -> &Path {
        &self.path
    }

    fn home(&self) -> &Path {
        self.home.folder()
    }

    fn check(&self, _: &str, overwrite: bool) -> Result<bool, Error> {
        match store::exists(&self.path) {
            true if !overwrite => Err(Error::Exists(self.path.clone())),
            exists => Ok(exists),
        }
    }

    fn stream(&self) -> Option<String> {
        (self.home.has(APPENDING) && store::exists(&self.path)).then(|| self.mark().unwrap_or_default())
    }

    fn begin(&self, job: &str) -> Result<(), Error> {
        *lock(&self.open_shard) = None;
        self.finish()?;
        self.write_mark(job)
    }

    fn seal(&self, commit: Commit) -> Result<Extent, Error> {
        let extent = self.try_io(|| seal_numbered(&self.home, rows_name, commit.shards))?;
        if self.mark().is_none() {
            self.write_mark(commit.job)?;
        }
        Ok(extent)
    }

    fn examine(&self, commit: Commit, extent: &Extent) -> Result<(), Error> {
        let lost = || Error::Resume(self.path.clone(), REMOVED);
        if self.mark().is_some_and(|mark| mark != commit.job) {
            return Err(lost());
        }
        let staged = match extent {
            Extent::Staged(staged) => staged,
            Extent::Size(length) => {
                let is_whole = fs::metadata(self.version_1_file(commit)).is_ok_and(|found| found.len() >= *length);
                return is_whole.then_some(()).ok_or_else(lost);
            }
        };
        for one in staged {
            let name = rows_name(one.shard);
            match self.try_io(|| self.home.size(&name))? {
                Some(bytes) if bytes == one.bytes => frames::check(&self.home.path(name))?,
                None if commit.is_shown && self.appending().is_some_and(|latest| latest.shard >= one.shard) => {}
                _ => return Err(lost()),
            }
        }
        Ok(())
    }

    fn rewind(&self, commit: Commit, extent: &Extent) -> Result<(), Error> {
        self.try_io(|| remove_numbered(&self.home, rows_name, |shard| shard >= commit.shards))?;
        if let Extent::Size(length) = extent { self.upgrade(commit, *length) } else { Ok(()) }
    }

    /// A job with an end replaces the old file in one step, when it publishes.
    fn clear(&self, commit: Commit) -> Result<(), Error> {
        if commit.is_live { self.try_io(|| if_present(fs::remove_file(&self.path)).map(drop)) } else { Ok(()) }
    }

    fn publish(&self, commit: Commit) -> Result<(), Error> {
        if !commit.is_live {
            return if self.is_finished() { Ok(()) } else { self.join(commit.shards) };
        }
        for shard in self.staged(commit.shards)? {
            let begun = self.appending().filter(|begun| begun.shard == shard);
            if !begun.map_or(Ok(false), |begun| self.complete(&begun))? {
                self.append(shard)?;
            }
            self.try_io(|| self.home.remove(&rows_name(shard)))?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<(), Error> {
        self.try_io(|| {
            [APPENDING, MARK, PARTIAL].into_iter().try_for_each(|name| self.home.remove(name).map(drop))?;
            remove_numbered(&self.home, rows_name, |_| true).map(drop)
        })
    }

    fn is_finished(&self) -> bool {
        store::exists(&self.path) && !self.home.has(MARK)
    }
}
