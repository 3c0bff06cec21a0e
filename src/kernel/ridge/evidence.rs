//! Weighs kernels by the marginal likelihood of a Gaussian process, with MacKay's (1992) fixed-point updates.

use faer::{Mat, MatRef};

use super::solve::{Factor, product};

/// The updates start from equal weights. Stopping early keeps weights that the data cannot tell apart alike.
const ROUNDS: usize = 8;

/// The noise to start from, and the least, for responses of variance 1.
const FIRST_NOISE: f64 = 0.3;
const LEAST_NOISE: f64 = 0.003;

pub struct Weighing {
    /// Each kernel's share of the variation. They add up to 1.
    pub shares: Vec<f64>,
    /// What each kernel is divided by to vary by 1.
    pub units: Vec<f64>,
    /// The noise against the weighted sum of the kernels, which is the best ridge for this sample.
    pub ridge: f64,
}

/// `grams` are the kernels' values among some graphs, and `responses` has a row for each, with means of 0 and variances of 1.
pub fn weigh(grams: &[Mat<f64>], responses: MatRef<f64>) -> Weighing {
    let size = responses.nrows();
    let variations: Vec<f64> = grams.iter().map(variation).collect();
    let units: Vec<f64> = variations.iter().map(|&variation| if variation > 1e-9 { variation } else { 1.0 }).collect();
    // A kernel that takes all the graphs for one tells nothing.
    let start = |&variation: &f64| if variation > 1e-9 { 1.0 / grams.len() as f64 } else { 0.0 };
    let mut weights: Vec<f64> = variations.iter().map(start).collect();
    let mut noise = FIRST_NOISE;
    for _ in 0..ROUNDS {
        // The constant leaves the mean free.
        let mut covariance = Mat::from_fn(size, size, |row, column| if row == column { 1.0 + noise } else { 1.0 });
        for ((gram, weight), unit) in grams.iter().zip(&weights).zip(&units) {
            let factor = weight / unit;
            faer::zip!(&mut covariance, gram).for_each(|faer::unzip!(sum, value)| *sum += factor * *value);
        }
        let inverse = Factor::of(&covariance).inverse();
        let solved = product(inverse.as_ref(), responses);
        // What a kernel explains of the responses, over what it would explain by chance.
        let gain = |explained: f64, expected: f64| (explained / responses.ncols() as f64 / expected).clamp(1e-3, 1e3);
        for (gram, weight) in grams.iter().zip(&mut weights).filter(|(_, weight)| **weight > 0.0) {
            *weight *= gain(inner(&solved, &product(gram.as_ref(), solved.as_ref())), inner(&inverse, gram));
        }
        noise = (noise * gain(inner(&solved, &solved), trace(&inverse))).max(LEAST_NOISE);
    }
    match weights.iter().sum::<f64>() {
        total if total > 0.0 => {
            Weighing { shares: weights.iter().map(|weight| weight / total).collect(), units, ridge: noise / total }
        }
        _ => Weighing { shares: vec![1.0 / grams.len() as f64; grams.len()], units, ridge: 1.0 },
    }
}

/// The variance of the graphs in the kernel's space.
fn variation(gram: &Mat<f64>) -> f64 {
    let size = gram.nrows() as f64;
    trace(gram) / size - gram.sum() / (size * size)
}

fn trace(matrix: &Mat<f64>) -> f64 {
    matrix.diagonal().column_vector().sum()
}

fn inner(a: &Mat<f64>, b: &Mat<f64>) -> f64 {
    (0..a.ncols()).map(|column| a.col(column).transpose() * b.col(column)).sum()
}
