//! The file that marks a folder as a finished table, and the stamp that each shard carries.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Summary, staging};
use crate::store::Store;
use crate::store::checksum::{self, Finding};
use crate::tree::TreeSettings;

/// The version of the tables' layout. It rises only when an older release would misread a table.
pub const FORMAT_VERSION: u32 = 1;

/// The manifest's name in a table's folder.
pub const MANIFEST: &str = "_manifest.json";

/// What a table's rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Trees,
    Counts,
    Predictions,
    Embeddings,
    /// The graphs that are most like each query.
    Similar,
    /// One of the change logs of tracking.
    Changes,
    Rejections,
}

/// How a table was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub format_version: u32,
    /// The release that wrote the table.
    pub written_by: String,
    pub table: Kind,
    /// Absent from predictions, where the model decides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trees: Option<TreeSettings>,
    /// Settings that only this kind of table has.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub settings: serde_json::Value,
}

impl Stamp {
    /// The key of the stamp, as JSON, in a shard's Parquet metadata.
    pub const KEY: &str = "entrotree";

    pub fn new(table: Kind, trees: Option<TreeSettings>, settings: serde_json::Value) -> Self {
        let written_by = concat!("entrotree ", env!("CARGO_PKG_VERSION")).to_owned();
        Self { format_version: FORMAT_VERSION, written_by, table, trees, settings }
    }
}

/// One Parquet file of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub file: String,
    pub rows: u64,
    pub bytes: u64,
    /// The one that the file carries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<String>,
}

/// The description of a finished table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(flatten)]
    pub stamp: Stamp,
    /// The input's file name.
    pub source: String,
    /// The job that is still adding to the table, from a stream.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream: Option<String>,
    pub summary: Summary,
    /// In index order.
    pub shards: Vec<Shard>,
}

/// Why a folder is no usable table.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("cannot read {}", .0.display())]
    Io(PathBuf, #[source] io::Error),
    #[error("{} is damaged", .0.display())]
    Damaged(PathBuf, #[source] serde_json::Error),
    #[error("{} is damaged: it does not match its checksum", .0.display())]
    Checksum(PathBuf),
    #[error("{} has format version {}, and this release reads up to {FORMAT_VERSION}: update entrotree", .0.display(), .1)]
    Newer(PathBuf, u32),
    #[error("{} is unfinished: run the command that was writing it again", .0.display())]
    Unfinished(PathBuf),
    #[error("{} is missing or has changed since it was written", .0.display())]
    Shard(PathBuf),
}

impl Manifest {
    /// The manifest of `folder`, whose shards are checked to be there. `None` if entrotree did not write the folder.
    pub fn read(folder: &Path) -> Result<Option<Self>, ManifestError> {
        let Some(manifest) = Self::read_unchecked(folder)? else {
            return if staging::is_begun(folder) { Err(ManifestError::Unfinished(folder.into())) } else { Ok(None) };
        };
        let sizes = Store::new(folder)
            .sizes(|name| name.ends_with(".parquet"))
            .map_err(|error| ManifestError::Io(folder.into(), error))?;
        if let Some(shard) = manifest.shards.iter().find(|shard| sizes.get(&shard.file) != Some(&shard.bytes)) {
            return Err(ManifestError::Shard(folder.join(&shard.file)));
        }
        Ok(Some(manifest))
    }

    pub(crate) fn read_unchecked(folder: &Path) -> Result<Option<Self>, ManifestError> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let path = folder.join(MANIFEST);
        let bytes = Store::new(folder).read(MANIFEST).map_err(|error| ManifestError::Io(path.clone(), error))?;
        let Some(bytes) = bytes else { return Ok(None) };
        let damaged = |error| ManifestError::Damaged(path.clone(), error);
        match serde_json::from_slice::<Version>(&bytes).map_err(damaged)?.format_version {
            version if version > FORMAT_VERSION => Err(ManifestError::Newer(folder.into(), version)),
            _ if checksum::check_bytes(&bytes) == Finding::Damaged => Err(ManifestError::Checksum(path)),
            _ => serde_json::from_slice(&bytes).map(Some).map_err(damaged),
        }
    }
}
