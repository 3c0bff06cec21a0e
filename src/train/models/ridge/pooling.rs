//! Lets related targets learn from each other.
//!
//! What the results of several targets have in common is likelier to be real than what one has alone. So each result is
//! replaced by a mixture of them all, which shrinks the weak directions of their correlation matrix against the strong
//! ones. A target that is correlated with none keeps its own result.

use faer::{Mat, MatRef};

use crate::kernel::ridge::{Components, product};

/// The powers of the correlation matrix that are tried, beside 0.
const STRENGTHS: [f64; 2] = [0.25, 0.5];

pub(super) struct Mixture {
    pub strength: f64,
    /// Column `t` has the weight of each response in the pooled response `t`.
    pub weights: Mat<f64>,
}

/// `results` has a row for each of some graphs and a column for each response. Pooling keeps each column's norm.
pub(super) fn candidates(results: MatRef<f64>) -> Vec<Mixture> {
    let size = results.ncols();
    let products = product(results.transpose(), results);
    let norms: Vec<f64> = (0..size).map(|at| products[(at, at)].sqrt().max(1e-100)).collect();
    let correlation = |a: usize, b: usize| if a == b { 1.0 } else { products[(a, b)] / (norms[a] * norms[b]) };
    let Some(Components { values, vectors }) = Components::all(&Mat::from_fn(size, size, correlation)) else {
        return Vec::new();
    };
    let power = |exponent: f64| {
        let factors: Vec<f64> = values.iter().map(|value| libm::pow(value.max(0.0), exponent)).collect();
        let scaled = Mat::from_fn(size, size, |row, column| vectors[(row, column)] * factors[column]);
        product(scaled.as_ref(), vectors.transpose())
    };
    let pooling = |strength: f64| {
        let mixture = power(strength);
        let squares = power(1.0 + 2.0 * strength);
        let weight = |from, to| mixture[(from, to)] / norms[from] * norms[to] / squares[(to, to)].sqrt();
        Mixture { strength, weights: Mat::from_fn(size, size, weight) }
    };
    STRENGTHS.map(pooling).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn related_results_draw_together_and_the_others_stay() {
        let results = faer::mat![[1.0, 20.0, 0.0, 0.0], [2.0, 10.0, 0.0, 0.0], [0.0, 0.0, 3.0, 0.0]];
        let cosine = |m: &Mat<f64>| m.col(0).transpose() * m.col(1) / (m.col(0).norm_l2() * m.col(1).norm_l2());
        let candidates = candidates(results.as_ref());
        assert_eq!(candidates.len(), 2);
        for Mixture { strength, weights } in candidates {
            let pooled = &results * weights;
            // The two eigenvalues are 1 ± 0.8.
            let ratio = 9_f64.powf(1.0 + 2.0 * strength);
            assert!((cosine(&pooled) - (ratio - 1.0) / (ratio + 1.0)).abs() < 1e-12);
            assert!((0..2).all(|at| (pooled.col(at).norm_l2() - results.col(at).norm_l2()).abs() < 1e-12));
            assert!((pooled.get(.., 2..) - results.get(.., 2..)).norm_max() < 1e-12);
        }
    }
}
