//! What held-out graphs showed of a model's errors, and how prediction allows for it.

use serde::{Deserialize, Serialize};

use super::task::Column;

/// The least probability that is told from zero. Networks compute in single precision.
const LEAST: f64 = 1e-30;

/// How one target's scores are to be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Calibration {
    /// As the classifier gives them.
    None,
    /// Its probabilities are rescaled.
    Scaling(Scaling),
    /// The true value is within so much of the predicted one nine times in ten.
    HalfWidth(f64),
}

/// Probabilities *p* become `softmax(scale * ln p + offsets)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// Positive: the inverse of the temperature.
    pub scale: f64,
    /// One for each class.
    pub offsets: Vec<f64>,
}

impl Scaling {
    pub(crate) fn logit(probability: f64) -> f64 {
        libm::log(probability.max(LEAST))
    }

    /// Turns one graph's logits into its probabilities.
    pub(crate) fn soften(&self, logits: &mut [f64]) {
        for (logit, offset) in logits.iter_mut().zip(&self.offsets) {
            *logit = self.scale * *logit + offset;
        }
        let greatest = logits.iter().copied().fold(f64::MIN, f64::max);
        logits.iter_mut().for_each(|logit| *logit = libm::exp(*logit - greatest));
        let total: f64 = logits.iter().sum();
        logits.iter_mut().for_each(|share| *share /= total);
    }
}

impl Calibration {
    /// Corrects one graph's scores for this target.
    pub(crate) fn apply(&self, scores: &mut [f64]) {
        if let Self::Scaling(scaling) = self {
            scores.iter_mut().for_each(|score| *score = Scaling::logit(*score));
            scaling.soften(scores);
        }
    }

    /// Half the width of a number's 90% interval.
    pub fn half_width(&self) -> Option<f64> {
        if let Self::HalfWidth(half_width) = *self { Some(half_width) } else { None }
    }

    pub(super) fn fits(&self, column: &Column) -> bool {
        match self {
            Self::None => true,
            Self::Scaling(scaling) => column.classes.is_some_and(|names| names.len() == scaling.offsets.len()),
            Self::HalfWidth(half_width) => column.classes.is_none() && *half_width >= 0.0,
        }
    }
}
