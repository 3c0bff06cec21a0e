//! Reading, listing, atomic writes and locks in one folder.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::bucket::Object;
use super::paths::sync_folder;
use super::{Draft, Facts, Lock, if_present, is_in_bucket, read};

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

    pub fn is_in_bucket(&self) -> bool {
        is_in_bucket(&self.folder)
    }

    /// `None` if there is no such file.
    pub fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        if_present(read(&self.path(name)))
    }

    /// `None` if there is no such file.
    pub fn size(&self, name: &str) -> io::Result<Option<u64>> {
        Ok(if_present(Facts::of_file(&self.path(name)))?.map(|found| found.size))
    }

    pub fn has(&self, name: &str) -> bool {
        Facts::of_file(&self.path(name)).is_ok()
    }

    /// The names in the folder, in order.
    pub fn list(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        if let Some(object) = Object::at(&self.folder)? {
            let listing = object.list()?;
            names.extend(listing.objects.into_iter().map(|(name, _)| name).chain(listing.folders));
        } else {
            for entry in if_present(fs::read_dir(&self.folder))?.into_iter().flatten() {
                names.push(entry?.file_name().to_string_lossy().into_owned());
            }
        }
        names.sort_unstable();
        Ok(names)
    }

    /// The size of each file whose name is `wanted`. In a bucket, one listing tells them all.
    pub fn sizes(&self, wanted: impl Fn(&str) -> bool) -> io::Result<BTreeMap<String, u64>> {
        if let Some(object) = Object::at(&self.folder)? {
            return Ok(object.list()?.objects.into_iter().filter(|(name, _)| wanted(name)).collect());
        }
        let mut sizes = BTreeMap::new();
        for name in self.list()?.into_iter().filter(|name| wanted(name)) {
            // The user may be moving files away at this moment.
            sizes.extend(self.size(&name)?.map(|size| (name, size)));
        }
        Ok(sizes)
    }

    /// The names of the folders in this one, without links to folders.
    pub fn folders(&self) -> io::Result<Vec<String>> {
        if let Some(object) = Object::at(&self.folder)? {
            return Ok(object.list()?.folders);
        }
        let is_folder = |name: &String| fs::symlink_metadata(self.path(name)).is_ok_and(|found| found.is_dir());
        Ok(self.list()?.into_iter().filter(is_folder).collect())
    }

    /// Writes or replaces a file. Whenever this stops, the old file or the new one is there, whole.
    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        if let Some(object) = Object::at(&self.path(name))? {
            return object.write(bytes);
        }
        let mut draft = Draft::create(&self.path(name))?;
        draft.write_all(bytes)?;
        draft.replace()
    }

    /// Makes an empty file.
    pub fn touch(&self, name: &str) -> io::Result<()> {
        if self.is_in_bucket() {
            return self.write(name, &[]);
        }
        fs::create_dir_all(&self.folder)?;
        fs::File::create(self.path(name)).map(drop)
    }

    /// Makes a folder for files that are being written. Those for a bucket wait elsewhere, so there it is only a name.
    pub fn create_scratch(&self, name: &str) -> io::Result<()> {
        if self.is_in_bucket() { self.touch(name) } else { fs::create_dir(self.path(name)) }
    }

    pub fn remove_scratch(&self, name: &str) -> io::Result<()> {
        if self.is_in_bucket() { self.remove(name).map(drop) } else { fs::remove_dir_all(self.path(name)) }
    }

    /// Says whether the file may have been there.
    pub fn remove(&self, name: &str) -> io::Result<bool> {
        match Object::at(&self.path(name))? {
            Some(object) => object.delete().map(|()| true),
            None => Ok(if_present(fs::remove_file(self.path(name)))?.is_some()),
        }
    }

    /// Removes the folder itself, unless anything is in it.
    pub fn remove_if_empty(&self) {
        if !self.is_in_bucket() {
            let _ = fs::remove_dir(&self.folder);
        }
    }

    /// Moves a file to `other`, where it takes the place of any of its name in one step. Says whether the file was here.
    pub fn move_to(&self, name: &str, other: &Self) -> io::Result<bool> {
        rename(&self.path(name), &other.path(name))
    }

    /// Gives a file another name, in the same way.
    pub fn rename(&self, name: &str, new_name: &str) -> io::Result<bool> {
        rename(&self.path(name), &self.path(new_name))
    }

    /// Makes the list of names safe from a power cut.
    pub fn sync(&self) -> io::Result<()> {
        if self.is_in_bucket() { Ok(()) } else { sync_folder(&self.folder) }
    }

    /// Keeps other processes from writing here. `None` if one of them has the lock.
    pub fn lock(&self) -> io::Result<Option<Lock>> {
        Lock::take(&self.folder)
    }
}

/// In a bucket, a crash may leave the file under both names.
fn rename(from: &Path, to: &Path) -> io::Result<bool> {
    let moved = match Object::at(from)?.zip(Object::at(to)?) {
        Some((from, to)) => from.copy_to(&to).and_then(|()| from.delete()),
        None => fs::rename(from, to),
    };
    Ok(if_present(moved)?.is_some())
}
