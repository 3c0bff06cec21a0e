//! The kernels on label counts.
//!
//! Each is a function of two graphs' *overlap* and of their overlaps with themselves, their *sizes*. The overlap is
//! `Σ xy`, or `Σ min(x, y)` for the min-max kernel. Both are whole numbers, and are computed exactly.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Features;
use super::float::Float;

/// A kernel by name.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum KernelKind {
    /// The dot product of the counts
    Linear,
    /// exp(-gamma * squared distance)
    Rbf,
    /// The sum of the smaller counts over the sum of the larger
    Minmax,
}

/// The RBF kernel's γ, or scikit-learn's rule for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected auto, scale or a positive number")]
pub enum Gamma {
    /// One over the number of labels.
    Auto,
    /// One over the number of labels times the variance of the counts.
    #[default]
    Scale,
    /// As given.
    #[serde(untagged)]
    Value(f64),
}

/// A kernel with its parameter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kernel", rename_all = "lowercase")]
pub enum Kernel {
    Linear,
    Rbf { gamma: f64 },
    Minmax,
}

impl Kernel {
    /// The kernel of that kind, with γ taken from these `rows` of `features` and from no others.
    pub fn new(kind: KernelKind, gamma: Gamma, features: &Features, rows: impl Iterator<Item = usize>) -> Self {
        match kind {
            KernelKind::Linear => Self::Linear,
            KernelKind::Rbf => Self::Rbf { gamma: gamma.resolve(features, rows) },
            KernelKind::Minmax => Self::Minmax,
        }
    }

    pub(crate) fn overlap(self) -> Overlap {
        if self == Self::Minmax { Overlap::Minimum } else { Overlap::Product }
    }

    /// The overlap with itself of a graph with these counts.
    pub(crate) fn size(self, counts: impl Iterator<Item = u32>) -> f64 {
        counts.map(f64::from).map(|count| if self == Self::Minmax { count } else { count * count }).sum()
    }

    /// The mean size of these `rows` of `features`.
    pub(crate) fn mean_size(self, features: &Features, rows: &[usize]) -> f64 {
        let size = |&row: &usize| self.size(features.row(row).iter().map(|&(_, count)| count));
        rows.iter().map(size).sum::<f64>() / rows.len() as f64
    }

    /// The kernel's value between a graph of that size and itself.
    pub(crate) fn diagonal(self, size: f64) -> f64 {
        if self == Self::Linear { size } else { 1.0 }
    }

    /// Turns the overlaps of a graph of size `size` with graphs of sizes `sizes` into kernel values.
    #[inline(always)]
    pub(crate) fn apply(self, size: f64, sizes: &[f64], overlaps: &mut [f64]) {
        let others = overlaps.iter_mut().zip(sizes).map(|(place, &size)| Other { size, overlap: *place, place });
        self.put_values(size, others, |place, value| *place = value);
    }

    /// Adds `weight` times those values to `sums`. Single precision fits twice as many into a vector.
    #[inline(always)]
    pub(crate) fn add_values(self, size: f64, sizes: &[f64], overlaps: &[f64], weight: f32, sums: &mut [f32]) {
        let others = sums.iter_mut().zip(sizes).zip(overlaps);
        let others = others.map(|((place, &size), &overlap)| Other { size, overlap, place });
        self.put_values(size, others, |sum, value| *sum += weight * value);
    }

    /// Whole numbers are subtracted before they are rounded, so that a graph's value with itself is exact.
    #[inline(always)]
    fn put_values<'a, F: Float + 'a>(
        self,
        size: f64,
        others: impl Iterator<Item = Other<'a, F>>,
        put: impl Fn(&mut F, F),
    ) {
        match self {
            Self::Linear => {
                for other in others {
                    put(other.place, F::nearest(other.overlap));
                }
            }
            Self::Rbf { gamma } => {
                for other in others {
                    put(other.place, F::nearest(-gamma * (size + other.size - 2.0 * other.overlap)).quick_exp());
                }
            }
            // Two graphs without nodes are alike, as any graph is like itself.
            Self::Minmax if size == 0.0 => {
                for other in others {
                    put(other.place, F::nearest(f64::from(other.size == 0.0)));
                }
            }
            Self::Minmax => {
                for other in others {
                    put(other.place, F::nearest(other.overlap) / F::nearest(size + other.size - other.overlap));
                }
            }
        }
    }
}

/// A graph that one is compared with, and the place for their kernel value.
struct Other<'a, F> {
    size: f64,
    overlap: f64,
    place: &'a mut F,
}

/// What two counts of one label add to the overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlap {
    Product,
    Minimum,
}

impl Gamma {
    fn resolve(self, features: &Features, rows: impl Iterator<Item = usize>) -> f64 {
        let mut seen = vec![false; features.labels().len()];
        let (mut graphs, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for row in rows {
            graphs += 1.0;
            for &(column, count) in features.row(row) {
                seen[column as usize] = true;
                sum += f64::from(count);
                squares += f64::from(count).powi(2);
            }
        }
        let labels = seen.iter().filter(|&&seen| seen).count().max(1) as f64;
        let variance = squares / (graphs * labels) - (sum / (graphs * labels)).powi(2);
        match self {
            Self::Auto => 1.0 / labels,
            Self::Scale if variance > 0.0 => 1.0 / (labels * variance),
            Self::Scale => 1.0,
            Self::Value(gamma) => gamma,
        }
    }
}

impl FromStr for Gamma {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.parse::<f64>()) {
            ("auto", _) => Ok(Self::Auto),
            ("scale", _) => Ok(Self::Scale),
            (_, Ok(gamma)) if gamma.is_finite() && gamma > 0.0 => Ok(Self::Value(gamma)),
            _ => Err("expected auto, scale or a positive number"),
        }
    }
}

impl fmt::Display for Gamma {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Scale => f.write_str("scale"),
            Self::Value(gamma) => gamma.fmt(f),
        }
    }
}
