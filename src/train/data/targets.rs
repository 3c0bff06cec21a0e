//! The values to be predicted, of all graphs or of a part.

use std::sync::Arc;

use super::task::Task;
use crate::train::error::TrainError;

/// A row for each graph, with a value for each of a [`Task`]'s columns.
#[derive(Clone, Debug)]
pub struct Targets {
    pub(super) task: Arc<Task>,
    /// Row after row.
    pub(super) values: Vec<f64>,
}

impl Targets {
    /// What the columns are.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The number of rows.
    pub fn num_graphs(&self) -> usize {
        self.values.len() / self.task.targets.len()
    }

    /// A graph's values: a class as its place among the names, and NaN for one that is missing.
    pub fn row(&self, graph: usize) -> Option<&[f64]> {
        self.values.chunks(self.task.targets.len()).nth(graph)
    }

    /// Whether there is anything to learn from a graph.
    pub(in crate::train) fn is_known(&self, graph: usize) -> bool {
        self.row(graph).is_some_and(|row| row.iter().any(|value| !value.is_nan()))
    }

    /// Those of the graphs at `indices` that have a target.
    pub(in crate::train) fn part(&self, indices: impl IntoIterator<Item = usize>) -> Part {
        let indices: Vec<usize> = indices.into_iter().filter(|&index| self.is_known(index)).collect();
        Part { targets: self.select(&indices), indices }
    }

    /// All the graphs that have a target, in order.
    pub(in crate::train) fn known(&self) -> Part {
        self.part(0..self.num_graphs())
    }

    fn select(&self, rows: &[usize]) -> Self {
        let values = rows.iter().filter_map(|&row| self.row(row)).flatten().copied().collect();
        Self { task: self.task.clone(), values }
    }
}

/// Some of a set's graphs, with their targets. It may lack some classes.
#[derive(Clone, Debug)]
pub struct Part {
    /// Positions in the set.
    pub indices: Vec<usize>,
    /// A row for each of those graphs, in the same order.
    pub targets: Targets,
}

impl Part {
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// The graphs at these places within the part.
    pub fn select(&self, places: &[usize]) -> Self {
        Self {
            indices: places.iter().map(|&place| self.indices[place]).collect(),
            targets: self.targets.select(places),
        }
    }

    /// Each graph's class, if the task is a single column of them.
    pub fn classes(&self) -> Result<Vec<u32>, TrainError> {
        self.targets.task.classes()?;
        Ok(self.targets.values.iter().map(|&class| class as u32).collect())
    }

    /// The number of graphs of each class, likewise.
    pub fn class_sizes(&self) -> Result<Vec<usize>, TrainError> {
        let mut sizes = vec![0; self.targets.task.classes()?.len()];
        self.targets.values.iter().for_each(|&class| sizes[class as usize] += 1);
        Ok(sizes)
    }

    /// For each graph, the group of which every fold and sample is to have its share: its class, or else one for all.
    pub fn strata(&self) -> Vec<u32> {
        self.classes().unwrap_or_else(|_| vec![0; self.len()])
    }
}
