//! A converted folder as an input.

use std::path::{Path, PathBuf};

use super::{Error, Place};
use crate::table::{Kind, Manifest, Summary};
use crate::tree::TreeSettings;

/// The shards of a converted folder, in index order.
pub struct Shards {
    paths: Vec<PathBuf>,
    settings: TreeSettings,
    summary: Summary,
}

impl Shards {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let unconverted = || Place::file(&folder.display().to_string()).invalid("it is not a converted folder");
        Self::find(folder)?.ok_or_else(unconverted)
    }

    /// `None` if `folder` is no table of this program's.
    pub(super) fn find(folder: &Path) -> Result<Option<Self>, Error> {
        let Some(Manifest { stamp, shards, summary, .. }) = Manifest::read(folder)? else { return Ok(None) };
        let Some(settings) = stamp.trees.filter(|_| stamp.table == Kind::Trees) else {
            let cause = "it holds counts, predictions, embeddings or a change log, not graphs: name the input that they were made from";
            return Err(Place::file(&folder.display().to_string()).invalid(cause));
        };
        Ok(Some(Self { paths: shards.iter().map(|shard| folder.join(&shard.file)).collect(), settings, summary }))
    }

    /// The totals over all shards, with the classes.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The settings of the stored trees.
    pub fn settings(&self) -> TreeSettings {
        self.settings
    }

    pub(super) fn into_paths(self) -> Vec<PathBuf> {
        self.paths
    }
}
