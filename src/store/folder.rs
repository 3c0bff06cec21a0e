//! Reading, listing, atomic writes and locks in one folder.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::paths::sync_folder;
use super::{Draft, Lock, if_present};

/// A folder of named files. It need not exist until something is written.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    /// `None` if there is no such file.
    pub fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        if_present(fs::read(self.path(name)))
    }

    /// `None` if there is no such file.
    pub fn size(&self, name: &str) -> io::Result<Option<u64>> {
        Ok(if_present(fs::metadata(self.path(name)))?.map(|found| found.len()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// The names in the folder, in order.
    pub fn list(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in if_present(fs::read_dir(&self.folder))?.into_iter().flatten() {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.sort_unstable();
        Ok(names)
    }

    /// Writes or replaces a file. Whenever this stops, the old file or the new one is there, whole.
    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut draft = Draft::create(&self.path(name))?;
        draft.write_all(bytes)?;
        draft.replace()
    }

    /// Says whether the file was there.
    pub fn remove(&self, name: &str) -> io::Result<bool> {
        Ok(if_present(fs::remove_file(self.path(name)))?.is_some())
    }

    /// Moves a file to `other` in one step, in place of any of its name there. Says whether the file was here.
    pub fn move_to(&self, name: &str, other: &Self) -> io::Result<bool> {
        Ok(if_present(fs::rename(self.path(name), other.path(name)))?.is_some())
    }

    /// Makes the list of names safe from a power cut.
    pub fn sync(&self) -> io::Result<()> {
        sync_folder(&self.folder)
    }

    /// Keeps other processes from writing here. `None` if one of them has the lock.
    pub fn lock(&self) -> io::Result<Option<Lock>> {
        Lock::take(&self.folder)
    }
}
