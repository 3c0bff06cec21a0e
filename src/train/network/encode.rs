//! From graphs, in two passes, to encoded examples on disk.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::error::NetworkError;
use super::examples::Example;
use super::recipe::Recipe;
use super::spill::{Spill, SpillWriter};
use crate::model::network::Design;
use crate::train::data::{GraphBatch, Part};
use crate::train::error::TrainError;
use crate::train::study::Study;

/// Graphs that are ready for training.
pub(super) struct Encoded {
    pub design: Design,
    pub training: Spill,
    pub validation: Spill,
    /// A hash of the encoding and of all examples.
    pub fingerprint: String,
}

impl Encoded {
    /// Splits off a share `validation` of each class, makes the encoding from the rest, and encodes both in `folder`.
    ///
    /// `train` is in the order of the set.
    pub fn new(
        study: Study,
        recipe: &Recipe,
        train: &Part,
        validation: f64,
        folder: &Path,
    ) -> Result<Self, NetworkError> {
        let names = study.task.classes().ok_or(TrainError::Task)?;
        let classes = train.classes()?;
        let mut draws: Vec<_> = names.iter().map(|name| Draw::new(validation, study.context.seed, name)).collect();
        let is_held_out: Vec<bool> = classes.iter().map(|&class| draws[class as usize].holds_out_next()).collect();

        let mut census = recipe.census();
        study.graphs.pass(None, study.context, |batch| {
            for place in places(train, &batch).filter(|&place| !is_held_out[place]) {
                census.add(batch.graph(train.indices[place]))?;
            }
            Ok::<_, NetworkError>(())
        })?;
        let design = Design::new(&recipe.architecture, names.len(), census)?;

        let mut training = SpillWriter::new(folder, names.len())?;
        let mut validation = SpillWriter::new(folder, names.len())?;
        study.graphs.pass(recipe.architecture.tree(), study.context, |batch| {
            let encode = |place: usize| {
                let index = train.indices[place];
                let unfit = |source| TrainError::Unfit { id: batch.id(index).into(), source };
                design.check(batch.graph(index)).map_err(unfit)?;
                let sample = design.sample(batch.graph(index), batch.tree(index));
                Ok(Example { sample, class: classes[place] })
            };
            let examples: Vec<Result<_, TrainError>> = places(train, &batch).into_par_iter().map(encode).collect();
            for (example, place) in examples.into_iter().zip(places(train, &batch)) {
                let writer = if is_held_out[place] { &mut validation } else { &mut training };
                writer.push(&example?)?;
            }
            Ok::<_, NetworkError>(())
        })?;
        let described = serde_json::to_vec(&(&design.encoding, names, training.hash())).expect("plain data");
        let fingerprint = format!("{:016x}", xxh3_64_with_seed(&described, validation.hash()));
        Ok(Self { design, training: training.finish()?, validation: validation.finish()?, fingerprint })
    }
}

/// The places in `part` of the graphs that are in `batch`.
fn places(part: &Part, batch: &GraphBatch) -> Range<usize> {
    let before = |end: usize| part.indices.partition_point(|&index| index < end);
    before(batch.indices().start)..before(batch.indices().end)
}

/// Draws one class's validation graphs as they come.
///
/// Its graphs fall into consecutive groups of 1 / share, and one graph of each group is drawn. Its first graph is in no
/// group, so that every class is trained on. Checkpoints hold a hash of the outcome, so this must not change.
struct Draw {
    /// In millionths, in which the groups' bounds are exact.
    share: u64,
    seed: u64,
    seen: u64,
}

impl Draw {
    const WHOLE: u64 = 1_000_000;

    fn new(share: f64, seed: u64, class: &str) -> Self {
        let share = (share * Self::WHOLE as f64).round() as u64;
        Self { share, seed: xxh3_64_with_seed(class.as_bytes(), seed), seen: 0 }
    }

    fn holds_out_next(&mut self) -> bool {
        self.seen += 1;
        let Some(rank) = self.seen.checked_sub(2).filter(|_| self.share > 0) else { return false };
        let group = rank * self.share / Self::WHOLE;
        let [start, end] = [group, group + 1].map(|group| (group * Self::WHOLE).div_ceil(self.share));
        rank == start + xxh3_64_with_seed(&group.to_le_bytes(), self.seed) % (end - start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held_out(share: f64, seed: u64, graphs: usize) -> Vec<usize> {
        let mut draw = Draw::new(share, seed, "a");
        (0..graphs).filter(|_| draw.holds_out_next()).collect()
    }

    #[test]
    fn the_draw_takes_its_share_of_a_class_and_never_all() {
        for (share, expected) in [(0.0, 0), (0.1, 100), (0.15, 150), (0.5, 500), (0.9, 900)] {
            assert_eq!(held_out(share, 0, 1001).len(), expected);
            assert!(held_out(share, 0, 1).is_empty());
        }
        assert_ne!(held_out(0.1, 0, 1001), held_out(0.1, 1, 1001));
    }
}
