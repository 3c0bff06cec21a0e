//! Where graphs come from, and in which layout.

use std::path::{Path, PathBuf};

use super::{Error, ReadOptions, Shards, Source, layout};
use crate::tree::TreeSettings;

impl ReadOptions {
    pub(super) fn side_tables(&self) -> impl Iterator<Item = &Path> {
        [&self.nodes, &self.graphs].into_iter().flatten().map(PathBuf::as_path)
    }
}

/// A source of graphs: a file, a folder, `tu:NAME`, or `-` for standard input.
#[derive(Clone, Debug)]
pub struct Input {
    path: PathBuf,
    options: ReadOptions,
}

impl Input {
    /// Nothing is opened yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), options: ReadOptions::default() }
    }

    /// Settles what the input leaves open.
    pub fn with_options(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }

    /// The input as the user named it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Every file or folder that is read.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&*self.path).chain(self.options.side_tables())
    }

    /// What has been settled.
    pub fn options(&self) -> ReadOptions {
        self.options.clone()
    }

    /// The settings of the trees in a converted folder.
    pub fn stored_settings(&self) -> Option<TreeSettings> {
        Shards::find(&self.path).ok().flatten().map(|shards| shards.settings())
    }

    /// Opens the input. On a pipe this waits for the first bytes.
    pub fn open(&self) -> Result<Source, Error> {
        layout::open(&self.path, self.options(), true)
    }

    /// Opens the input after [`Error::Unsorted`]. A TU data set is then read into memory.
    pub fn open_unsorted(&self) -> Result<Source, Error> {
        layout::open(&self.path, self.options(), false)
    }
}
