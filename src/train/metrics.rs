//! Measures of a model's answers, as scikit-learn defines them.

use std::collections::BTreeMap;

use super::data::Part;
use crate::model::{Column, Metric, predicted_class};

/// Measures by name, such as `roc_auc`. One that is undefined, or of another kind of target, is left out.
pub type Metrics = BTreeMap<&'static str, f64>;

/// The answers for one target, beside the truth. Graphs whose value is missing are left out.
#[derive(Clone, Debug)]
pub(crate) struct Marked {
    /// Each graph's number, or the place of its class.
    pub truth: Vec<f64>,
    /// `width` for each graph.
    scores: Vec<f64>,
    /// The number of classes, or 1 for numbers.
    pub width: usize,
}

/// How many graphs score at least some threshold for a class.
#[derive(Clone, Copy, Default)]
pub(crate) struct Threshold {
    /// Those of the class.
    pub hits: f64,
    /// The others.
    pub false_alarms: f64,
}

impl Marked {
    pub(super) fn empty(width: usize) -> Self {
        Self { truth: Vec::new(), scores: Vec::new(), width }
    }

    /// `rows` has a whole row of scores for each graph of `part`.
    pub(super) fn new<'a, T: Copy + Into<f64> + 'a>(
        column: &Column,
        part: &Part,
        rows: impl Iterator<Item = &'a [T]>,
    ) -> Self {
        let mut marked = Self::empty(column.scores.len());
        for (truth, row) in part.column(column.index).zip(rows) {
            marked.push(truth, &row[column.scores.clone()]);
        }
        marked
    }

    /// Classes beyond those of `scores`, which the model does not know, get no probability.
    pub(super) fn push<T: Copy + Into<f64>>(&mut self, truth: f64, scores: &[T]) {
        if !truth.is_nan() {
            self.truth.push(truth);
            self.scores.extend(scores.iter().map(|&score| score.into()));
            self.scores.resize(self.truth.len() * self.width, 0.0);
        }
    }

    /// Each graph's truth and scores.
    pub fn graphs(&self) -> impl Iterator<Item = (f64, &[f64])> + Clone {
        self.truth.iter().copied().zip(self.scores.chunks(self.width))
    }

    /// `weights` are the classes', and count for accuracy and log loss. `positive` is the one of two that is sought.
    pub(super) fn measure(&self, metric: Metric, weights: Option<&[f64]>, positive: usize) -> Option<f64> {
        match metric {
            Metric::Accuracy => {
                self.weighted_mean(weights, |class, scores| f64::from(predicted_class(scores) == class))
            }
            Metric::LogLoss => self.log_loss(weights, f64::EPSILON),
            Metric::RocAuc => mean(self.sought(positive).filter_map(|class| roc_auc(&self.thresholds(class)))),
            Metric::AveragePrecision => {
                mean(self.sought(positive).filter_map(|class| average_precision(&self.thresholds(class))))
            }
            Metric::Rmse => mean(self.errors().map(|error| error * error)).map(f64::sqrt),
            Metric::Mae => mean(self.errors()),
        }
    }

    /// All that a report gives of this target.
    pub(super) fn metrics(&self, positive: usize) -> Metrics {
        let measured = |&metric: &Metric| (metric.key(), self.measure(metric, None, positive));
        let all: Vec<_> = if self.width == 1 {
            [Metric::Rmse, Metric::Mae].iter().map(measured).chain([("r2", self.r2())]).collect()
        } else {
            let chosen = [Metric::Accuracy, Metric::LogLoss, Metric::RocAuc, Metric::AveragePrecision];
            chosen.iter().map(measured).chain([("macro_f1", self.macro_f1())]).collect()
        };
        all.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// No probability counts as less than `least`.
    pub(super) fn log_loss(&self, weights: Option<&[f64]>, least: f64) -> Option<f64> {
        self.weighted_mean(weights, |class, scores| -scores[class].max(least).ln())
    }

    /// How far each predicted number is from the truth.
    pub fn errors(&self) -> impl Iterator<Item = f64> + Clone {
        self.graphs().map(|(truth, scores)| (scores[0] - truth).abs())
    }

    /// The classes whose curves count: of two only the one that is sought, and of more each against the rest.
    pub fn sought(&self, positive: usize) -> std::ops::Range<usize> {
        if self.width == 2 { positive..positive + 1 } else { 0..self.width }
    }

    /// The counts at each different score for `class`, from above the greatest down to the least.
    pub fn thresholds(&self, class: usize) -> Vec<Threshold> {
        let mut ranked: Vec<_> =
            self.graphs().map(|(truth, scores)| (scores[class], truth as usize == class)).collect();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut passed = Threshold::default();
        let mut thresholds = vec![passed];
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            let hits = tied.iter().filter(|&&(_, is_hit)| is_hit).count();
            passed.hits += hits as f64;
            passed.false_alarms += (tied.len() - hits) as f64;
            thresholds.push(passed);
        }
        thresholds
    }

    /// `counts[true class][predicted class]`.
    pub(super) fn confusion(&self) -> Vec<Vec<usize>> {
        let mut counts = vec![vec![0; self.width]; self.width];
        self.graphs().for_each(|(truth, scores)| counts[truth as usize][predicted_class(scores)] += 1);
        counts
    }

    /// The mean F1 score of the classes that occur or are predicted.
    fn macro_f1(&self) -> Option<f64> {
        let counts = self.confusion();
        let f1 = |(class, row): (usize, &Vec<usize>)| {
            let both: usize = row.iter().chain(counts.iter().map(|row| &row[class])).sum();
            (both > 0).then(|| 2.0 * row[class] as f64 / both as f64)
        };
        mean(counts.iter().enumerate().filter_map(f1))
    }

    /// The share of the variance that is explained, if there is any.
    fn r2(&self) -> Option<f64> {
        let centre = mean(self.truth.iter().copied())?;
        let total: f64 = self.truth.iter().map(|truth| (truth - centre).powi(2)).sum();
        let varies = self.truth.iter().any(|&truth| truth != self.truth[0]);
        varies.then(|| 1.0 - self.errors().map(|error| error * error).sum::<f64>() / total)
    }

    fn weighted_mean(&self, weights: Option<&[f64]>, value: impl Fn(usize, &[f64]) -> f64) -> Option<f64> {
        let weight = |truth: f64| weights.map_or(1.0, |weights| weights[truth as usize]);
        let total: f64 = self.truth.iter().map(|&truth| weight(truth)).sum();
        let sum: f64 = self.graphs().map(|(truth, scores)| weight(truth) * value(truth as usize, scores)).sum();
        (total > 0.0).then(|| sum / total)
    }
}

/// The counts of all graphs, if some are of the class and some are not.
pub(crate) fn totals(thresholds: &[Threshold]) -> Option<Threshold> {
    thresholds.last().copied().filter(|all| all.hits > 0.0 && all.false_alarms > 0.0)
}

fn roc_auc(thresholds: &[Threshold]) -> Option<f64> {
    let all = totals(thresholds)?;
    let strip = |[a, b]: &[Threshold; 2]| (b.false_alarms - a.false_alarms) * (a.hits + b.hits) / 2.0;
    Some(thresholds.array_windows().map(strip).sum::<f64>() / (all.hits * all.false_alarms))
}

fn average_precision(thresholds: &[Threshold]) -> Option<f64> {
    let all = totals(thresholds)?;
    let step = |[a, b]: &[Threshold; 2]| (b.hits - a.hits) * b.hits / (b.hits + b.false_alarms);
    Some(thresholds.array_windows().map(step).sum::<f64>() / all.hits)
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// The population standard deviation.
pub(super) fn deviation(values: &[f64]) -> Option<f64> {
    let centre = mean(values.iter().copied())?;
    mean(values.iter().map(|value| (value - centre).powi(2))).map(f64::sqrt)
}

/// For each measure, the `summary` of its values in those of `all` that have it.
pub(super) fn summarise<'a>(all: impl Iterator<Item = &'a Metrics>, summary: fn(&[f64]) -> Option<f64>) -> Metrics {
    let mut values = BTreeMap::<_, Vec<f64>>::new();
    all.flatten().for_each(|(&key, &value)| values.entry(key).or_default().push(value));
    values.into_iter().filter_map(|(key, values)| Some((key, summary(&values)?))).collect()
}

/// The mean of each measure.
pub(super) fn means<'a>(all: impl Iterator<Item = &'a Metrics>) -> Metrics {
    summarise(all, |values| mean(values.iter().copied()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(width: usize, graphs: &[(f64, &[f64])]) -> Marked {
        let mut marked = Marked::empty(width);
        graphs.iter().for_each(|&(truth, scores)| marked.push(truth, scores));
        marked
    }

    #[test]
    fn tied_scores_count_half_and_missing_values_not_at_all() {
        let tied = &[0.6, 0.4];
        let graphs = [(0.0, &[0.9, 0.1][..]), (0.0, tied), (1.0, tied), (f64::NAN, tied), (1.0, &[0.2, 0.8])];
        let metrics = marked(2, &graphs).metrics(1);
        assert_eq!(metrics["roc_auc"], 3.5 / 4.0);
        assert_eq!(metrics["average_precision"], (1.0 + 2.0 / 3.0) / 2.0);
        assert!(!marked(2, &graphs[2..]).metrics(1).contains_key("roc_auc"));
    }

    #[test]
    fn macro_f1_leaves_out_a_class_that_is_neither_met_nor_predicted() {
        let [first, second] = [&[1.0, 0.0][..], &[0.0, 1.0]];
        let metrics = marked(3, &[(0.0, first), (0.0, first), (0.0, second), (1.0, second)]).metrics(1);
        assert_eq!(metrics["accuracy"], 0.75);
        assert_eq!(metrics["macro_f1"], (4.0 / 5.0 + 2.0 / 3.0) / 2.0);
    }
}
