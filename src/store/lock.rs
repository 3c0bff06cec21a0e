//! A lock between processes, on a folder.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::if_present;

/// No other process gets the folder's lock while this lives. A folder that was made for it, and stays empty, goes again.
#[derive(Debug)]
pub struct Lock {
    created: Option<PathBuf>,
    _handle: File,
}

impl Lock {
    pub(super) fn take(folder: &Path) -> io::Result<Option<Self>> {
        loop {
            let created = (!folder.exists()).then(|| folder.to_owned());
            fs::create_dir_all(folder)?;
            let Some(handle) = if_present(File::open(folder))? else { continue };
            // Some network file systems cannot lock a folder, which is no reason to refuse them.
            if let Err(TryLockError::WouldBlock) = handle.try_lock() {
                return Ok(None);
            }
            // The last holder may have removed the folder between the opening and the locking.
            let locked = handle.metadata()?.ino();
            if if_present(fs::metadata(folder))?.is_some_and(|found| found.ino() == locked) {
                return Ok(Some(Self { created, _handle: handle }));
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // This fails if anything has been put there.
        let _ = self.created.as_ref().map(fs::remove_dir);
    }
}
