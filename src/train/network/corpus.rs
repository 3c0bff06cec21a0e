//! From graphs, read twice in order (thrice if they have targets), to encoded examples on disk.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::examples::Example;
use super::spill::{Spill, SpillWriter};
use super::{NetworkError, Recipe};
use crate::graph::Record;
use crate::model::network::Design;
use crate::source::Shards;
use crate::train::{Classes, TrainError};
use crate::tree::{Tree, TreeSettings};

/// The graphs to train on.
pub enum Corpus<'a> {
    /// Graphs in memory and, if the architecture reads trees, a tree for each.
    Memory { records: &'a [Record], trees: Option<&'a [Tree]> },
    /// A converted folder, of which only a few row groups are in memory at a time.
    Shards(&'a Shards),
}

/// A corpus, ready for training.
pub(super) struct Prepared {
    pub design: Design,
    pub classes: Vec<String>,
    pub training: Spill,
    pub validation: Spill,
    /// The number of graphs that were left out for want of a class.
    pub unclassified: usize,
    /// A hash of the encoding and of all examples.
    pub fingerprint: String,
}

impl Corpus<'_> {
    /// Splits off a share `validation` of each class, makes the encoding from the rest, and encodes both in `folder`.
    pub(super) fn prepare(
        &self,
        recipe: &Recipe,
        (validation, seed): (f64, u64),
        folder: &Path,
        workers: usize,
    ) -> Result<Prepared, NetworkError> {
        let mut split = Split { share: validation, seed, seen: BTreeMap::new() };
        let (mut census, mut unclassified) = (recipe.census(), 0);
        let has_targets = match self {
            Self::Memory { records, .. } => records.iter().any(|record| record.targets.is_some()),
            Self::Shards(shards) => shards.summary().graphs_with_targets > 0,
        };
        let by_target = has_targets && self.implies_classes(workers)?;
        let class_of =
            |record: &Record| if by_target { record.implied_class().flatten() } else { record.class.clone() };
        self.visit(None, workers, |record, _| {
            match &class_of(record) {
                Some(class) if split.holds_out(class) => {}
                Some(_) => census.add(&record.graph)?,
                None => unclassified += 1,
            }
            Ok(())
        })?;
        let sizes = std::mem::take(&mut split.seen);
        let classes = Classes::names(&sizes).map_err(|error| match error {
            TrainError::NoClasses if unclassified == 0 => TrainError::NoGraphs,
            TrainError::NoClasses if has_targets => TrainError::Targets,
            other => other,
        })?;
        let design = Design::new(&recipe.architecture, classes.len(), census)?;

        let places: HashMap<&String, u32> = classes.iter().zip(0..).collect();
        let mut writers = [SpillWriter::new(folder, classes.len())?, SpillWriter::new(folder, classes.len())?];
        self.visit(recipe.architecture.tree(), workers, |record, tree| {
            let Some(class) = &class_of(record) else { return Ok(()) };
            let unfit = |source| TrainError::Unfit { id: record.id.clone(), source };
            design.check(&record.graph).map_err(unfit)?;
            let sample = design.sample(&record.graph, tree);
            let example = Example { sample, class: *places.get(class).ok_or(NetworkError::InputChanged)? };
            writers[usize::from(split.holds_out(class))].push(&example)
        })?;
        if split.seen != sizes {
            return Err(NetworkError::InputChanged);
        }
        let described = serde_json::to_vec(&(&design.encoding, &classes, writers[0].hash())).expect("plain data");
        let fingerprint = format!("{:016x}", xxh3_64_with_seed(&described, writers[1].hash()));
        let [training, validation] = writers.map(SpillWriter::finish);
        Ok(Prepared { design, training: training?, validation: validation?, classes, unclassified, fingerprint })
    }

    /// Whether all targets stand for classes.
    fn implies_classes(&self, workers: usize) -> Result<bool, NetworkError> {
        let mut all = true;
        self.visit(None, workers, |record, _| {
            all &= record.implied_class().is_some();
            Ok(())
        })?;
        Ok(all)
    }

    /// Visits the graphs in order, each with its tree of the given settings.
    fn visit(
        &self,
        settings: Option<TreeSettings>,
        workers: usize,
        mut visit: impl FnMut(&Record, Option<&Tree>) -> Result<(), NetworkError>,
    ) -> Result<(), NetworkError> {
        match self {
            Self::Memory { records, trees } => {
                (0..records.len()).try_for_each(|place| visit(&records[place], trees.map(|trees| &trees[place])))
            }
            Self::Shards(shards) => {
                shards.visit(settings.unwrap_or(shards.settings()), workers, |record, tree| visit(record, Some(tree)))
            }
        }
    }
}

/// A stratified validation split that is decided graph by graph, in constant memory.
///
/// Each class's graphs fall into consecutive groups of 1 / `share`, and one graph of each group is drawn. A class's
/// first graph is in no group, so that every class is trained on.
struct Split {
    share: f64,
    seed: u64,
    seen: BTreeMap<String, usize>,
}

impl Split {
    /// Whether the next graph of `class` is for validation.
    fn holds_out(&mut self, class: &str) -> bool {
        let Some(seen) = self.seen.get_mut(class) else {
            self.seen.insert(class.into(), 1);
            return false;
        };
        let rank = *seen as u64 - 1;
        *seen += 1;
        // In millionths, the groups' bounds are exact.
        let (share, whole) = ((self.share * 1e6).round() as u64, 1_000_000);
        share > 0 && {
            let group = rank * share / whole;
            let [start, end] = [group, group + 1].map(|group| (group * whole).div_ceil(share));
            let draw = xxh3_64_with_seed(&group.to_le_bytes(), xxh3_64_with_seed(class.as_bytes(), self.seed));
            rank == start + draw % (end - start)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held_out(share: f64, seed: u64, class: &str, graphs: usize) -> Vec<usize> {
        let mut split = Split { share, seed, seen: BTreeMap::new() };
        (0..graphs).filter(|_| split.holds_out(class)).collect()
    }

    #[test]
    fn the_split_takes_its_share_of_each_class_and_never_all() {
        for (share, expected) in [(0.0, 0), (0.1, 100), (0.15, 150), (0.5, 500), (0.9, 900)] {
            assert_eq!(held_out(share, 0, "a", 1001).len(), expected);
            assert!(held_out(share, 0, "a", 1).is_empty());
        }
        assert_ne!(held_out(0.1, 0, "a", 1001), held_out(0.1, 1, "a", 1001));
    }
}
