//! Seeded folds and samples. Each has its share of every stratum, and keeps groups whole.

use std::cmp::Reverse;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::train::data::Part;

/// Graphs to train on, and others to score.
#[derive(Clone, Debug)]
pub(in crate::train) struct Holdout {
    pub train: Part,
    pub held_out: Part,
}

impl Holdout {
    /// Divides `part` by whether the graph at a place `is_held_out`.
    pub fn new(part: &Part, is_held_out: impl Fn(usize) -> bool) -> Self {
        let (held_out, train): (Vec<usize>, Vec<usize>) = (0..part.len()).partition(|&place| is_held_out(place));
        Self { train: part.select(&train), held_out: part.select(&held_out) }
    }
}

/// Folds of `part`, or with 1 a single holdout of a tenth. Strata smaller than that are spread thin, and there are no
/// more folds than groups.
pub(in crate::train) fn holdouts(part: &Part, folds: usize, seed: u64) -> Vec<Holdout> {
    if folds == 1 && part.groups().is_some() {
        return vec![hold_out(part, 0.1, seed)];
    }
    let shares = if folds == 1 { 10 } else { folds };
    let fold_of = match part.groups() {
        Some(groups) => deal_groups(groups, &part.strata(), &vec![1.0; shares], seed),
        None => deal(&part.strata(), shares, seed),
    };
    let filled = fold_of.iter().max().map_or(0, |&last| last + 1);
    (0..folds.min(filled)).map(|fold| Holdout::new(part, |place| fold_of[place] == fold)).collect()
}

/// Holds out about `share` of `part`, which is less than 1. With two groups or more, and a share above 0, neither side
/// is empty.
pub(in crate::train) fn hold_out(part: &Part, share: f64, seed: u64) -> Holdout {
    if share <= 0.0 {
        return Holdout::new(part, |_| false);
    }
    let groups = part.groups().map_or_else(|| (0..part.len() as u32).collect(), <[u32]>::to_vec);
    let side_of = deal_groups(&groups, &part.strata(), &[1.0 - share, share], seed);
    Holdout::new(part, |place| side_of[place] == 1)
}

/// All of `part` if it has at most `size` graphs. Otherwise each stratum's share of that many, rounded up, or if it
/// has several groups, whole ones that come to about as many.
pub(in crate::train) fn sample(part: &Part, size: usize, seed: u64) -> Part {
    if size < part.len() && part.groups().is_some_and(|groups| groups.iter().any(|group| *group != groups[0])) {
        return hold_out(part, size as f64 / part.len() as f64, seed).held_out;
    }
    let strata = part.strata();
    let order = shuffled_by_stratum(&strata, seed);
    let mut chosen = Vec::new();
    for stratum in order.chunk_by(|&a, &b| strata[a] == strata[b]) {
        chosen.extend(stratum.iter().take((stratum.len() * size).div_ceil(order.len())));
    }
    chosen.sort_unstable();
    part.select(&chosen)
}

/// Each graph's fold.
fn deal(strata: &[u32], folds: usize, seed: u64) -> Vec<usize> {
    let mut fold_of = vec![0; strata.len()];
    shuffled_by_stratum(strata, seed).iter().enumerate().for_each(|(rank, &place)| fold_of[place] = rank % folds);
    fold_of
}

/// Each graph's fold, where the folds are to be of about these `sizes` in proportion. Empty folds come last.
///
/// The largest groups go first, each to the fold that is then least full of its strata for its size. A group too large
/// for a small fold thus goes to a large one.
fn deal_groups(groups: &[u32], strata: &[u32], sizes: &[f64], seed: u64) -> Vec<usize> {
    let mut places: Vec<usize> = (0..groups.len()).collect();
    places.sort_by_key(|&place| (groups[place], strata[place]));
    let mut members: Vec<&[usize]> = places.chunk_by(|&a, &b| groups[a] == groups[b]).collect();
    // Not by their numbers, which depend on graphs outside this part.
    members.sort_by_cached_key(|members| members.iter().min().copied());
    members.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    members.sort_by_key(|members| Reverse(members.len()));

    let mut totals = vec![0.0; strata.iter().max().map_or(0, |&last| last as usize + 1)];
    strata.iter().for_each(|&stratum| totals[stratum as usize] += 1.0);
    let mut filled = vec![vec![0.0; totals.len()]; sizes.len()];
    let mut used = 0;
    let mut fold_of = vec![0; groups.len()];
    for (dealt, group) in members.iter().enumerate() {
        // What the group adds to the chi-squared distance between the folds' contents and their due.
        let cost = |fold: usize| {
            let added = |run: &[usize]| {
                let stratum = strata[run[0]] as usize;
                let count = run.len() as f64;
                count * (2.0 * filled[fold][stratum] + count) / totals[stratum]
            };
            group.chunk_by(|&a, &b| strata[a] == strata[b]).map(added).sum::<f64>() / sizes[fold]
        };
        let is_needed_elsewhere = used < sizes.len() && members.len() - dealt <= sizes.len() - used;
        let open = if used == 0 || is_needed_elsewhere { used..used + 1 } else { 0..sizes.len().min(used + 1) };
        let fold = open.min_by(|&a, &b| cost(a).total_cmp(&cost(b))).expect("a fold is open");
        used = used.max(fold + 1);
        for &place in *group {
            fold_of[place] = fold;
            filled[fold][strata[place] as usize] += 1.0;
        }
    }
    fold_of
}

fn shuffled_by_stratum(strata: &[u32], seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..strata.len()).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    order.sort_by_key(|&place| strata[place]);
    order
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::train::Targets;

    /// One graph in twenty is rare. The first 300 graphs are one group, and the others come in threes.
    fn grouped() -> Part {
        let classes = (0..1500).map(|graph| Some(if graph % 20 == 0 { "rare" } else { "usual" }));
        let groups = (0..1500).map(|graph| if graph < 300 { 0 } else { graph / 3 });
        Targets::from_classes(classes).unwrap().with_groups(groups).unwrap().known()
    }

    #[test]
    fn a_sample_of_one_group_is_a_part_of_it() {
        let group = grouped().select(&Vec::from_iter(0..300));
        assert_eq!(sample(&group, 100, 0).counts(), [5, 95]);
    }

    fn groups(part: &Part) -> HashSet<u32> {
        part.groups().unwrap().iter().copied().collect()
    }

    #[test]
    fn folds_keep_groups_whole_and_have_their_share_of_a_rare_class() {
        for (folds, size) in [(5, 300), (1, 150)] {
            let holdouts = holdouts(&grouped(), folds, 0);
            assert_eq!(holdouts.len(), folds);
            for Holdout { train, held_out } in holdouts {
                assert!(groups(&train).is_disjoint(&groups(&held_out)));
                assert!(held_out.len().abs_diff(size) <= 6, "{}", held_out.len());
                assert!(held_out.counts()[0].abs_diff(size / 20) <= 1);
            }
        }
    }

    #[test]
    fn a_sample_is_of_whole_groups() {
        let sample = sample(&grouped(), 120, 0);
        assert!(sample.len().abs_diff(120) <= 6);
        assert_eq!(sample.len(), 3 * groups(&sample).len());
    }

    #[test]
    fn few_groups_leave_no_side_empty() {
        let two = grouped().select(&(0..303).collect::<Vec<_>>());
        assert_eq!(holdouts(&two, 5, 0).len(), 2);
        let Holdout { train, held_out } = hold_out(&two, 0.001, 0);
        assert_eq!([train.len(), held_out.len()], [300, 3]);
    }
}
