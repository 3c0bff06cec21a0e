//! The values to be predicted, and what divides the graphs.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use super::column::{TargetColumn, Typed};
use super::part::{Part, Table};
use crate::model::{CLASS, Task};
use crate::train::error::{SplitError, TrainError};

/// A row for each graph, with a value for each of a [`Task`]'s columns; and the graphs' groups and sides, if any.
#[derive(Clone, Debug)]
pub struct Targets {
    table: Arc<Table>,
    /// For each target, the classes that only test graphs have.
    unseen: Vec<Vec<String>>,
    groups: Option<Vec<u32>>,
    sides: Option<Vec<Side>>,
}

/// What a graph is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    /// Models train on it.
    Train,
    /// It chooses settings, and no model trains on it.
    Valid,
    /// It is only tested.
    Test,
    /// It is tested in this fold of an evaluation, and trained on in the others.
    Fold(i64),
}

impl Targets {
    /// A class, or none, for each graph of a set, in its order.
    pub fn from_classes(classes: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Result<Self, TrainError> {
        Self::from_columns([TargetColumn::classes(CLASS, classes)])
    }

    /// One or more columns of the same length, with different names.
    pub fn from_columns(columns: impl IntoIterator<Item = TargetColumn>) -> Result<Self, TrainError> {
        Self::of_columns(columns, None)
    }

    /// The same, with a side for each graph: either [`Side::Fold`] throughout, or the other three.
    pub fn from_split_columns(
        columns: impl IntoIterator<Item = TargetColumn>,
        sides: Vec<Side>,
    ) -> Result<Self, TrainError> {
        Self::of_columns(columns, Some(sides))
    }

    /// Keeps the graphs that have the same one of these keys on one side of every split.
    pub fn with_groups(self, keys: impl IntoIterator<Item = impl Hash + Eq>) -> Result<Self, TrainError> {
        let mut numbers = HashMap::new();
        let number = |key| {
            let next = numbers.len() as u32;
            *numbers.entry(key).or_insert(next)
        };
        let groups: Vec<u32> = keys.into_iter().map(number).collect();
        check_length("groups", groups.len(), self.num_graphs())?;
        Ok(Self { groups: Some(groups), ..self })
    }

    /// Has each graph count in training in proportion to its weight. A graph of weight 0 is left out.
    pub fn with_weights(mut self, weights: impl IntoIterator<Item = f64>) -> Result<Self, TrainError> {
        let mut weights = Vec::from_iter(weights);
        check_length("weights", weights.len(), self.num_graphs())?;
        let counted = weights.iter().filter(|&&weight| weight > 0.0).count();
        let mean = weights.iter().sum::<f64>() / counted as f64;
        if !(mean.is_normal() && weights.iter().all(|&weight| weight >= 0.0)) {
            return Err(TrainError::Weights);
        }
        weights.iter_mut().for_each(|weight| *weight /= mean);
        // Equal weights give the very model that no weights give.
        Arc::make_mut(&mut self.table).weights = weights.iter().any(|&one| one != weights[0]).then_some(weights);
        Ok(self)
    }

    pub(in crate::train) fn has_weights(&self) -> bool {
        self.table.weights.is_some()
    }

    fn of_columns(
        columns: impl IntoIterator<Item = TargetColumn>,
        sides: Option<Vec<Side>>,
    ) -> Result<Self, TrainError> {
        let is_seen = seen(sides.as_deref());
        let typed = |column: TargetColumn| match column.rows {
            0 => Err(TrainError::NoGraphs),
            _ => column.typed(&is_seen).map_err(|fault| TrainError::Column { name: column.name, fault }),
        };
        let columns = columns.into_iter().map(typed).collect::<Result<_, _>>()?;
        drop(is_seen);
        Self::new(columns, sides)
    }

    pub(super) fn new(columns: Vec<Typed>, sides: Option<Vec<Side>>) -> Result<Self, TrainError> {
        let graphs = columns.first().ok_or(TrainError::NoTargets)?.values.len();
        let mut names = HashSet::new();
        for column in &columns {
            check_length(&column.target.name, column.values.len(), graphs)?;
            if !names.insert(&column.target.name) {
                return Err(TrainError::SameName(column.target.name.clone()));
            }
        }
        if let Some(sides) = &sides {
            check_length("sides", sides.len(), graphs)?;
            let folds = sides.iter().filter(|side| matches!(side, Side::Fold(_))).count();
            if folds != 0 && folds != graphs {
                return Err(SplitError::Sides("has both fold numbers and names".into()).into());
            }
        }
        let values = (0..graphs).flat_map(|graph| columns.iter().map(move |column| column.values[graph])).collect();
        let (targets, unseen) = columns.into_iter().map(|column| (column.target, column.unseen)).unzip();
        Ok(Self {
            table: Arc::new(Table { task: Task::new(targets), values, weights: None }),
            unseen,
            groups: None,
            sides,
        })
    }

    /// What the columns are.
    pub fn task(&self) -> &Task {
        &self.table.task
    }

    /// The number of rows.
    pub fn num_graphs(&self) -> usize {
        self.table.values.len() / self.task().targets().len()
    }

    /// A graph's values: a class as its place among the names, and NaN for one that is missing.
    pub fn row(&self, graph: usize) -> Option<&[f64]> {
        (graph < self.num_graphs()).then(|| self.table.row(graph))
    }

    /// The classes of a target that only test graphs have. No model knows them, and their places follow the others'.
    pub(in crate::train) fn unseen(&self, target: usize) -> &[String] {
        &self.unseen[target]
    }

    pub(in crate::train) fn sides(&self) -> Option<&[Side]> {
        self.sides.as_deref()
    }

    /// Whether there is anything to learn from a graph.
    pub(in crate::train) fn is_known(&self, graph: usize) -> bool {
        self.row(graph).is_some_and(|row| row.iter().any(|value| !value.is_nan()))
            && self.table.weights.as_ref().is_none_or(|weights| weights[graph] > 0.0)
    }

    /// Those of the graphs at `indices` that have a target.
    pub(in crate::train) fn part(&self, indices: impl IntoIterator<Item = usize>) -> Part {
        let indices: Vec<usize> = indices.into_iter().filter(|&index| self.is_known(index)).collect();
        let groups = self.groups.as_ref().map(|groups| indices.iter().map(|&index| groups[index]).collect());
        Part::new(self.table.clone(), indices, groups)
    }

    /// All the graphs that have a target, in order.
    pub(in crate::train) fn known(&self) -> Part {
        self.part(0..self.num_graphs())
    }

    /// The graphs with a target whose side `is_wanted`. Without sides, all are for training.
    pub(in crate::train) fn on_side(&self, is_wanted: impl Fn(Side) -> bool) -> Part {
        let side = |graph: usize| self.sides().map_or(Side::Train, |sides| sides[graph]);
        self.part((0..self.num_graphs()).filter(|&graph| is_wanted(side(graph))))
    }

    /// What one model is given: all but the test graphs, with the `valid` ones apart.
    pub(in crate::train) fn training(&self) -> Result<Part, SplitError> {
        let mut train = self.on_side(|side| matches!(side, Side::Train | Side::Fold(_)));
        let valid = self.on_side(|side| side == Side::Valid);
        if train.len() == 0 {
            return Err(SplitError::Sides("has no train graph with a target".into()));
        }
        if let Some(class) = train.only_class() {
            return Err(SplitError::Sides(format!("gives every train graph the class {class:?}")));
        }
        train.valid = (valid.len() > 0).then(|| valid.into());
        Ok(train)
    }
}

/// Whether a row may steer a model: any but a test graph's.
pub(super) fn seen(sides: Option<&[Side]>) -> impl Fn(usize) -> bool {
    move |row| sides.and_then(|sides| sides.get(row)) != Some(&Side::Test)
}

fn check_length(name: &str, length: usize, graphs: usize) -> Result<(), TrainError> {
    if length == graphs { Ok(()) } else { Err(TrainError::ColumnLength { name: name.into(), length, graphs }) }
}
