//! What is predicted.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The name of a graph's own class, as a target.
pub(crate) const CLASS: &str = "class";

/// The columns that a model predicts.
///
/// A graph's *row of scores* has them in order: the probability of each class of a column of classes, and the value
/// of a column of numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Task {
    targets: Vec<Target>,
}

/// One column to predict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// As the input names it.
    pub name: String,
    /// What its values are.
    pub kind: TargetKind,
}

/// What a column's values are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    /// Places among these names, which are in numerical order if all are numbers, and otherwise alphabetical.
    Classes(Vec<String>),
    /// Measurements.
    Numbers,
}

/// A target, and where it stands in a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column<'a> {
    /// Its place among the targets.
    pub index: usize,
    /// The target's name.
    pub name: &'a str,
    /// `None` for numbers.
    pub classes: Option<&'a [String]>,
    /// Its places in a row of scores.
    pub scores: Range<usize>,
}

impl Target {
    /// The names of its classes, or `None` for numbers.
    pub fn classes(&self) -> Option<&[String]> {
        match &self.kind {
            TargetKind::Classes(names) => Some(names),
            TargetKind::Numbers => None,
        }
    }

    fn outputs(&self) -> usize {
        self.classes().map_or(1, <[String]>::len)
    }
}

impl Task {
    pub(crate) fn new(targets: Vec<Target>) -> Self {
        Self { targets }
    }

    /// At least one.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The targets, each with its places in a row of scores.
    pub fn columns(&self) -> impl Iterator<Item = Column<'_>> + Clone {
        self.targets.iter().enumerate().scan(0, |start, (index, target)| {
            let scores = *start..*start + target.outputs();
            *start = scores.end;
            Some(Column { index, name: &target.name, classes: target.classes(), scores })
        })
    }

    /// The length of a row of scores.
    pub fn outputs(&self) -> usize {
        self.targets.iter().map(Target::outputs).sum()
    }

    /// The names of the classes, if the task is a single column of them.
    pub fn classes(&self) -> Option<&[String]> {
        match &self.targets[..] {
            [only] => only.classes(),
            _ => None,
        }
    }
}
