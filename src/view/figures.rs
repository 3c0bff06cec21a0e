//! How the figures of a report are named and rounded, in text and on the page alike.

use strum::VariantArray;

use super::markup::percent;
use crate::model::{Metric, significant};
use crate::train::{Metrics, Report};

/// One of the measures in [`Metrics`].
#[derive(Clone, Copy, PartialEq)]
pub struct Figure {
    pub key: &'static str,
    pub label: &'static str,
    pub unit: Unit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// A share, shown in percent.
    Percent,
    /// A number of about 1.
    Plain,
    /// That of the target.
    Own,
}

impl From<Metric> for Figure {
    fn from(metric: Metric) -> Self {
        let unit = match metric {
            Metric::Accuracy => Unit::Percent,
            Metric::Rmse | Metric::Mae => Unit::Own,
            _ => Unit::Plain,
        };
        Self { key: metric.key(), label: metric.label(), unit }
    }
}

impl Figure {
    /// Those that choose no settings.
    const OTHERS: [Self; 4] = [
        Self { key: "macro_f1", label: "macro F1", unit: Unit::Plain },
        Self { key: "r2", label: "R²", unit: Unit::Plain },
        Self { key: "coverage", label: "90% coverage", unit: Unit::Percent },
        Self { key: "interval_width", label: "interval width", unit: Unit::Own },
    ];

    /// The report's own metric, and then the others that it has.
    pub fn all_of(report: &Report) -> Vec<Self> {
        let first = Self::from(report.metric);
        let all = Metric::VARIANTS.iter().map(|&metric| metric.into()).chain(Self::OTHERS);
        let others = all.filter(|figure| *figure != first && report.metrics.contains_key(figure.key));
        [first].into_iter().chain(others).collect()
    }

    pub fn of(self, metrics: &Metrics) -> Option<f64> {
        metrics.get(self.key).copied()
    }

    /// Its value in `metrics`, or a dash.
    pub fn show(self, metrics: &Metrics) -> String {
        match (self.of(metrics), self.unit) {
            (None, _) => "–".into(),
            (Some(value), Unit::Percent) => percent(value),
            (Some(value), Unit::Plain) => format!("{value:.3}"),
            (Some(value), Unit::Own) => significant(value),
        }
    }

    /// The same with its spread, if there are several `folds`.
    pub fn with_spread(self, metrics: &Metrics, spreads: &Metrics, folds: usize) -> String {
        if folds == 1 || self.of(metrics).is_none() {
            return self.show(metrics);
        }
        format!("{} ± {}", self.show(metrics), self.show(spreads).trim_end_matches('%'))
    }

    /// Its label at the head of a column or a row.
    pub fn heading(self) -> String {
        let (first, rest) = self.label.split_at(1);
        first.to_uppercase() + rest
    }
}
