//! What settings are chosen by. A search knows of targets and metrics only through this.

use serde::{Deserialize, Serialize};

use super::data::Part;
use super::error::TrainError;
use super::metrics::{Marked, mean};
use super::splits::Holdout;
use super::study::Study;
use crate::model::{Column, Metric, Task, Validation};

/// The least probability that breaks ties, so that one wild answer does not decide.
const LEAST_LIKELIHOOD: f64 = 1e-9;

/// Holds scores against the targets of some holdouts.
pub(super) struct Judge {
    task: Task,
    metric: Metric,
    holdouts: Vec<Truth>,
    /// For each target, the class that is sought.
    positives: Vec<usize>,
    /// For each target, the size of a typical error: a number's deviation, and 1 for classes.
    units: Vec<f64>,
}

struct Truth {
    held_out: Part,
    /// For each place in a row of scores, as the holdout's training graphs decide it.
    weights: Vec<f64>,
}

/// Means over the holdouts and the targets.
#[derive(Clone, Copy, Debug)]
pub(super) struct Score {
    /// The metric, over the targets that it suits, unless it is undefined for all of them.
    pub value: Option<f64>,
    /// Over all targets, each in its own unit, with losses negated.
    gain: f64,
    log_likelihood: f64,
}

/// What settings are compared by. The greater is the better.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(super) struct Merit {
    /// In billionths, so that equal scores are equal however they were added up.
    value: i64,
    tie_break: f64,
}

impl Judge {
    /// There is at least one holdout.
    pub fn new(study: Study, holdouts: &[Holdout]) -> Result<Self, TrainError> {
        let train = &holdouts[0].train;
        let truth = |holdout: &Holdout| {
            Ok(Truth { held_out: holdout.held_out.clone(), weights: study.class_weights(&holdout.train)? })
        };
        let unit = |column: Column| column.classes.map_or_else(|| train.moments(column.index).deviation, |_| 1.0);
        Ok(Self {
            task: study.task.clone(),
            metric: study.metric(train),
            holdouts: holdouts.iter().map(truth).collect::<Result<_, TrainError>>()?,
            positives: train.positives(),
            units: study.task.columns().map(unit).collect(),
        })
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// `scores` has, for each holdout, a row for each held-out graph.
    pub fn score<'a, T: Copy + Into<f64> + 'a>(&self, scores: impl Iterator<Item = &'a [T]>) -> Score {
        let scores: Vec<&[T]> = scores.collect();
        let each: Vec<Score> = self.task.columns().map(|column| self.score_column(&column, &scores)).collect();
        let suited = each.iter().zip(self.task.targets()).filter(|(_, target)| self.metric.suits(target));
        Score {
            value: mean(suited.filter_map(|(score, _)| score.value)),
            gain: mean(each.iter().filter(|score| score.value.is_some()).map(|score| score.gain)).unwrap_or(0.0),
            log_likelihood: mean(each.iter().map(|score| score.log_likelihood)).unwrap_or(0.0),
        }
    }

    fn score_column<T: Copy + Into<f64>>(&self, column: &Column, scores: &[&[T]]) -> Score {
        let metric = match column.classes {
            _ if self.metric.suits(&self.task.targets()[column.index]) => self.metric,
            Some(_) => Metric::RocAuc,
            None => Metric::Rmse,
        };
        let unit = self.units[column.index];
        let mut values = Vec::new();
        let mut losses = Vec::new();
        for (truth, scores) in self.holdouts.iter().zip(scores) {
            let marked = Marked::new(column, &truth.held_out, scores.chunks(truth.weights.len()));
            let weights = Some(&truth.weights[column.scores.clone()]);
            values.extend(marked.measure(metric, weights, self.positives[column.index]));
            losses.extend(match column.classes {
                Some(_) => marked.log_loss(weights, LEAST_LIKELIHOOD),
                None => mean(marked.errors().map(|error| (error / unit).powi(2) / 2.0)),
            });
        }
        let value = mean(values.into_iter());
        let sign = if metric.is_loss() { -1.0 } else { 1.0 };
        Score {
            value,
            gain: sign * value.unwrap_or(0.0) / unit,
            log_likelihood: -mean(losses.into_iter()).unwrap_or(0.0),
        }
    }

    /// A score that `is_doubted` counts for about one standard error less.
    pub fn merit(&self, score: Score, is_doubted: bool) -> Merit {
        let gain = score.gain;
        if !(gain.is_finite() && score.log_likelihood.is_finite()) {
            return Merit { value: i64::MIN, tie_break: f64::MIN };
        }
        // That of a rate, or of the deviation of normal errors.
        let variance = if self.metric.is_loss() { gain * gain / 2.0 } else { (gain * (1.0 - gain)).max(0.0) };
        let doubt = if is_doubted { (variance / self.graphs() as f64).sqrt() } else { 0.0 };
        Merit { value: ((gain - doubt) * 1e9).round() as i64, tie_break: score.log_likelihood }
    }

    /// The plain accuracy on one holdout, for a single column of classes.
    pub fn accuracy<T: Copy + Into<f64>>(&self, holdout: usize, scores: &[T]) -> Option<f64> {
        let classes = self.task.classes()?.len();
        let marked =
            Marked::new(&self.task.columns().next()?, &self.holdouts[holdout].held_out, scores.chunks(classes));
        marked.measure(Metric::Accuracy, None, 0)
    }

    /// What a model records of its validation, given a row for each held-out graph, holdout after holdout.
    pub fn validation<'a, T: Copy + Into<f64> + 'a>(&self, mut rows: impl Iterator<Item = &'a [T]>) -> Validation {
        let own = |truth: &Truth| rows.by_ref().take(truth.held_out.len()).flatten().copied().collect();
        let scores: Vec<Vec<T>> = self.holdouts.iter().map(own).collect();
        let right = |(holdout, truth): (usize, &Truth)| {
            Some((self.accuracy(holdout, &scores[holdout])? * truth.held_out.len() as f64).round())
        };
        let right: Option<f64> = self.holdouts.iter().enumerate().map(right).sum();
        Validation {
            metric: self.metric,
            value: self.score(scores.iter().map(Vec::as_slice)).value,
            accuracy: right.map(|right| right / self.graphs() as f64),
            graphs: self.graphs(),
            folds: self.holdouts.len(),
        }
    }

    fn graphs(&self) -> usize {
        self.holdouts.iter().map(|truth| truth.held_out.len()).sum()
    }
}
