//! From a task's targets to the columns that a regression fits, and back to a row of scores.

use serde::{Deserialize, Serialize};

use crate::model::calibration::Scaling;
use crate::model::task::{Column, Task};

/// The slope of the logit at one half, which makes an estimated share a fair first guess of one.
const LOGIT_SLOPE: f64 = 4.0;

/// A column that the regression fits, once it is standardised: a number, or 1 for a class and 0 for the others.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Response {
    pub target: usize,
    /// Of two classes, only the second has a column.
    pub class: Option<usize>,
    pub mean: f64,
    pub deviation: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Readout {
    pub responses: Vec<Response>,
    /// For each target of classes, what makes probabilities of its logits.
    pub scalings: Vec<Option<Scaling>>,
}

/// A score as a linear function of the regression's results.
pub(super) struct Line {
    pub intercept: f64,
    pub slopes: Vec<f64>,
}

impl Response {
    /// The classes of a target that have a column, or one `None` for a number.
    pub fn classes(column: &Column) -> Vec<Option<usize>> {
        match column.classes {
            None => vec![None],
            Some([_, _]) => vec![Some(1)],
            Some(names) => (0..names.len()).map(Some).collect(),
        }
    }

    /// The standardised value for a graph with these `targets`, or `None` if it is missing.
    pub fn of(&self, targets: &[f64]) -> Option<f64> {
        let target = Some(targets[self.target]).filter(|value| !value.is_nan())?;
        let value = self.class.map_or(target, |class| f64::from(target == class as f64));
        Some((value - self.mean) / self.deviation)
    }
}

impl Readout {
    /// Fills a row of scores from the regression's `results`, with logits for the classes.
    pub fn logits(&self, task: &Task, results: &[f64], scores: &mut [f64]) {
        let mut values = self.responses.iter().zip(results).map(|(own, result)| own.mean + own.deviation * result);
        let mut next = || values.next().expect("the readout fits the task");
        for column in task.columns() {
            match (column.classes, &mut scores[column.scores]) {
                (None, scores) => scores.fill_with(&mut next),
                (Some(_), [first, second]) => {
                    *second = LOGIT_SLOPE * (next() - 0.5) / 2.0;
                    *first = -*second;
                }
                (Some(_), scores) => scores.fill_with(|| LOGIT_SLOPE * next()),
            }
        }
    }

    /// The same with probabilities.
    pub fn score(&self, task: &Task, results: &[f64], scores: &mut [f64]) {
        self.logits(task, results, scores);
        for (column, scaling) in task.columns().zip(&self.scalings) {
            scaling.iter().for_each(|scaling| scaling.soften(&mut scores[column.scores.clone()]));
        }
    }

    /// The number at `output` in a row of scores, or the log-odds of the class there against its `rival`.
    pub(super) fn line(&self, task: &Task, output: usize, rival: Option<usize>) -> Line {
        let column = task.columns().find(|column| column.scores.contains(&output)).expect("the task has that score");
        let score = |response: Option<usize>| {
            let results: Vec<f64> = (0..self.responses.len()).map(|at| f64::from(Some(at) == response)).collect();
            let mut scores = vec![0.0; task.outputs()];
            self.logits(task, &results, &mut scores);
            let scaled = |at: usize| match &self.scalings[column.index] {
                Some(Scaling { scale, offsets }) => scale * scores[at] + offsets[at - column.scores.start],
                None => scores[at],
            };
            scaled(output) - rival.map_or(0.0, scaled)
        };
        let intercept = score(None);
        Line { intercept, slopes: (0..self.responses.len()).map(|at| score(Some(at)) - intercept).collect() }
    }

    pub(super) fn fits(&self, task: &Task) -> bool {
        let responses: usize = task.columns().map(|column| Response::classes(&column).len()).sum();
        let offsets = self.scalings.iter().map(|scaling| Some(scaling.as_ref()?.offsets.len()));
        responses == self.responses.len() && offsets.eq(task.columns().map(|column| Some(column.classes?.len())))
    }
}
