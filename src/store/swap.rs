//! A folder that is written whole beside its place and then renamed, so that no reader meets half of it.

use std::fs;
use std::io;
use std::path::Path;

use super::{Store, parent};

/// A folder that is being written. It is removed if this is dropped.
pub struct DraftFolder {
    staged: tempfile::TempDir,
}

impl DraftFolder {
    /// Beside `path`, which is where it will go.
    pub fn create(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent(path))?;
        Ok(Self { staged: tempfile::Builder::new().prefix(".entrotree-").tempdir_in(parent(path))? })
    }

    pub fn store(&self) -> Store {
        Store::new(self.staged.path())
    }

    /// Fails if there is a folder with anything in it.
    pub fn finish(self, path: &Path) -> io::Result<()> {
        fs::rename(self.staged.path(), path)?;
        Store::new(parent(path)).sync()
    }

    /// Takes the place of the folder at `path`. The files there that are not `outdated` move over.
    pub fn replace(mut self, path: &Path, is_outdated: impl Fn(&str) -> bool) -> io::Result<()> {
        exchange(self.staged.path(), path)?;
        // They are kept even if moving them fails.
        self.staged.disable_cleanup(true);
        for entry in fs::read_dir(self.staged.path())? {
            let name = entry?.file_name();
            if !name.to_str().is_some_and(&is_outdated) && !path.join(&name).exists() {
                fs::rename(self.staged.path().join(&name), path.join(&name))?;
            }
        }
        self.staged.disable_cleanup(false);
        Store::new(parent(path)).sync()
    }
}

/// Swaps two folders: in one step where the system can, and otherwise by way of a third name.
fn exchange(new: &Path, old: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    let aside = new.with_added_extension("old");
    fs::rename(old, &aside)?;
    fs::rename(new, old)?;
    fs::rename(aside, new)
}
