//! The leading eigenvectors of a Gram matrix, by subspace iteration (Halko, Martinsson and Tropp 2011).

use faer::{Mat, Side};
use rand::{Rng, RngExt};

use super::solve::product;

/// The subspace has this many directions beyond those that are wanted, which makes the last of those converge.
const SPARE: usize = 48;

const ROUNDS: usize = 3;

/// Eigenvalues in ascending order, and a column for each.
pub struct Components {
    pub values: Vec<f64>,
    pub vectors: Mat<f64>,
}

impl Components {
    /// At least the `wanted` greatest, or all. `None` if they do not converge.
    pub fn leading(gram: &Mat<f64>, wanted: usize, random: &mut impl Rng) -> Option<Self> {
        let width = wanted + SPARE;
        if 3 * width > gram.nrows() {
            return Self::all(gram);
        }
        // Single precision finds the subspace in half the time.
        let rough = Mat::from_fn(gram.nrows(), gram.ncols(), |row, column| gram[(row, column)] as f32);
        let mut basis = Mat::from_fn(gram.nrows(), width, |_, _| random.random_range(-1.0..1.0));
        for _ in 1..ROUNDS {
            basis = product(rough.as_ref(), basis.as_ref()).qr().compute_thin_Q();
        }
        let basis = product(rough.as_ref(), basis.as_ref());
        let basis = Mat::from_fn(gram.nrows(), width, |row, column| f64::from(basis[(row, column)]));
        let basis = basis.qr().compute_thin_Q();
        let within = Self::all(&product(basis.transpose(), product(gram.as_ref(), basis.as_ref()).as_ref()))?;
        Some(Self { vectors: product(basis.as_ref(), within.vectors.as_ref()), ..within })
    }

    /// `None` if they do not converge.
    pub fn all(matrix: &Mat<f64>) -> Option<Self> {
        let eigen = matrix.self_adjoint_eigen(Side::Lower).ok()?;
        Some(Self { values: eigen.S().column_vector().iter().copied().collect(), vectors: eigen.U().to_owned() })
    }
}
