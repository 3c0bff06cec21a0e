//! A converted folder, read a few row groups at a time.

use std::path::{Path, PathBuf};

use super::parquet::Group;
use super::{Error, Place};
use crate::graph::Record;
use crate::kernel::parallel;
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

    /// Visits the graphs in order, with one row group for each of `workers` in memory at a time. Their trees are built
    /// again if `settings` are not the stored ones.
    pub fn visit<E: From<Error>>(
        &self,
        settings: TreeSettings,
        workers: usize,
        mut visit: impl FnMut(&Record, &Tree) -> Result<(), E>,
    ) -> Result<(), E> {
        let read = |builder: &mut TreeBuilder, group: Group| -> Result<_, Error> {
            let mut decoded = group.decode()?;
            if let Some(rejection) = decoded.rejected.drain(..).next() {
                return Err(Box::new(rejection).into());
            }
            Ok((decoded.take_trees(settings, builder), decoded.records))
        };
        for path in &self.paths {
            super::parquet::check(path)?;
            let mut groups = Group::list(path, 0, Some(self.settings))?.into_iter();
            while groups.len() > 0 {
                for group in parallel::map(workers, groups.by_ref().take(workers), TreeBuilder::default, read) {
                    let (trees, records) = group?;
                    records.iter().zip(&trees).try_for_each(|(record, tree)| visit(record, tree))?;
                }
            }
        }
        Ok(())
    }
}
