//! The sufficient statistics of ridge regression, which add up over graphs.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

use super::solve::{panels, product};

/// With K the graphs' kernel values with the centres, and Y their responses.
pub struct Sums {
    /// KᵀK, of which only the lower triangle is whole.
    pub gram: Mat<f64>,
    /// KᵀY.
    pub moments: Mat<f64>,
}

impl Sums {
    pub fn new(centres: usize, responses: usize) -> Self {
        Self { gram: Mat::zeros(centres, centres), moments: Mat::zeros(centres, responses) }
    }

    /// `kernel` has a column for each graph, and `responses` a row.
    ///
    /// Nearly all of training is this product. Once the graphs' mean is taken out, what is left is small enough for single
    /// precision, which is twice as fast.
    pub fn add(&mut self, kernel: MatRef<f64>, responses: MatRef<f64>) {
        matmul(self.moments.as_mut(), Accum::Add, kernel, responses, 1.0, Par::Seq);
        let graphs = kernel.ncols();
        let mean = product(kernel, Mat::full(graphs, 1, 1.0 / graphs as f64).as_ref());
        let mean = mean.col(0);
        let mut centred = Mat::<f32>::zeros(kernel.nrows(), graphs);
        let columns: Vec<_> = centred.col_iter_mut().collect();
        columns.into_par_iter().enumerate().for_each(|(graph, mut own)| {
            faer::zip!(&mut own, kernel.col(graph), &mean)
                .for_each(|faer::unzip!(own, value, mean)| *own = (*value - *mean) as f32);
        });

        let mean = mean.try_as_col_major().expect("a matrix is stored by columns").as_slice();
        panels(self.gram.as_mut()).for_each(|(first, mut panel)| {
            let rest = centred.get(first.., ..);
            let mut part = Mat::<f32>::zeros(rest.nrows(), panel.ncols());
            matmul(part.as_mut(), Accum::Replace, rest, rest.get(..panel.ncols(), ..).transpose(), 1.0, Par::Seq);
            for column in 0..panel.ncols() {
                let factor = graphs as f64 * mean[first + column];
                let terms = part.col_as_slice(column).iter().zip(&mean[first..]);
                let sums = panel.as_mut().get_mut(first.., column).iter_mut();
                sums.zip(terms).for_each(|(sum, (&own, mean))| *sum += f64::from(own) + factor * mean);
            }
        });
    }
}
