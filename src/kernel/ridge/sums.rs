//! The sufficient statistics of ridge regression, which add up over graphs.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::solve::{PANEL, lower_products, panels, product, square};

/// The single-precision values on a line of the cache.
const LINE: usize = 16;

/// With K the graphs' kernel values with the centres, and Y their responses.
pub struct Sums {
    /// KᵀK, of which only the lower triangle is kept.
    pub gram: Mat<f64>,
    /// KᵀY.
    pub moments: Mat<f64>,
    /// Space for a block of K.
    centred: Mat<f32>,
}

impl Sums {
    pub fn new(centres: usize, responses: usize) -> Self {
        Self { gram: square(centres, |_, _| 0.0), moments: Mat::zeros(centres, responses), centred: Mat::new() }
    }

    /// `kernel` has a column for each graph, and `responses` a row.
    ///
    /// Nearly all of training is this product. Once the graphs' mean is taken out, what is left is small enough for single
    /// precision, which is twice as fast.
    pub fn add(&mut self, kernel: MatRef<f64>, responses: MatRef<f64>) {
        let graphs = kernel.ncols();
        let mut mean = vec![0.0; kernel.nrows()];
        let shares = Mat::full(graphs, 1, 1.0 / graphs as f64);
        // Spare rows keep the columns from being a power of two apart, which would crowd them in the cache.
        self.centred.resize_with(graphs + LINE, kernel.nrows(), |_, _| 0.0);
        let parts = panels(self.centred.as_mut()).zip(panels(self.moments.as_mut().transpose_mut()));
        parts.zip(mean.par_chunks_mut(PANEL)).for_each(|(((first, centred), (_, moments)), mean)| {
            let kernel = kernel.subrows(first, mean.len());
            matmul(moments.transpose_mut(), Accum::Add, kernel, responses, 1.0, Par::Seq);
            mean.copy_from_slice(product(kernel, shares.as_ref()).col_as_slice(0));
            centre(kernel, mean, centred);
        });

        let centred = self.centred.get(..graphs, ..);
        let room = || Mat::<f32>::zeros(centred.ncols(), 0);
        panels(self.gram.as_mut()).for_each_init(room, |room, (first, mut panel)| {
            room.resize_with(centred.ncols(), panel.ncols(), |_, _| 0.0);
            lower_products(room.get_mut(first.., ..), Accum::Replace, centred.get(.., first..), 1.0);
            for column in 0..panel.ncols() {
                let diagonal = first + column;
                let factor = graphs as f64 * mean[diagonal];
                let terms = room.col_as_slice(column)[diagonal..].iter().zip(&mean[diagonal..]);
                let sums = as_slice(panel.as_mut().get_mut(diagonal.., column)).iter_mut();
                sums.zip(terms).for_each(|(sum, (&own, mean))| *sum += f64::from(own) + factor * mean);
            }
        });
    }
}

/// Fills `out` with the transpose of `kernel`, less the `mean` of each of its rows.
fn centre(kernel: MatRef<f64>, mean: &[f64], mut out: MatMut<f32>) {
    for first in (0..kernel.ncols()).step_by(LINE) {
        let graphs = kernel.subcols(first, LINE.min(kernel.ncols() - first));
        for (row, mean) in mean.iter().enumerate() {
            let pairs = as_slice(out.as_mut().get_mut(first.., row)).iter_mut().zip(graphs.row(row).iter());
            pairs.for_each(|(own, value)| *own = (value - mean) as f32);
        }
    }
}

fn as_slice<T>(column: ColMut<'_, T>) -> &mut [T] {
    column.try_as_col_major_mut().expect("a matrix is stored by columns").as_slice_mut()
}
