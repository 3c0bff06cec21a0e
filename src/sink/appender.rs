//! One file that grows with the output. A restart cuts it back to its committed length.

use std::collections::VecDeque;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use super::{Checkpoint, Error, Lock, Outlet, Output, beside, if_present, sync_folder};
use crate::sync::lock;

/// The file is written in a hidden folder beside its place, and moves there when it is first published.
pub struct Appender {
    path: PathBuf,
    home: PathBuf,
    header: Vec<u8>,
    state: Mutex<State>,
    _lock: Option<Lock>,
}

#[derive(Default)]
struct State {
    file: Option<File>,
    /// The shards that are closed and not sealed, each with the file's length after it.
    ends: VecDeque<(u64, u64)>,
    sealed: u64,
}

impl Appender {
    /// The file starts with `header`. Only the process that `claims` it may write.
    pub fn new(path: &Path, header: Vec<u8>, claims: bool) -> Result<Self, Error> {
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return Err(Error::Io(path.into(), io::Error::other("it is not a plain file")));
        }
        let home = beside(path);
        let lock = claims.then(|| Lock::take(&home, path)).transpose()?;
        Ok(Self { path: path.into(), home, header, state: Mutex::default(), _lock: lock })
    }

    fn partial(&self) -> PathBuf {
        self.home.join("partial")
    }

    /// Holds the name of the job that is unfinished.
    fn mark(&self) -> PathBuf {
        self.home.join("job")
    }

    /// Where the job's file is now.
    fn current(&self) -> PathBuf {
        Some(self.partial()).filter(|partial| partial.exists()).unwrap_or_else(|| self.path.clone())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn attempt<T>(&self, work: impl FnOnce() -> io::Result<T>) -> Result<T, Error> {
        work().map_err(Error::io(&self.path))
    }
}

impl State {
    fn file(&self) -> &File {
        self.file.as_ref().expect("the journal has opened the file")
    }
}

impl Outlet<Vec<u8>> for Appender {
    fn write(&self, bytes: Vec<u8>) -> Result<(), Error> {
        self.attempt(|| self.state().file().write_all(&bytes))
    }

    fn end_shard(&self, shard: u64) -> Result<(), Error> {
        let mut state = self.state();
        let length = self.attempt(|| state.file().sync_all().and_then(|()| Ok(state.file().metadata()?.len())))?;
        state.ends.push_back((shard, length));
        Ok(())
    }
}

impl Output for Appender {
    fn path(&self) -> &Path {
        &self.path
    }

    fn home(&self) -> &Path {
        &self.home
    }

    fn check(&self, _: &str, overwrite: bool) -> Result<bool, Error> {
        match self.path.exists() {
            true if !overwrite => Err(Error::Exists(self.path.clone())),
            exists => Ok(exists),
        }
    }

    fn begin(&self, job: &str) -> Result<(), Error> {
        self.attempt(|| {
            File::create(self.partial())?;
            let mut mark = File::create(self.mark())?;
            mark.write_all(job.as_bytes()).and_then(|()| mark.sync_all())
        })?;
        self.rewind(0, 0)
    }

    fn seal(&self, shards: u64) -> Result<u64, Error> {
        let mut state = self.state();
        while let Some((_, length)) = state.ends.pop_front_if(|(shard, _)| *shard < shards) {
            state.sealed = length;
        }
        self.attempt(|| sync_folder(&self.home)).map(|()| state.sealed)
    }

    fn holds(&self, job: &str, _: &Checkpoint, extent: u64, is_shown: bool) -> bool {
        let file = if is_shown { self.current() } else { self.partial() };
        let is_whole = fs::metadata(file).is_ok_and(|found| found.len() >= extent);
        is_whole && fs::read(self.mark()).is_ok_and(|mark| mark == job.as_bytes())
    }

    fn rewind(&self, _: u64, extent: u64) -> Result<(), Error> {
        self.attempt(|| {
            let mut file = OpenOptions::new().append(true).open(self.current())?;
            file.set_len(extent)?;
            file.write_all(if extent == 0 { &self.header } else { &[] })?;
            *self.state() = State { file: Some(file), ends: VecDeque::new(), sealed: extent };
            Ok(())
        })
    }

    /// Publishing replaces the old file in one step.
    fn clear(&self) -> Result<(), Error> {
        Ok(())
    }

    fn publish(&self, _: u64, _: bool) -> Result<(), Error> {
        self.attempt(|| match if_present(fs::rename(self.partial(), &self.path))? {
            Some(()) => sync_folder(&self.home.with_file_name(".")),
            None => Ok(()),
        })
    }

    fn finish(&self) -> Result<(), Error> {
        self.attempt(|| if_present(fs::remove_file(self.mark())).map(drop))
    }

    fn is_finished(&self) -> bool {
        self.path.exists() && !self.mark().exists()
    }

    fn discard(&self) {
        let _ = (fs::remove_file(self.partial()), self.finish());
    }
}
