//! Some of a set's graphs, with their targets.

use std::sync::Arc;

use crate::model::{Column, Task, predicted_class};
use crate::train::error::TrainError;

/// The most strata that a column of numbers is cut into.
const QUANTILES: usize = 10;

/// The least graphs in each of them.
const QUANTILE_GRAPHS: usize = 10;

/// The targets of all graphs.
#[derive(Clone, Debug)]
pub(super) struct Table {
    pub task: Task,
    /// Row after row.
    pub values: Vec<f64>,
    /// One for each graph. Those above 0 have a mean of 1.
    pub weights: Option<Vec<f64>>,
}

impl Table {
    pub fn row(&self, graph: usize) -> &[f64] {
        let width = self.task.targets().len();
        &self.values[graph * width..][..width]
    }
}

/// Graphs that each have at least one target. It may lack some classes, or all the values of a target.
///
/// A *place* counts within the part, and an *index* within the set.
#[derive(Clone, Debug)]
pub struct Part {
    /// Positions in the set.
    pub indices: Vec<usize>,
    /// Other graphs, which the data sets apart to choose settings by. No model trains on them.
    pub valid: Option<Box<Part>>,
    /// Only the rows at `indices` are shown.
    table: Arc<Table>,
    groups: Option<Vec<u32>>,
}

/// The centre and spread of a column of numbers.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub mean: f64,
    /// The population standard deviation, or 1 where that is 0.
    pub deviation: f64,
}

impl Part {
    pub(super) fn new(table: Arc<Table>, indices: Vec<usize>, groups: Option<Vec<u32>>) -> Self {
        Self { indices, valid: None, table, groups }
    }

    pub fn len(&self) -> usize {
        self.indices.len()
    }

    pub fn task(&self) -> &Task {
        &self.table.task
    }

    /// A graph's value for each target: a class as its place among the names, and NaN for one that is missing.
    pub fn row(&self, place: usize) -> &[f64] {
        self.table.row(self.indices[place])
    }

    /// Each graph's value for one target, likewise.
    pub fn column(&self, target: usize) -> impl Iterator<Item = f64> + Clone {
        (0..self.len()).map(move |place| self.row(place)[target])
    }

    /// How much a graph counts in training, if graphs have weights. It is above 0.
    pub fn weight(&self, place: usize) -> Option<f64> {
        self.table.weights.as_ref().map(|weights| weights[self.indices[place]])
    }

    /// For each place in a row of scores, the mean weight of the graphs of that class, or with that number.
    pub fn mean_weights(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.task().outputs()];
        for place in 0..self.len() {
            self.outputs(place).for_each(|output| sums[output] += self.weight(place).unwrap_or(1.0));
        }
        sums.iter().zip(self.counts()).map(|(sum, count)| if count == 0 { 1.0 } else { sum / count as f64 }).collect()
    }

    /// Each graph's group, if graphs have groups.
    pub fn groups(&self) -> Option<&[u32]> {
        self.groups.as_deref()
    }

    /// The graphs at these places, without `valid`.
    pub fn select(&self, places: &[usize]) -> Self {
        let indices = places.iter().map(|&place| self.indices[place]).collect();
        let groups = self.groups().map(|groups| places.iter().map(|&place| groups[place]).collect());
        Self::new(self.table.clone(), indices, groups)
    }

    /// Each graph's class, if the task is a single column of them.
    pub fn classes(&self) -> Result<Vec<u32>, TrainError> {
        self.task().classes().ok_or(TrainError::Task)?;
        Ok(self.column(0).map(|class| class as u32).collect())
    }

    /// The class that all graphs have, if the task is a single column of classes and there is one.
    pub fn only_class(&self) -> Option<&str> {
        let mut sizes = self.task().classes()?.iter().zip(self.counts());
        sizes.find(|&(_, size)| size == self.len()).map(|(name, _)| name.as_str())
    }

    /// For each place in a row of scores, the number of graphs of that class, or with that number.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.task().outputs()];
        (0..self.len()).flat_map(|place| self.outputs(place)).for_each(|output| counts[output] += 1);
        counts
    }

    pub fn moments(&self, target: usize) -> Moments {
        let weights = (0..self.len()).map(|place| self.weight(place).unwrap_or(1.0));
        let values = self.column(target).zip(weights).filter(|(value, _)| !value.is_nan());
        let total = values.clone().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let mean = values.clone().map(|(value, weight)| weight * value).sum::<f64>() / total;
        let deviation = (values.map(|(value, weight)| weight * (value - mean).powi(2)).sum::<f64>() / total).sqrt();
        Moments { mean, deviation: if deviation > 0.0 { deviation } else { 1.0 } }
    }

    /// The row of scores of a model that looks at no graph: each class's share, and each number's mean.
    pub fn prior(&self) -> Vec<f64> {
        let weighed = self.counts().into_iter().zip(self.mean_weights()).map(|(count, weight)| count as f64 * weight);
        let weighed: Vec<f64> = weighed.collect();
        let mut scores = Vec::new();
        for column in self.task().columns() {
            let sizes = &weighed[column.scores];
            let total = sizes.iter().sum::<f64>();
            match column.classes {
                Some(_) if total == 0.0 => scores.extend(sizes.iter().map(|_| 1.0 / sizes.len() as f64)),
                Some(_) => scores.extend(sizes.iter().map(|size| size / total)),
                None => scores.push(self.moments(column.index).mean),
            }
        }
        scores
    }

    /// For each target of two classes, the one that precision and recall are about: the greater number, `true` or
    /// `yes`, and of other names the rarer.
    pub fn positives(&self) -> Vec<usize> {
        let counts = self.counts();
        let is_plain = |name: &String| {
            name.parse::<f64>().is_ok() || ["true", "yes", "positive"].contains(&name.to_lowercase().as_str())
        };
        let positive = |column: Column| match column.classes {
            Some([_, second]) if !is_plain(second) => 1 - predicted_class(&counts[column.scores]),
            _ => 1,
        };
        self.task().columns().map(positive).collect()
    }

    /// For each graph, the kind of which every fold and sample is to have its share: the rarest of its classes, or
    /// where all targets are numbers the quantile of the first that it has.
    pub fn strata(&self) -> Vec<u32> {
        if self.task().columns().all(|column| column.classes.is_none()) {
            return self.quantiles();
        }
        let counts = self.counts();
        let rarest = |place| self.outputs(place).min_by_key(|&output| counts[output]).unwrap_or(0) as u32;
        (0..self.len()).map(rarest).collect()
    }

    fn quantiles(&self) -> Vec<u32> {
        let first = |place: usize| self.row(place).iter().position(|value| !value.is_nan()).unwrap_or(0);
        let value = |place: usize| self.row(place)[first(place)];
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by(|&a, &b| first(a).cmp(&first(b)).then(value(a).total_cmp(&value(b))));
        let mut strata = vec![0; self.len()];
        for run in order.chunk_by(|&a, &b| first(a) == first(b)) {
            let quantiles = (run.len() / QUANTILE_GRAPHS).clamp(1, QUANTILES);
            for (rank, &place) in run.iter().enumerate() {
                strata[place] = (first(place) * QUANTILES + rank * quantiles / run.len()) as u32;
            }
        }
        strata
    }

    /// The places in a row of scores of a graph's classes and numbers. A class that no model knows has none.
    fn outputs(&self, place: usize) -> impl Iterator<Item = usize> {
        let known = self.task().columns().zip(self.row(place)).filter(|(_, value)| !value.is_nan());
        known.filter_map(|(mut column, &value)| column.scores.nth(column.classes.map_or(0, |_| value as usize)))
    }
}
