//! Which graphs train and which test: seeded stratified folds, or published ones.

mod files;

use std::io;
use std::path::{Path, PathBuf};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{Classes, Part};
use files::Fold;

/// Why there are no splits.
#[derive(Debug, thiserror::Error)]
pub enum SplitError {
    #[error("the class {class:?} has {size} graph(s), too few for {folds} folds; {}", advice(*size))]
    SmallClass { class: String, size: usize, folds: usize },
    #[error("cannot read {}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}: {cause}", path.display())]
    Format { path: PathBuf, cause: String },
    #[error("the splits in {} cannot be used with this data: {cause}", path.display())]
    Unusable { path: PathBuf, cause: String },
}

fn advice(size: usize) -> String {
    if size > 1 { format!("pass --folds {size}, or --splits") } else { "leave it out, or pass --splits".into() }
}

/// Graphs to train on, and others to score.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Holdout {
    pub train: Part,
    pub held_out: Part,
}

/// One fold of an evaluation. It has test graphs, and none of them is among its other graphs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    pub(super) train: Part,
    pub(super) test: Part,
    /// The published ways to choose settings, if any.
    pub(super) validation: Vec<Holdout>,
}

impl Split {
    /// Divides the graphs that have a class into at least two folds, each with its share of every class.
    pub fn stratified(classes: &Classes, folds: usize, seed: u64) -> Result<Vec<Self>, SplitError> {
        let all = classes.part(0..classes.of_graph.len());
        let sizes = all.class_sizes(classes.names.len()).into_iter();
        if let Some((size, class)) = sizes.zip(&classes.names).min().filter(|smallest| smallest.0 < folds) {
            return Err(SplitError::SmallClass { class: class.clone(), size, folds });
        }
        let split = |Holdout { train, held_out }| Self { train, test: held_out, validation: Vec::new() };
        Ok(holdouts(&all, folds, seed).into_iter().map(split).collect())
    }

    /// Reads published splits, and checks that they belong to a data set with these classes.
    pub fn read(path: &Path, classes: &Classes) -> Result<Vec<Self>, SplitError> {
        let folds = files::read(path)?;
        let unusable = |cause| SplitError::Unusable { path: path.into(), cause };
        let mut listed = vec![false; classes.of_graph.len()];
        let split = |(fold, number)| {
            Self::check(fold, classes, &mut listed).map_err(|cause| unusable(format!("in fold {number}, {cause}")))
        };
        let splits = folds.into_iter().zip(1..).map(split).collect::<Result<Vec<_>, _>>()?;
        let left_out = classes.part((0..listed.len()).filter(|&index| !listed[index])).indices;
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
    pub(super) fn thinned(&self, divisor: usize, seed: u64) -> Self {
        let train = sample(&self.train, self.train.indices.len() / divisor, seed);
        Self { train, test: self.test.clone(), validation: Vec::new() }
    }

    /// How many graphs are tested in more than one of the splits.
    pub fn tested_repeatedly(splits: &[Self]) -> usize {
        let mut tested: Vec<usize> = splits.iter().flat_map(|split| &split.test.indices).copied().collect();
        tested.sort_unstable();
        tested.chunk_by(|a, b| a == b).filter(|run| run.len() > 1).count()
    }

    fn check(fold: Fold, classes: &Classes, listed: &mut [bool]) -> Result<Self, String> {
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
                if list.iter().all(|&index| classes.of_graph[index].is_none()) {
                    return Err(format!("the {name} list has no graph with a class"));
                }
            }
            Ok(())
        };
        for [train, validation] in &fold.validation {
            check_apart(&[("training", train), ("validation", validation), ("test", &fold.test)])?;
        }
        check_apart(&[("training", &fold.train), ("test", &fold.test)])?;
        if let Some(index) = fold.test.iter().find(|&&index| classes.of_graph[index].is_none()) {
            return Err(format!("the test graph at position {index} has no class"));
        }
        let train = classes.part(fold.train);
        if train.classes.iter().all(|&class| class == train.classes[0]) {
            return Err(format!("every training graph has the class {:?}", classes.names[train.classes[0] as usize]));
        }
        let holdout = |[train, held_out]: [Vec<usize>; 2]| Holdout {
            train: classes.part(train),
            held_out: classes.part(held_out),
        };
        Ok(Self {
            train,
            test: classes.part(fold.test),
            validation: fold.validation.into_iter().map(holdout).collect(),
        })
    }
}

/// Stratified folds of `part`, or with 1 a single holdout of a tenth. Classes smaller than that are spread thin.
pub(super) fn holdouts(part: &Part, folds: usize, seed: u64) -> Vec<Holdout> {
    let order = shuffled_by_class(part, seed);
    let shares = if folds == 1 { 10 } else { folds }.min(order.len());
    let mut fold_of = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &at)| fold_of[at] = rank % shares);
    let holdout = |fold| {
        let [train, held_out] = [false, true].map(|held_out| {
            let members = (0..order.len()).filter(|&at| (fold_of[at] == fold) == held_out);
            let (indices, classes) = members.map(|at| (part.indices[at], part.classes[at])).unzip();
            Part { indices, classes }
        });
        Holdout { train, held_out }
    };
    (0..folds.min(shares)).map(holdout).collect()
}

/// All of `part` if it has at most `size` graphs, and otherwise each class's share of that many, rounded up.
pub(super) fn sample(part: &Part, size: usize, seed: u64) -> Part {
    let order = shuffled_by_class(part, seed);
    let classes = order.chunk_by(|&a, &b| part.classes[a] == part.classes[b]);
    let mut chosen: Vec<_> =
        classes.flat_map(|all| all.iter().take((all.len() * size).div_ceil(order.len()))).collect();
    chosen.sort_unstable();
    let (indices, classes) = chosen.into_iter().map(|&at| (part.indices[at], part.classes[at])).unzip();
    Part { indices, classes }
}

fn shuffled_by_class(part: &Part, seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..part.indices.len()).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    order.sort_by_key(|&at| part.classes[at]);
    order
}
