//! A single file that a command writes.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Error;
use crate::store::{self, Draft, Facts, Store};

/// Nothing of it is left if it is dropped unfinished.
pub struct WholeFile {
    path: PathBuf,
    draft: Draft,
    overwrite: bool,
}

fn check_vacant(path: &Path, overwrite: bool) -> Result<(), Error> {
    match store::if_present(Facts::of(path)).map_err(Error::io(path))? {
        Some(found) if !found.is_file() => Err(Error::refused(path, "it is not a plain file")),
        Some(_) if !overwrite => Err(Error::Exists(path.into())),
        _ => Ok(()),
    }
}

impl WholeFile {
    /// Fails if `path` exists, unless it is a plain file and `overwrite` is set.
    pub fn create(path: &Path, overwrite: bool) -> Result<Self, Error> {
        check_vacant(path, overwrite)?;
        Ok(Self { path: path.into(), draft: Draft::create(path).map_err(Error::io(path))?, overwrite })
    }

    /// Calls `write`, and names the file in its error.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        write(&mut self.draft).map_err(Error::io(&self.path))
    }

    /// Writes nothing after all, and removes the file that this was to replace.
    pub(super) fn remove(self) -> Result<(), Error> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        Store::new(self.path.with_file_name("")).remove(&name).map(drop).map_err(Error::io(&self.path))
    }

    /// Gives the file its name.
    pub fn finish(self) -> Result<(), Error> {
        // Another run may have written it meanwhile.
        check_vacant(&self.path, self.overwrite)?;
        let may_replace = || check_vacant(&self.path, self.overwrite).map_err(io::Error::other);
        self.draft.finish(Some(&may_replace)).map_err(Error::io(&self.path))
    }
}
