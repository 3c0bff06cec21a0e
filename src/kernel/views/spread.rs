//! The mean and the deviation of a number among the training graphs.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Spread {
    mean: f32,
    deviation: f32,
}

impl Spread {
    /// The values are sorted first, so that their order cannot change a last digit.
    pub fn of(values: impl Iterator<Item = f32>) -> Self {
        let mut values: Vec<f64> = values.map(f64::from).collect();
        values.sort_unstable_by(f64::total_cmp);
        let count = values.len().max(1) as f64;
        let mean = values.iter().sum::<f64>() / count;
        let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt() as f32;
        Self { mean: mean as f32, deviation: if deviation.is_normal() { deviation } else { 1.0 } }
    }

    /// How many deviations `value` lies above the mean.
    pub fn standardise(self, value: f32) -> f32 {
        (value - self.mean) / self.deviation
    }
}
