//! The Gram matrix, a row or a block of rows at a time.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::index::Index;
use super::{Features, Kernel};

/// The values that one worker computes between two writes: 2 MiB.
const BLOCK_VALUES: usize = 1 << 18;

/// A kernel's values between all the rows of a feature matrix. None is stored.
pub struct Gram<'a> {
    features: &'a Features,
    index: Index,
}

impl<'a> Gram<'a> {
    pub fn new(features: &'a Features, kernel: Kernel) -> Self {
        Self { features, index: Index::new(features.rows(), features.labels().len(), kernel) }
    }

    /// Fills `out`, which has a place for every row, with one row of the matrix.
    pub fn row(&self, row: usize, out: &mut [f64]) {
        self.index.similarities(&[(self.features.row(row), self.index.sizes()[row])], out);
    }

    /// Passes the whole matrix to `write` in row-major order, a few rows at a time, so that it need not fit in memory.
    pub fn stream<E>(&self, pool: &ThreadPool, mut write: impl FnMut(&[f64]) -> Result<(), E>) -> Result<(), E> {
        let rows = self.features.num_rows();
        let workers = pool.current_num_threads();
        let share = (BLOCK_VALUES / rows.max(1)).max(8);
        let mut block = Vec::new();
        for first in (0..rows).step_by(share * workers) {
            block.resize((rows - first).min(share * workers) * rows, 0.0);
            pool.install(|| block.par_chunks_mut(rows).enumerate().for_each(|(row, out)| self.row(first + row, out)));
            write(&block)?;
        }
        Ok(())
    }
}
