//! A folder that `embed` wrote, as something to search.

use std::path::Path;

use super::batches::Batches;
use super::error::{Error, Place};
use super::files::Member;
use super::footer::Footer;
use crate::table::Manifest;
use crate::table::embeddings::Catalogue;

/// Reads all the shards of the table in `folder`, whose embeddings have so many `dimensions`.
pub(crate) fn read_catalogue(folder: &Path, manifest: &Manifest, dimensions: usize) -> Result<Catalogue, Error> {
    let mut catalogue = Catalogue::new(dimensions);
    for shard in &manifest.shards {
        let file = Member::of_file(&folder.join(&shard.file))?;
        let footer = Footer::of(&file)?;
        let mut batches = Batches::of_groups(&file, &footer, 0..footer.groups().len())?;
        while let Some(rows) = batches.next()? {
            catalogue.add(&rows).ok_or_else(|| Place::file(&file.name()).invalid("it holds no embeddings"))?;
        }
    }
    Ok(catalogue)
}
