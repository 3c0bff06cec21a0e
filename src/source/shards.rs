//! A converted folder, read one shard at a time.

use std::path::{Path, PathBuf};

use super::parquet::Group;
use super::{Error, Place};
use crate::graph::Record;
use crate::table::{Kind, Manifest, Summary};
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// The shards of a converted folder, in index order, for work on more graphs than fit in memory.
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
            let cause =
                "it holds counts, predictions or a change log, not graphs: name the input that they were made from";
            return Err(Place::file(&folder.display().to_string()).invalid(cause));
        };
        Ok(Some(Self { paths: shards.iter().map(|shard| folder.join(&shard.file)).collect(), settings, summary }))
    }

    /// The number of shards.
    pub fn len(&self) -> usize {
        self.paths.len()
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn graphs(&self) -> u64 {
        self.summary.graphs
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

    /// The graphs of one shard. Their trees are built again if `settings` are not the stored ones.
    pub fn read(&self, shard: usize, settings: TreeSettings) -> Result<Vec<(Record, Tree)>, Error> {
        let (mut graphs, mut builder) = (Vec::new(), TreeBuilder::default());
        for group in Group::list(&self.paths[shard], 0, Some(self.settings))? {
            let mut decoded = group.decode()?;
            if let Some(rejection) = decoded.rejected.drain(..).next() {
                return Err(Box::new(rejection).into());
            }
            let trees = decoded.take_trees(settings, &mut builder);
            graphs.extend(decoded.records.into_iter().zip(trees));
        }
        Ok(graphs)
    }
}
