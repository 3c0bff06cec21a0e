//! The graphs that choose the epoch of a single run.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::train::data::Part;
use crate::train::error::{SplitError, TrainError};
use crate::train::splits::{self, Holdout};
use crate::train::study::Study;

/// The share of the training graphs that is held out, unless it is given.
pub(super) const VALIDATION: f64 = 0.1;

/// The data's own `valid` graphs, or else a share of `train`. The held-out part may be empty.
pub(super) fn hold_out(study: Study, train: &Part) -> Result<Holdout, TrainError> {
    if train.valid.is_some() && study.spec.validation.is_none() {
        return Ok(study.holdouts(train, 1)?.swap_remove(0));
    }
    let share = study.spec.validation.unwrap_or(VALIDATION);
    let seed = study.context.seed;
    let is_held_out: Vec<bool> = match study.task.classes() {
        _ if share == 0.0 => vec![false; train.len()],
        Some(names) if train.groups().is_none() => {
            let mut draws: Vec<_> = names.iter().map(|name| Draw::new(share, seed, name)).collect();
            train.classes()?.iter().map(|&class| draws[class as usize].holds_out_next()).collect()
        }
        _ => {
            let holdout = splits::hold_out(train, share, seed);
            return if holdout.train.len() == 0 { Err(SplitError::NothingToHoldOut.into()) } else { Ok(holdout) };
        }
    };
    Ok(Holdout::new(train, |place| is_held_out[place]))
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
