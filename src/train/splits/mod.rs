//! Which graphs train and which test: seeded stratified folds, or published ones.

mod draw;
mod files;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::data::{Part, Side, Targets};
use super::error::SplitError;
pub(super) use draw::{Holdout, hold_out, holdouts, sample};
use files::Fold;

/// One fold of an evaluation. It has test graphs, and none of them is among its other graphs.
#[derive(Clone, Debug)]
pub(super) struct Split {
    pub train: Part,
    pub test: Part,
    /// The published ways to choose settings within `train`, if any.
    pub validation: Vec<Holdout>,
}

impl Split {
    /// Divides the graphs that have a target into at least two folds, each with its share of every class.
    pub fn stratified(targets: &Targets, folds: usize, seed: u64) -> Result<Vec<Self>, SplitError> {
        let all = targets.known();
        if let Some((size, class)) = class_sizes(&all).min().filter(|&(size, _)| size < folds) {
            return Err(SplitError::SmallClass { class: class.clone(), size, folds });
        }
        let holdouts = holdouts(&all, folds, seed);
        if holdouts.len() < folds {
            let things = if all.groups().is_some() { "groups" } else { "graphs" };
            return Err(SplitError::TooFew { found: holdouts.len(), things, folds });
        }
        Ok(holdouts.into_iter().map(|Holdout { train, held_out }| Self::new(train, held_out)).collect())
    }

    fn new(train: Part, test: Part) -> Self {
        Self { train, test, validation: Vec::new() }
    }

    /// The one split that the graphs' sides make, or one for each fold number.
    pub fn by_sides(targets: &Targets, sides: &[Side]) -> Result<Vec<Self>, SplitError> {
        let folds: BTreeSet<Side> = sides.iter().copied().filter(|side| matches!(side, Side::Fold(_))).collect();
        let of_fold =
            |&fold: &Side| Self::new(targets.on_side(|side| side != fold), targets.on_side(|side| side == fold));
        let mut splits: Vec<Self> = folds.iter().map(of_fold).collect();
        if folds.is_empty() {
            splits.push(Self::new(targets.training()?, targets.on_side(|side| side == Side::Test)));
        }
        splits.retain(|split| split.test.len() > 0);
        let fault = match splits.iter().find_map(|split| split.train.only_class()) {
            _ if splits.is_empty() => "has no test graph with a target".into(),
            _ if splits[0].train.len() == 0 => "has only one fold".into(),
            Some(class) => format!("leaves a fold to train on the class {class:?} alone"),
            None => return Ok(splits),
        };
        Err(SplitError::Sides(fault))
    }

    /// How many test graphs have one of their group among the training graphs.
    pub fn leaked(&self) -> usize {
        let trained: HashSet<&u32> = self.train.groups().into_iter().flatten().collect();
        self.test.groups().into_iter().flatten().filter(|group| trained.contains(group)).count()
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
        let mut train = sample(&self.train, self.train.len() / divisor, seed);
        train.valid.clone_from(&self.train.valid);
        Self::new(train, self.test.clone())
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
                    return Err(format!("the {name} list has no graph with a class or other target"));
                }
            }
            Ok(())
        };
        for [train, validation] in &fold.validation {
            check_apart(&[("training", train), ("validation", validation), ("test", &fold.test)])?;
        }
        match &fold.valid {
            Some(valid) => check_apart(&[("training", &fold.train), ("validation", valid), ("test", &fold.test)])?,
            None => check_apart(&[("training", &fold.train), ("test", &fold.test)])?,
        }
        // Sets of several targets, such as OGB's, have graphs that lack them all.
        let needs_class = targets.task().classes().is_some();
        if let Some(index) = fold.test.iter().find(|&&index| needs_class && !targets.is_known(index)) {
            return Err(format!("the test graph at position {index} has no class"));
        }
        let mut train = targets.part(fold.train);
        train.valid = fold.valid.map(|valid| targets.part(valid).into());
        if let Some(class) = train.only_class() {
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
    part.counts().into_iter().zip(part.task().classes().unwrap_or_default())
}
