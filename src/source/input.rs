//! Where graphs come from, and in which layout.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Error, Shards, Source, layout};
use crate::tree::TreeSettings;

/// The layouts that can be read.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A TU data set, as a folder or zip
    Tu,
    /// The text format of DGCNN and GIN
    Dgcnn,
    /// An OGB raw folder
    Ogb,
    /// JSON Lines, one graph a line
    Jsonl,
    /// An edge list, or a folder of them
    Edges,
    /// A Parquet file, or a folder of them
    Parquet,
    /// An Arrow IPC file or stream
    Arrow,
}

/// What an edge list's third column holds.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum ThirdColumn {
    /// The edge's weight
    Weight,
    /// A category, kept as the edge's label
    Label,
    /// When the edge was seen: `track` replays the rows, and other commands keep it as an attribute of the edge
    Time,
    /// A number, kept as an attribute of the edge
    Attribute,
    /// Nothing to keep
    Ignore,
}

/// What the input itself may leave open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ReadOptions {
    /// The layout, where the path does not tell.
    pub format: Option<Format>,
    /// What an edge list's third column holds, where no header says.
    pub third_column: Option<ThirdColumn>,
    /// Whether an edge list's first row names its columns.
    pub header: Option<bool>,
    /// Whether changes to graphs are read as well: lines with an `op`, and the rows of a timed edge list.
    pub events: bool,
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

    /// What has been settled.
    pub fn options(&self) -> ReadOptions {
        self.options
    }

    /// The settings of the trees in a converted folder.
    pub fn stored_settings(&self) -> Option<TreeSettings> {
        Shards::find(&self.path).ok().flatten().map(|shards| shards.settings())
    }

    /// Opens the input. On a pipe this waits for the first bytes.
    pub fn open(&self) -> Result<Source, Error> {
        layout::open(&self.path, self.options, true)
    }

    /// Opens the input after [`Error::Unsorted`]. A TU data set is then read into memory.
    pub fn open_unsorted(&self) -> Result<Source, Error> {
        layout::open(&self.path, self.options, false)
    }
}
