//! Where graphs come from, and in which layout.

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::batches::Batches;
use super::{Error, ReadOptions, Shards, Source, layout};
use crate::tree::TreeSettings;

impl ReadOptions {
    pub(super) fn side_tables(&self) -> impl Iterator<Item = &Path> {
        [&self.nodes, &self.graphs].into_iter().flatten().map(PathBuf::as_path)
    }
}

/// A source of graphs: a file, a folder, `tu:NAME`, `-` for standard input, or an Arrow table in memory.
#[derive(Clone, Debug)]
pub struct Input {
    path: PathBuf,
    options: ReadOptions,
    table: Option<InMemory>,
}

#[derive(Clone, Debug)]
struct InMemory {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Input {
    /// Nothing is opened yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), options: ReadOptions::default(), table: None }
    }

    /// A table that is read as an Arrow file would be, without a copy. Messages call it `name`.
    pub fn from_batches(name: &str, schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self { table: Some(InMemory { schema, batches }), ..Self::new(name) }
    }

    /// Settles what the input leaves open.
    pub fn with_options(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }

    /// The input as the user named it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its name without its folders, which a model or a picture that is passed on should not give away.
    pub(crate) fn name(&self) -> String {
        match &self.path {
            path if path == "-" => super::files::STANDARD_INPUT.into(),
            path => path.file_name().unwrap_or(path.as_os_str()).display().to_string(),
        }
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
        Shards::find(&self.path).ok().flatten().filter(|_| self.table.is_none()).map(|shards| shards.settings())
    }

    /// Opens the input. On a pipe this waits for the first bytes.
    pub fn open(&self) -> Result<Source, Error> {
        self.open_with(true)
    }

    /// Opens the input after [`Error::Unsorted`]. A TU data set is then read into memory.
    pub fn open_unsorted(&self) -> Result<Source, Error> {
        self.open_with(false)
    }

    fn open_with(&self, is_sorted: bool) -> Result<Source, Error> {
        let Some(InMemory { schema, batches }) = self.table.clone() else {
            return layout::open(&self.path, self.options(), is_sorted);
        };
        layout::open_batches(Batches::in_memory(&self.path.to_string_lossy(), schema, batches), self.options())
    }
}
