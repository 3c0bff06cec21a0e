//! Small matters of the file system.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// `None` in place of the error that a file is missing.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// The folder that holds `path`, which may be a bare name.
pub fn parent(path: &Path) -> PathBuf {
    Path::new(".").join(path.parent().unwrap_or(path))
}

pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
