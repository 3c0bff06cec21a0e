//! What is predicted.

use crate::train::error::TrainError;

/// The columns that a model is to predict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    pub(super) targets: Vec<Target>,
}

/// One column to predict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// `class`, or `targets[0]` and so on for a graph's numbers.
    pub name: String,
    /// What its values are.
    pub kind: TargetKind,
}

/// What a column's values are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetKind {
    /// Places among these names, which are in numerical order if all are numbers, and otherwise alphabetical.
    Classes(Vec<String>),
    /// Measurements.
    Numbers,
}

impl Task {
    /// At least one.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The number of scores that a model gives each graph: one for each class, and one for each number.
    pub fn outputs(&self) -> usize {
        let outputs = |target: &Target| match &target.kind {
            TargetKind::Classes(names) => names.len(),
            TargetKind::Numbers => 1,
        };
        self.targets.iter().map(outputs).sum()
    }

    /// The names of the classes, for code that can work only on a single column of them.
    pub(in crate::train) fn classes(&self) -> Result<&[String], TrainError> {
        match &self.targets[..] {
            [Target { kind: TargetKind::Classes(names), .. }] => Ok(names),
            _ => Err(TrainError::Targets),
        }
    }
}
