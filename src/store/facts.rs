//! What is known of a file or folder without reading it.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::bucket::Object;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Kind {
    File,
    Folder,
    /// Such as a pipe.
    #[default]
    Other,
}

/// They differ once a file has changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub(super) kind: Kind,
    pub size: u64,
    /// Only on disk.
    pub modified: Option<SystemTime>,
    /// Only in a bucket.
    pub tag: Option<Arc<str>>,
}

impl From<fs::Metadata> for Facts {
    fn from(metadata: fs::Metadata) -> Self {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            _ => Kind::Other,
        };
        Self { kind, size: metadata.len(), modified: metadata.modified().ok(), tag: None }
    }
}

impl Facts {
    pub fn of(path: &Path) -> io::Result<Self> {
        match Object::at(path)? {
            Some(object) => object.facts(),
            None => fs::metadata(path).map(Self::from),
        }
    }

    /// For a path that is meant as a file. In a bucket, that saves looking for a folder.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        match Object::at(path)? {
            Some(object) => object.own_facts(),
            None => fs::metadata(path).map(Self::from),
        }
    }

    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }
}

pub fn exists(path: &Path) -> bool {
    Facts::of(path).is_ok()
}

pub fn is_file(path: &Path) -> bool {
    Facts::of_file(path).is_ok_and(|facts| facts.is_file())
}

pub fn is_folder(path: &Path) -> bool {
    Facts::of(path).is_ok_and(|facts| facts.is_folder())
}

/// Every file below `folder`, with its path from there. `None` if the folder is on disk.
pub fn list_bucket(folder: &Path) -> io::Result<Option<Vec<(PathBuf, Facts)>>> {
    let Some(object) = Object::at(folder)? else { return Ok(None) };
    let mut files: Vec<_> = object.list_deep()?.into_iter().map(|(name, facts)| (PathBuf::from(name), facts)).collect();
    // Consoles mark a folder by an empty object of its name.
    let folders = files.iter().flat_map(|(inner, _)| inner.ancestors().skip(1));
    let folders: BTreeSet<_> = folders.chain([Path::new("")]).map(Path::to_owned).collect();
    files.retain(|(inner, facts)| facts.size > 0 || !folders.contains(inner));
    Ok(Some(files))
}
