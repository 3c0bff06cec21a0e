//! Measures of a model's answers: those that choose its settings, and those of a report, as scikit-learn defines them.

use super::data::Part;
use super::error::TrainError;
use super::splits::Holdout;
use super::study::Study;
use crate::model::{Validation, predicted_class};

/// Holds scores against the targets of some holdouts. A search knows of targets and metrics only through this.
pub(super) struct Judge {
    holdouts: Vec<Truth>,
}

struct Truth {
    /// Of the held-out graphs.
    classes: Vec<u32>,
    /// Of each class, as the holdout's training graphs decide it.
    weights: Vec<f64>,
}

/// Weighted means over the holdouts.
#[derive(Clone, Copy)]
pub(super) struct Score {
    /// The accuracy.
    pub value: f64,
    log_likelihood: f64,
}

/// What settings are compared by. The greater is the better.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Merit {
    /// In billionths, so that equal scores are equal however they were added up.
    value: i64,
    tie_break: f64,
}

impl Judge {
    pub fn new(study: Study, holdouts: &[Holdout]) -> Result<Self, TrainError> {
        let truth = |holdout: &Holdout| {
            Ok(Truth { classes: holdout.held_out.classes()?, weights: study.class_weights(&holdout.train)? })
        };
        Ok(Self { holdouts: holdouts.iter().map(truth).collect::<Result<_, TrainError>>()? })
    }

    /// `scores` has, for each holdout, a row for each held-out graph.
    pub fn score<'a>(&self, scores: impl Iterator<Item = &'a [f32]>) -> Score {
        let mut score = Score { value: 0.0, log_likelihood: 0.0 };
        for (Truth { classes, weights }, scores) in self.holdouts.iter().zip(scores) {
            let total: f64 = classes.iter().map(|&class| weights[class as usize]).sum();
            for (row, &class) in scores.chunks(weights.len()).zip(classes) {
                let share = weights[class as usize] / total / self.holdouts.len() as f64;
                score.value += share * f64::from(predicted_class(row) == class as usize);
                score.log_likelihood += share * f64::from(row[class as usize].max(1e-9)).ln();
            }
        }
        score
    }

    /// A score that `is_doubted` counts for one standard error less.
    pub fn merit(&self, score: Score, is_doubted: bool) -> Merit {
        let variance = (score.value * (1.0 - score.value)).max(0.0) / self.graphs() as f64;
        let doubt = if is_doubted { variance.sqrt() } else { 0.0 };
        Merit { value: ((score.value - doubt) * 1e9).round() as i64, tie_break: score.log_likelihood }
    }

    /// The plain accuracy on one holdout.
    pub fn accuracy(&self, holdout: usize, scores: &[f32]) -> f64 {
        let Truth { classes, weights } = &self.holdouts[holdout];
        right_answers(scores.chunks(weights.len()), classes) as f64 / classes.len() as f64
    }

    /// What a model records of its validation, given a row for each held-out graph, holdout after holdout.
    pub fn validation<'a, T: PartialOrd + 'a>(&self, rows: impl Iterator<Item = &'a [T]>) -> Validation {
        let right = right_answers(rows, self.holdouts.iter().flat_map(|truth| &truth.classes));
        Validation { accuracy: right as f64 / self.graphs() as f64, graphs: self.graphs(), folds: self.holdouts.len() }
    }

    fn graphs(&self) -> usize {
        self.holdouts.iter().map(|truth| truth.classes.len()).sum()
    }
}

/// How many rows of scores predict their graph's class.
fn right_answers<'a, 'b, T: PartialOrd + 'a>(
    rows: impl Iterator<Item = &'a [T]>,
    truth: impl IntoIterator<Item = &'b u32>,
) -> usize {
    rows.zip(truth).filter(|&(row, &class)| predicted_class(row) == class as usize).count()
}

/// The accuracy on `test` of always answering the commonest class of `train`.
pub(super) fn majority_rate(train: &Part, test: &Part) -> Result<f64, TrainError> {
    Ok(test.class_sizes()?[predicted_class(&train.class_sizes()?)] as f64 / test.len() as f64)
}

/// `counts[true class][predicted class]`.
pub(super) struct Confusion {
    pub counts: Vec<Vec<usize>>,
}

impl Confusion {
    pub fn new(classes: usize) -> Self {
        Self { counts: vec![vec![0; classes]; classes] }
    }

    pub fn add(&mut self, class: u32, predicted: usize) {
        self.counts[class as usize][predicted] += 1;
    }

    pub fn accuracy(&self) -> Option<f64> {
        let total: usize = self.counts.iter().flatten().sum();
        let right: usize = self.counts.iter().enumerate().map(|(class, row)| row[class]).sum();
        (total > 0).then(|| right as f64 / total as f64)
    }

    /// The mean F1 score of the classes that occur or are predicted.
    pub fn macro_f1(&self) -> f64 {
        let f1 = |(class, row): (usize, &Vec<usize>)| {
            let both: usize = row.iter().chain(self.counts.iter().map(|row| &row[class])).sum();
            (both > 0).then(|| 2.0 * row[class] as f64 / both as f64)
        };
        mean(self.counts.iter().enumerate().filter_map(f1)).unwrap_or(0.0)
    }
}

/// The area under the ROC curve of each class against the rest, as a mean over the classes that occur.
/// None if only one does.
pub(super) fn roc_auc(classes: &[u32], scores: &[Vec<f64>]) -> Option<f64> {
    let against_rest = |class: usize| {
        let mut ranked: Vec<_> =
            scores.iter().zip(classes).map(|(row, &truth)| (row[class], truth as usize == class)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut inside, mut outside, mut wins) = (0.0, 0.0, 0.0);
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            let members = tied.iter().filter(|graph| graph.1).count() as f64;
            let others = tied.len() as f64 - members;
            wins += members * (outside + others / 2.0);
            inside += members;
            outside += others;
        }
        (inside * outside > 0.0).then(|| wins / (inside * outside))
    };
    // Of two classes, the second's curve is the usual one, and the first's is its mirror image.
    let count = scores.first()?.len();
    mean((usize::from(count == 2)..count).filter_map(against_rest))
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tied_scores_count_half() {
        let scores = [0.1, 0.4, 0.4, 0.8].map(|p| vec![1.0 - p, p]);
        assert_eq!(roc_auc(&[0, 0, 1, 1], &scores), Some(3.5 / 4.0));
        assert_eq!(roc_auc(&[1, 1, 1, 1], &scores), None);
    }

    #[test]
    fn macro_f1_leaves_out_a_class_that_is_neither_met_nor_predicted() {
        let confusion = Confusion { counts: vec![vec![2, 1, 0], vec![0, 1, 0], vec![0, 0, 0]] };
        assert_eq!(confusion.accuracy(), Some(0.75));
        assert_eq!(confusion.macro_f1(), (4.0 / 5.0 + 2.0 / 3.0) / 2.0);
    }
}
