//! The sufficient statistics of ridge regression, which add up over graphs.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

/// The columns that one worker updates at a time. It is fixed, so that sums do not depend on the number of workers.
const PANEL: usize = 512;

/// With K the graphs' kernel values with the centres, and Y their responses.
pub struct Sums {
    /// The lower triangle of KᵀK.
    pub gram: Mat<f64>,
    /// KᵀY.
    pub moments: Mat<f64>,
}

impl Sums {
    pub fn new(centres: usize, responses: usize) -> Self {
        Self { gram: Mat::zeros(centres, centres), moments: Mat::zeros(centres, responses) }
    }

    /// `kernel` has a column for each graph, and `responses` a row.
    pub fn add(&mut self, kernel: MatRef<f64>, responses: MatRef<f64>) {
        matmul(self.moments.as_mut(), Accum::Add, kernel, responses, 1.0, Par::Seq);
        let mut panels = Vec::new();
        let mut rest = self.gram.as_mut();
        while rest.ncols() > 0 {
            let width = rest.ncols().min(PANEL);
            let (diagonal, _, below, next) = rest.split_at_mut(width, width);
            panels.push((diagonal, below));
            rest = next;
        }
        panels.into_par_iter().enumerate().with_max_len(1).for_each(|(panel, (diagonal, below))| {
            let (own, later) = kernel.get(panel * PANEL.., ..).split_at_row(diagonal.nrows());
            let [lower, full] = [BlockStructure::TriangularLower, BlockStructure::Rectangular];
            triangular::matmul(diagonal, lower, Accum::Add, own, full, own.transpose(), full, 1.0, Par::Seq);
            matmul(below, Accum::Add, later, own.transpose(), 1.0, Par::Seq);
        });
    }
}
