//! A file that appears whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Error;

/// Written under a hidden name, which is removed if this is dropped unfinished.
pub struct WholeFile {
    path: PathBuf,
    partial: BufWriter<NamedTempFile>,
}

impl WholeFile {
    /// Fails if `path` exists, unless it is a plain file and `overwrite` is set.
    pub fn create(path: &Path, overwrite: bool) -> Result<Self, Error> {
        match fs::metadata(path) {
            Ok(found) if !found.is_file() => {
                return Err(Error::Io(path.into(), io::Error::other("it is not a plain file")));
            }
            Ok(_) if !overwrite => return Err(Error::Exists(path.into())),
            _ => {}
        }
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        fs::create_dir_all(&folder).map_err(Error::io(path))?;
        let mut builder = tempfile::Builder::new();
        let partial = builder.prefix(".entrotree-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
        Ok(Self { path: path.into(), partial: BufWriter::with_capacity(64 << 10, partial.map_err(Error::io(path))?) })
    }

    /// Calls `write`, and names the file in its error.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        write(&mut self.partial).map_err(Error::io(&self.path))
    }

    /// Writes nothing after all, and removes the file that this was to replace.
    pub(super) fn remove(self) -> Result<(), Error> {
        if self.path.exists() { fs::remove_file(&self.path).map_err(Error::io(&self.path)) } else { Ok(()) }
    }

    /// Gives the file its name.
    pub fn finish(self) -> Result<(), Error> {
        let partial = self.partial.into_inner().map_err(Error::io(&self.path))?;
        partial.persist(&self.path).map(drop).map_err(Error::io(&self.path))
    }
}
