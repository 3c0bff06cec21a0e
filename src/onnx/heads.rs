//! What a network's last layer stands for, and the loss and the scores that follow from it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::tensor::{Dimension, Tensor};

/// One target's columns in the last layer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    /// A logit for each of so many classes.
    Classes(usize),
    /// A number, as its distance from the mean in deviations.
    Number { mean: f64, deviation: f64 },
}

impl Head {
    pub fn width(self) -> usize {
        self.classes().unwrap_or(1)
    }

    pub fn classes(self) -> Option<usize> {
        if let Self::Classes(count) = self { Some(count) } else { None }
    }
}

/// What a batch's last layer gives in training.
pub(super) struct Objective {
    pub loss: Tensor,
    /// The logarithm of each class's probability, and each number in deviations.
    pub log_scores: Tensor,
}

/// The sum of the cross-entropies and squared errors, each times its entry in the input `targets`.
///
/// That entry is in the column of the right class, and zero in the others. It is zero for a missing value, which so has
/// no part in the loss. The input `values` has the right numbers.
pub(super) fn objective(heads: &[Head], logits: &Tensor) -> Objective {
    let input = |name| Tensor::input(name, logits.shape()[0].clone(), logits.length(1));
    let mut log_scores = Vec::new();
    let mut minus_losses = Vec::new();
    for run in runs(heads) {
        let scores = run.of(logits, Tensor::log_softmax);
        minus_losses.push(if run.classes.is_some() {
            scores.clone()
        } else {
            let errors = &scores - &input("values").columns(run.columns);
            &(&errors * &errors) * -1.0
        });
        log_scores.push(scores);
    }
    let loss = Tensor::concatenate(&minus_losses, 1).dot(&(&input("targets") * -1.0));
    Objective { loss, log_scores: Tensor::concatenate(&log_scores, 1) }
}

/// Each class's probability, and each number in its own units.
pub(super) fn scores(heads: &[Head], logits: &Tensor) -> Tensor {
    let scores_of = |run: Run| {
        let scores = run.of(logits, Tensor::softmax);
        if run.classes.is_some() {
            return scores;
        }
        let mut means = Vec::new();
        let mut deviations = Vec::new();
        for head in run.heads {
            if let Head::Number { mean, deviation } = *head {
                means.push(mean as f32);
                deviations.push(deviation as f32);
            }
        }
        let row = |values| Tensor::constant("", [1, run.heads.len()], values);
        scores * &row(deviations) + &row(means)
    };
    Tensor::concatenate(&runs(heads).map(scores_of).collect::<Vec<_>>(), 1)
}

/// Neighbouring heads of one kind and width, which a few operators serve however many they are.
struct Run<'a> {
    heads: &'a [Head],
    columns: Range<usize>,
    classes: Option<usize>,
}

fn runs(heads: &[Head]) -> impl Iterator<Item = Run<'_>> {
    let mut end = 0;
    heads.chunk_by(|left, right| left.classes() == right.classes()).map(move |heads| {
        let start = end;
        end += heads.len() * heads[0].width();
        Run { heads, columns: start..end, classes: heads[0].classes() }
    })
}

impl Run<'_> {
    /// Its columns of `logits`, with each head's classes put through `normalise`.
    fn of(&self, logits: &Tensor, normalise: fn(&Tensor) -> Tensor) -> Tensor {
        let own = logits.columns(self.columns.clone());
        match self.classes {
            None => own,
            Some(_) if self.heads.len() == 1 => normalise(&own),
            Some(classes) => {
                let axis = Dimension::Named(format!("heads_{}", self.columns.start));
                normalise(&own.view(axis, &[classes])).view(own.shape()[0].clone(), &[self.columns.len()])
            }
        }
    }
}
