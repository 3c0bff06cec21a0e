//! A lock between processes, on a folder.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::bucket::{Lease, Object};
use super::if_present;

/// No other process gets the folder's lock while this lives. A folder that was made for it, and stays empty, goes again.
pub enum Lock {
    Disk { _held: DiskLock },
    Bucket { _held: Lease },
}

/// The lock's name in a bucket's folder.
const LEASE: &str = "_lock";

impl Lock {
    pub(super) fn take(folder: &Path) -> io::Result<Option<Self>> {
        Ok(match Object::at(&folder.join(LEASE))? {
            Some(object) => Lease::take(object)?.map(|_held| Self::Bucket { _held }),
            None => DiskLock::take(folder)?.map(|_held| Self::Disk { _held }),
        })
    }
}

pub struct DiskLock {
    created: Option<PathBuf>,
    _handle: File,
}

impl DiskLock {
    fn take(folder: &Path) -> io::Result<Option<Self>> {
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

impl Drop for DiskLock {
    fn drop(&mut self) {
        // This fails if anything has been put there.
        let _ = self.created.as_ref().map(fs::remove_dir);
    }
}
