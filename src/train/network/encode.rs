//! From graphs, in two passes, to encoded examples on disk.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::error::NetworkError;
use super::examples::Example;
use super::recipe::Recipe;
use super::spill::{Spill, SpillWriter};
use super::targets::{self, Truth};
use crate::model::network::Design;
use crate::train::data::{GraphBatch, Part};
use crate::train::error::TrainError;
use crate::train::splits::Holdout;
use crate::train::study::Study;

/// Graphs that are ready for training.
pub(super) struct Encoded {
    pub design: Design,
    pub training: Spill,
    pub validation: Spill,
    /// The nodes of all training graphs.
    pub nodes: usize,
    /// A hash of the encoding and of all examples.
    pub fingerprint: String,
}

impl Encoded {
    /// Makes the encoding from the holdout's training graphs, and encodes both of its parts in `folder`.
    pub fn new(study: Study, recipe: &Recipe, holdout: &Holdout, folder: &Path) -> Result<Self, NetworkError> {
        let Holdout { train, held_out } = holdout;
        let mut census = recipe.census();
        study.graphs.pass(None, study.context, |batch| {
            places(train, &batch).try_for_each(|place| census.add(batch.graph(train.indices[place])))?;
            Ok::<_, NetworkError>(())
        })?;
        let nodes = census.nodes();
        let design = Design::new(&recipe.architecture, targets::heads(train)?, census)?;

        let words = design.heads.len() + usize::from(study.is_weighted);
        let mut training = SpillWriter::new(folder, words)?;
        let mut validation = SpillWriter::new(folder, words)?;
        study.graphs.pass(recipe.architecture.tree(), study.context, |batch| {
            for (part, writer) in [(train, &mut training), (held_out, &mut validation)] {
                let encode = |place: usize| {
                    let index = part.indices[place];
                    let unfit = |source| TrainError::Unfit { id: batch.id(index).into(), source };
                    design.check(batch.graph(index)).map_err(unfit)?;
                    let sample = design.sample(batch.graph(index), batch.tree(index));
                    Ok(Example { sample, truth: Truth::new(&design.heads, part, place) })
                };
                let examples: Vec<Result<_, TrainError>> = places(part, &batch).into_par_iter().map(encode).collect();
                examples.into_iter().try_for_each(|example| writer.push(&example?))?;
            }
            Ok::<_, NetworkError>(())
        })?;
        let task = study.task.classes().map_or_else(|| json!([study.task, design.heads]), |names| json!(names));
        let described = serde_json::to_vec(&(&design.encoding, task, training.hash())).expect("plain data");
        let fingerprint = format!("{:016x}", xxh3_64_with_seed(&described, validation.hash()));
        Ok(Self { design, training: training.finish()?, validation: validation.finish()?, nodes, fingerprint })
    }
}

/// The places in `part`, which is in the order of the set, of the graphs that are in `batch`.
fn places(part: &Part, batch: &GraphBatch) -> Range<usize> {
    let before = |end: usize| part.indices.partition_point(|&index| index < end);
    before(batch.indices().start)..before(batch.indices().end)
}
