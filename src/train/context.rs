//! What puts an evaluation's figure in context: simpler models on the same folds, and the same model on less data.

use serde::Serialize;

use super::{Approach, EnsembleOptions, Report, Search, Split, TrainError};
use crate::model::EnsembleKind;

/// A learning curve has no point with fewer training graphs for each class than this, on average.
const FEWEST: usize = 10;

/// A simpler model's accuracy.
#[derive(Clone, Debug, Serialize)]
pub struct Baseline {
    /// Its name for `--model`.
    pub model: EnsembleKind,
    pub description: &'static str,
    pub accuracy: f64,
    pub std: f64,
}

/// The accuracy after training on part of each fold's training graphs.
#[derive(Clone, Debug, Serialize)]
pub struct CurvePoint {
    /// The mean number of training graphs.
    pub graphs: usize,
    pub accuracy: f64,
    /// Each fold's accuracy.
    pub folds: Vec<f64>,
}

impl Search<'_> {
    /// Adds the baselines, which take all but their kind from `options`, to the report on `splits`.
    pub fn add_baselines(
        &self,
        report: &mut Report,
        splits: &[Split],
        options: EnsembleOptions,
    ) -> Result<(), TrainError> {
        for (kind, description) in [
            (EnsembleKind::Wl, "Weisfeiler-Lehman, without trees"),
            (EnsembleKind::Blind, "Nodes alone, without edges"),
        ] {
            let approach = &Approach::Ensemble(EnsembleOptions { kind, ..options });
            let Report { accuracy, std, .. } = Search { approach, ..*self }.evaluate(splits, report.protocol)?;
            report.baselines.push(Baseline { model: kind, description, accuracy, std });
        }
        Ok(())
    }

    /// Adds the accuracy with an eighth, a quarter, half and all of the training graphs to the report on `splits`.
    pub fn add_learning_curve(&self, report: &mut Report, splits: &[Split]) -> Result<(), TrainError> {
        let point = |report: &Report, splits: &[Split]| CurvePoint {
            graphs: splits.iter().map(|split| split.train.indices.len()).sum::<usize>() / splits.len(),
            accuracy: report.accuracy,
            folds: report.folds.iter().map(|fold| fold.accuracy).collect(),
        };
        for divisor in [8, 4, 2] {
            let smaller: Vec<Split> = splits.iter().map(|split| split.thinned(divisor, self.seed)).collect();
            if smaller.iter().all(|split| split.train.indices.len() >= FEWEST * self.data.num_classes()) {
                report.learning_curve.push(point(&self.evaluate(&smaller, report.protocol)?, &smaller));
            }
        }
        report.learning_curve.push(point(report, splits));
        Ok(())
    }
}
