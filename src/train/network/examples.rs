//! Samples with their targets, and the order in which an epoch takes them.

use std::borrow::Cow;
use std::cmp::Reverse;

use rand::Rng;
use rand::seq::SliceRandom;

use super::error::NetworkError;
use super::targets::Truth;
use crate::model::network::{Design, Sample};
use crate::onnx::Device;

/// The most blocks that are in memory, and shuffled together, at one time, unless large batches need more.
pub(super) const WINDOW_BLOCKS: usize = 256;

/// A graph to learn from, or to score.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Example {
    pub sample: Sample,
    pub truth: Truth,
}

pub(super) fn samples<'a>(examples: &[&'a Example]) -> Vec<&'a Sample> {
    examples.iter().map(|example| &example.sample).collect()
}

/// Examples in blocks that can be read in any order.
pub(super) trait Examples: Sync {
    fn count(&self) -> usize;

    fn blocks(&self) -> usize;

    fn block(&self, place: usize) -> Result<Cow<'_, [Example]>, NetworkError>;
}

impl Examples for Vec<Example> {
    fn count(&self) -> usize {
        self.len()
    }

    fn blocks(&self) -> usize {
        usize::from(!self.is_empty())
    }

    fn block(&self, _: usize) -> Result<Cow<'_, [Example]>, NetworkError> {
        Ok(self.into())
    }
}

/// Visits every example once, in shuffled batches of about `size`.
///
/// Blocks are drawn from the whole data set into a window, and the window is shuffled, so data that is sorted by class
/// still gives mixed batches. Fewer than half a batch left over join the batch before them: batch normalisation needs
/// more than a graph or two.
pub(super) fn shuffled(
    examples: &dyn Examples,
    size: usize,
    random: &mut impl Rng,
    mut visit: impl FnMut(&[&Example]) -> Result<(), NetworkError>,
) -> Result<(), NetworkError> {
    let mut order: Vec<usize> = (0..examples.blocks()).collect();
    order.shuffle(random);
    let most = WINDOW_BLOCKS.max(size.saturating_mul(4 * order.len()) / examples.count().max(1));
    let windows = order.len().div_ceil(most);
    for window in 0..windows {
        let places = &order[order.len() * window / windows..order.len() * (window + 1) / windows];
        let blocks = places.iter().map(|&place| examples.block(place)).collect::<Result<Vec<_>, _>>()?;
        let mut mixed: Vec<&Example> = blocks.iter().flat_map(|block| block.iter()).collect();
        mixed.shuffle(random);
        let mut rest = &mixed[..];
        while !rest.is_empty() {
            let is_last = rest.len().saturating_sub(size) < (size / 2).max(2);
            let batch;
            (batch, rest) = rest.split_at(if is_last { rest.len() } else { size });
            visit(batch)?;
        }
    }
    Ok(())
}

/// A batch in parts of about equal work. Their number follows from the batch alone, so the workers change no result.
///
/// Each part has a fixed cost, so there are two from 1,024 rows, four from 4,096, and so on.
pub(super) fn parts<'a>(batch: &[&'a Example], design: &Design) -> Vec<Vec<&'a Example>> {
    let mut sized: Vec<_> = batch.iter().map(|&example| (design.rows(&example.sample), example)).collect();
    sized.sort_by_key(|entry| Reverse(entry.0));
    let rows: usize = sized.iter().map(|entry| entry.0).sum();
    let mut parts = vec![(0, Vec::new()); batch.len().min(1 << ((rows / 256).max(1).ilog2() / 2))];
    for (rows, example) in sized {
        let lightest = parts.iter_mut().min_by_key(|part| part.0).expect("there is a part");
        lightest.0 += rows;
        lightest.1.push(example);
    }
    parts.into_iter().map(|part| part.1).collect()
}

/// Visits every example once, in order, in batches of the size that suits prediction.
pub(super) fn in_order(
    examples: &dyn Examples,
    device: Device,
    mut visit: impl FnMut(&[&Example]) -> Result<(), NetworkError>,
) -> Result<(), NetworkError> {
    for place in 0..examples.blocks() {
        let block = examples.block(place)?;
        let mut rest = &block[..];
        while !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at(Design::prediction_batch(rest.iter().map(|example| &example.sample), device));
            visit(&batch.iter().collect::<Vec<_>>())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::super::spill::SpillWriter;
    use super::*;

    /// An example that holds its own number, padded to `length` numbers.
    fn numbered(number: u32, class: u32, length: usize) -> Example {
        Example { sample: [vec![number; length]].into_iter().collect(), truth: Truth([class].into()) }
    }

    fn batches(examples: &dyn Examples, size: usize, seed: u64) -> Vec<Vec<(u32, u32)>> {
        let mut batches = Vec::new();
        let keep = |batch: &[&Example]| {
            batches.push(batch.iter().map(|example| (example.sample.row(0)[0], example.truth.0[0])).collect());
            Ok(())
        };
        shuffled(examples, size, &mut ChaCha8Rng::seed_from_u64(seed), keep).unwrap();
        batches
    }

    #[test]
    fn no_batch_is_a_lone_graph() {
        for (count, size, expected) in
            [(65, 32, vec![32, 33]), (80, 32, vec![32, 32, 16]), (5, 2, vec![2, 3]), (3, 32, vec![3])]
        {
            let examples: Vec<Example> = (0..count).map(|number| numbered(number, 0, 1)).collect();
            assert_eq!(batches(&examples, size, 0).iter().map(Vec::len).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn data_sorted_by_class_and_larger_than_a_window_gives_mixed_batches() {
        let (folder, count) = (tempfile::tempdir().unwrap(), 40_000);
        let mut writer = SpillWriter::new(folder.path(), 1).unwrap();
        (0..count).for_each(|number| writer.push(&numbered(number, 2 * number / count, 300)).unwrap());
        let spill = writer.finish().unwrap();
        assert!(spill.blocks() > 2 * WINDOW_BLOCKS);

        let epoch = batches(&spill, 128, 1);
        for batch in &epoch {
            let share = batch.iter().filter(|example| example.1 == 0).count() as f64 / batch.len() as f64;
            assert!((0.25..0.75).contains(&share), "a batch is {share} of one class");
        }
        let mut numbers: Vec<u32> = epoch.iter().flatten().map(|example| example.0).collect();
        numbers.sort_unstable();
        assert!(numbers.into_iter().eq(0..count));
        assert_eq!(epoch, batches(&spill, 128, 1));
        assert_ne!(epoch[0], batches(&spill, 128, 2)[0]);
    }
}
