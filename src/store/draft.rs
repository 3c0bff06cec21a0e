//! A file that appears whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};

use super::bucket::Object;
use super::paths::{if_present, parent, sync_folder};

/// A file that is being written. It has no name until it is finished, so not even a kill leaves any of it behind.
///
/// Where the file system has no such files, it has a hidden name, which the next draft of the same file takes over.
pub struct Draft {
    path: PathBuf,
    hidden: PathBuf,
    file: BufWriter<File>,
    is_named: bool,
    /// Where it goes, if that is in a bucket.
    object: Option<Object>,
}

impl Draft {
    /// Makes the folder too. Nothing at `path` changes yet.
    pub fn create(path: &Path) -> io::Result<Self> {
        let hidden = path.with_file_name(format!(".{}.partial", path.file_name().unwrap_or_default().display()));
        let object = Object::at(path)?;
        let folder = parent(path);
        if object.is_none() && !folder.is_dir() {
            fs::create_dir_all(&folder)?;
        }
        let nameless = if object.is_some() { Some(tempfile::tempfile()?) } else { open_nameless(&folder) };
        let is_named = nameless.is_none();
        let file = nameless.map_or_else(|| take_over(&hidden), Ok)?;
        Ok(Self { path: path.into(), hidden, file: BufWriter::with_capacity(64 << 10, file), is_named, object })
    }

    /// Gives the file its name, in place of any file that has it.
    pub fn replace(self) -> io::Result<()> {
        self.finish(None)
    }

    /// The same, but in a bucket `may_replace` is asked if the name is taken.
    pub fn finish(mut self, may_replace: Option<&dyn Fn() -> io::Result<()>>) -> io::Result<()> {
        if let Some(object) = &self.object {
            self.file.flush()?;
            return object.upload(self.file.get_ref(), may_replace);
        }
        self.name_hidden()?;
        fs::rename(&self.hidden, &self.path)?;
        self.is_named = false;
        sync_folder(&parent(&self.path))
    }

    /// Syncs the file, and gives it the hidden name.
    fn name_hidden(&mut self) -> io::Result<()> {
        self.file.flush()?;
        self.file.get_ref().sync_all()?;
        if !self.is_named {
            if self.hidden.exists() {
                if_present(fs::remove_file(&self.hidden))?;
            }
            let descriptor = format!("/proc/self/fd/{}", self.file.get_ref().as_raw_fd());
            rustix::fs::linkat(CWD, descriptor, CWD, &self.hidden, AtFlags::SYMLINK_FOLLOW)?;
            self.is_named = true;
        }
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn open_nameless(folder: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags};
    // It can be given a name only through this folder.
    Path::new("/proc/self/fd").exists().then_some(())?;
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    rustix::fs::open(folder, flags, Mode::from(0o666)).ok().map(File::from)
}

#[cfg(not(target_os = "linux"))]
fn open_nameless(_: &Path) -> Option<File> {
    None
}

fn take_over(hidden: &Path) -> io::Result<File> {
    let file = File::options().write(true).create(true).truncate(false).open(hidden)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(io::Error::new(io::ErrorKind::ResourceBusy, "another run is writing it"));
    }
    file.set_len(0)?;
    Ok(file)
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.is_named {
            let _ = fs::remove_file(&self.hidden);
        }
    }
}
