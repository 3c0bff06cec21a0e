//! Finds one graph of a data set, a sample of them, or the model of a folder.

use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Error;
use crate::graph::Record;
use crate::model::{Model, ModelError, is_model};
use crate::source::{self, Input, Source};
use crate::table::embeddings::MODEL_FOLDER;
use crate::tree::{Tree, TreeSettings};

/// What a search for one graph came to.
pub enum Found {
    /// The graph, and its tree if the input stores one.
    Graph(Box<Record>, Option<(TreeSettings, Tree)>),
    /// No graph has the id, or none was named and there is not exactly one. These are the input's first ids.
    Missing(Vec<String>),
}

/// Finds the first graph with `id`, or without an id the only graph. Other graphs' faults do not matter.
pub fn find(input: &Input, id: Option<&str>) -> Result<Found, Error> {
    let search = |mut source: Source| {
        let (mut found, mut first_ids) = (None, Vec::new());
        while let Some(chunk) = source.next_chunk()? {
            let decoded = chunk.decode()?;
            let wanted = |own: Option<&str>| id.is_none() || own == id;
            let at = decoded.records.iter().position(|record| wanted(Some(&record.id)));
            if found.is_none() && at.is_none() {
                if let Some(rejection) = decoded.rejected.into_iter().find(|bad| wanted(bad.id.as_deref())) {
                    return Err(source::Error::from(Box::new(rejection)));
                }
            } else if let Some(at) = at.filter(|_| found.is_none()) {
                let tree = decoded.trees.map(|(settings, mut trees)| (settings, trees.swap_remove(at)));
                found = Some(Found::Graph(Box::new(decoded.records[at].clone()), tree));
            }
            first_ids.extend(decoded.records.into_iter().map(|record| record.id).take(3 - first_ids.len()));
            if id.is_none() && first_ids.len() > 1 {
                return Ok(Found::Missing(first_ids));
            }
            // Where the order of the files is only assumed, later lines may yet belong to the graph.
            if id.is_some() && found.is_some() && !source.assumes_order() {
                break;
            }
        }
        Ok(found.unwrap_or(Found::Missing(first_ids)))
    };
    Ok(read(input, search)?)
}

/// At most `size` of the input's good graphs, drawn evenly, and the number of them all.
pub fn sample(input: &Input, size: usize, seed: u64) -> Result<(Vec<Record>, u64), Error> {
    let draw = |mut source: Source| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (mut sample, mut seen) = (Vec::new(), 0);
        while let Some(chunk) = source.next_chunk()? {
            for record in chunk.decode()?.records {
                seen += 1;
                if sample.len() < size {
                    sample.push(record);
                } else if let Some(replaced) = sample.get_mut(random.random_range(0..seen) as usize) {
                    *replaced = record;
                }
            }
        }
        Ok((sample, seen))
    };
    Ok(read(input, draw)?)
}

fn read<T>(input: &Input, take: impl Fn(Source) -> Result<T, source::Error>) -> Result<T, source::Error> {
    match take(input.open()?) {
        Err(source::Error::Unsorted) => take(input.open_unsorted()?),
        result => result,
    }
}

/// The model that is the folder at `path`, or that `embed` has kept in it.
pub fn load_within(path: &Path) -> Result<Model, ModelError> {
    let inner = path.join(MODEL_FOLDER);
    Model::load(if is_model(&inner) { &inner } else { path })
}
