//! What settings are chosen by.

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::task::Target;

/// A measure of how good predictions are, as scikit-learn defines it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// The share of right classes
    #[default]
    Accuracy,
    /// The mean negative logarithm of the right class's probability
    LogLoss,
    /// The area under the ROC curve
    RocAuc,
    /// The area under the precision-recall curve, as a sum of steps
    AveragePrecision,
    /// The root of the mean squared error
    Rmse,
    /// The mean absolute error
    Mae,
}

impl Metric {
    /// Whether less is better.
    pub fn is_loss(self) -> bool {
        matches!(self, Self::LogLoss | Self::Rmse | Self::Mae)
    }

    /// Its key in a report's metrics.
    pub fn key(self) -> &'static str {
        match self {
            Self::Accuracy => "accuracy",
            Self::LogLoss => "log_loss",
            Self::RocAuc => "roc_auc",
            Self::AveragePrecision => "average_precision",
            Self::Rmse => "rmse",
            Self::Mae => "mae",
        }
    }

    /// Its name in a sentence.
    pub fn label(self) -> &'static str {
        match self {
            Self::Accuracy => "accuracy",
            Self::LogLoss => "log loss",
            Self::RocAuc => "ROC AUC",
            Self::AveragePrecision => "average precision",
            Self::Rmse => "RMSE",
            Self::Mae => "MAE",
        }
    }

    /// A value of it, rounded for people.
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Accuracy => format!("{:.1}%", 100.0 * value),
            Self::Rmse | Self::Mae => significant(value),
            _ => format!("{value:.3}"),
        }
    }

    /// Whether it can measure this kind of target.
    pub(crate) fn suits(self, target: &Target) -> bool {
        matches!(self, Self::Rmse | Self::Mae) == target.classes().is_none()
    }
}

/// A number of any size, to about four digits.
pub(crate) fn significant(value: f64) -> String {
    match value.abs() {
        0.0 | 0.1..10.0 => format!("{value:.3}"),
        1e-3..1e6 => format!("{value:.*}", (3 - value.abs().log10().floor() as i32).max(0) as usize),
        _ => format!("{value:.3e}"),
    }
}
