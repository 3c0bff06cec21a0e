//! Which graphs train and which test: seeded stratified folds, or published ones.

mod files;

use std::path::Path;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::data::{Part, Targets};
use super::error::SplitError;
use files::Fold;

/// Graphs to train on, and others to score.
#[derive(Clone, Debug)]
pub(super) struct Holdout {
    pub train: Part,
    pub held_out: Part,
}

/// One fold of an evaluation. It has test graphs, and none of them is among its other graphs.
#[derive(Clone, Debug)]
pub(super) struct Split {
    pub train: Part,
    pub test: Part,
    /// The published ways to choose settings, if any.
    pub validation: Vec<Holdout>,
}

impl Split {
    /// Divides the graphs that have a target into at least two folds, each with its share of every class.
    pub fn stratified(targets: &Targets, folds: usize, seed: u64) -> Result<Vec<Self>, SplitError> {
        let all = targets.known();
        if let Some((size, class)) = class_sizes(&all).min().filter(|&(size, _)| size < folds) {
            return Err(SplitError::SmallClass { class: class.clone(), size, folds });
        }
        let split = |Holdout { train, held_out }| Self { train, test: held_out, validation: Vec::new() };
        Ok(holdouts(&all, folds, seed).into_iter().map(split).collect())
    }

    /// Reads published splits, and checks that they belong to a data set with these targets.
    pub fn read(path: &Path, targets: &Targets) -> Result<Vec<Self>, SplitError> {
        let folds = files::read(path)?;
        let unusable = |cause| SplitError::Unusable { path: path.into(), cause };
        let mut listed = vec![false; targets.num_graphs()];
        let split = |(fold, number)| {
            Self::check(fold, targets, &mut listed).map_err(|cause| unusable(format!("in fold {number}, {cause}")))
        };
        let splits = folds.into_iter().zip(1..).map(split).collect::<Result<Vec<_>, _>>()?;
        let left_out = targets.part((0..listed.len()).filter(|&index| !listed[index])).indices;
        match left_out.first() {
            None => Ok(splits),
            Some(first) => Err(unusable(format!(
                "{} of its {} graphs are in no fold, the first at position {first}, so the splits do not fit",
                left_out.len(),
                listed.len()
            ))),
        }
    }

    /// The same test graphs, with about one in `divisor` of the training graphs.
    pub fn thinned(&self, divisor: usize, seed: u64) -> Self {
        let train = sample(&self.train, self.train.len() / divisor, seed);
        Self { train, test: self.test.clone(), validation: Vec::new() }
    }

    /// The test graphs as a validation set, for the `paper` protocol alone.
    pub fn as_holdout(&self) -> Holdout {
        Holdout { train: self.train.clone(), held_out: self.test.clone() }
    }

    /// How many graphs are tested in more than one of the splits.
    pub fn tested_repeatedly(splits: &[Self]) -> usize {
        let mut tested: Vec<usize> = splits.iter().flat_map(|split| &split.test.indices).copied().collect();
        tested.sort_unstable();
        tested.chunk_by(|a, b| a == b).filter(|run| run.len() > 1).count()
    }

    fn check(fold: Fold, targets: &Targets, listed: &mut [bool]) -> Result<Self, String> {
        let graphs = listed.len();
        let mut check_apart = |lists: &[(&'static str, &[usize])]| {
            let mut list_of = vec![None; graphs];
            for &(name, list) in lists {
                for &index in list {
                    let past = || {
                        format!(
                            "the {name} list has position {index}, which does not fit {graphs} graphs counted from 0"
                        )
                    };
                    match list_of.get_mut(index).ok_or_else(past)?.replace(name) {
                        None => listed[index] = true,
                        Some(other) if other == name => {
                            return Err(format!("the {name} list has position {index} twice"));
                        }
                        Some(other) => return Err(format!("the {other} and {name} lists overlap at position {index}")),
                    }
                }
                if list.iter().all(|&index| !targets.is_known(index)) {
                    return Err(format!("the {name} list has no graph with a class"));
                }
            }
            Ok(())
        };
        for [train, validation] in &fold.validation {
            check_apart(&[("training", train), ("validation", validation), ("test", &fold.test)])?;
        }
        check_apart(&[("training", &fold.train), ("test", &fold.test)])?;
        if let Some(index) = fold.test.iter().find(|&&index| !targets.is_known(index)) {
            return Err(format!("the test graph at position {index} has no class"));
        }
        let train = targets.part(fold.train);
        if let Some((_, class)) = class_sizes(&train).find(|&(size, _)| size == train.len()) {
            return Err(format!("every training graph has the class {class:?}"));
        }
        let holdout = |[train, held_out]: [Vec<usize>; 2]| Holdout {
            train: targets.part(train),
            held_out: targets.part(held_out),
        };
        Ok(Self {
            train,
            test: targets.part(fold.test),
            validation: fold.validation.into_iter().map(holdout).collect(),
        })
    }
}

/// The number of graphs and the name of each class, if the task is a single column of them.
fn class_sizes(part: &Part) -> impl Iterator<Item = (usize, &String)> {
    part.class_sizes().unwrap_or_default().into_iter().zip(part.targets.task().classes().unwrap_or_default())
}

/// Stratified folds of `part`, or with 1 a single holdout of a tenth. Strata smaller than that are spread thin.
pub(super) fn holdouts(part: &Part, folds: usize, seed: u64) -> Vec<Holdout> {
    let order = shuffled_by_stratum(&part.strata(), seed);
    let shares = if folds == 1 { 10 } else { folds }.min(order.len());
    let mut fold_of = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &place)| fold_of[place] = rank % shares);
    let holdout = |fold| {
        let (held_out, train): (Vec<usize>, Vec<usize>) = (0..part.len()).partition(|&place| fold_of[place] == fold);
        Holdout { train: part.select(&train), held_out: part.select(&held_out) }
    };
    (0..folds.min(shares)).map(holdout).collect()
}

/// All of `part` if it has at most `size` graphs, and otherwise each stratum's share of that many, rounded up.
pub(super) fn sample(part: &Part, size: usize, seed: u64) -> Part {
    let strata = part.strata();
    let order = shuffled_by_stratum(&strata, seed);
    let mut chosen = Vec::new();
    for stratum in order.chunk_by(|&a, &b| strata[a] == strata[b]) {
        chosen.extend(stratum.iter().take((stratum.len() * size).div_ceil(order.len())));
    }
    chosen.sort_unstable();
    part.select(&chosen)
}

fn shuffled_by_stratum(strata: &[u32], seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..strata.len()).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    order.sort_by_key(|&place| strata[place]);
    order
}
