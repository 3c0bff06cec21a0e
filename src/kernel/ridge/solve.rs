//! Dense linear algebra, on one thread so that no result depends on the number of workers.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{Accum, Mat, MatRef, Par, Side};

/// The residual, against the right-hand side, at which a solution is good enough for noisy targets.
const TOLERANCE: f64 = 1e-2;

/// The Cholesky factor of a symmetric matrix that is positive definite, but for rounding.
pub struct Factor(Llt<f64>);

impl Factor {
    /// Reads the lower triangle, which is finite. Where rounding has made it indefinite, its diagonal is raised.
    pub fn new(mut matrix: Mat<f64>) -> Self {
        let size = matrix.nrows();
        let mut raise = 1e-12 * (0..size).map(|at| matrix[(at, at)]).fold(1.0, f64::max);
        loop {
            if let Ok(factor) = Llt::new(matrix.as_ref(), Side::Lower) {
                return Self(factor);
            }
            assert!(raise.is_finite(), "kernel values are finite");
            (0..size).for_each(|at| matrix[(at, at)] += raise);
            raise *= 100.0;
        }
    }

    pub fn solve(&self, right: MatRef<f64>) -> Mat<f64> {
        let mut solution = right.to_owned();
        self.0.solve_in_place(solution.as_mut());
        solution
    }

    /// The factor's lower triangle, column after column. Single precision suits a factor as double does its matrix.
    pub fn to_bytes(&self) -> Vec<u8> {
        let lower = self.0.L();
        let column = |column: usize| lower.col(column).iter().skip(column);
        (0..lower.ncols()).flat_map(column).flat_map(|&value| (value as f32).to_le_bytes()).collect()
    }

    /// The matrix of that `size` whose factor gave these `bytes`.
    pub fn matrix_of(bytes: &[u8], size: usize) -> Option<Mat<f64>> {
        let mut values = bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word));
        let mut lower = Mat::zeros(size, size);
        for column in 0..size {
            for entry in &mut lower.col_as_slice_mut(column)[column..] {
                *entry = values.next().filter(|value| value.is_finite())?.into();
            }
        }
        Some(product(lower.as_ref(), lower.transpose()))
    }

    pub fn inverse(&self) -> Mat<f64> {
        self.0.inverse()
    }
}

pub fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    matmul(out.as_mut(), Accum::Replace, left, right, 1.0, Par::Seq);
    out
}

/// Solves a system of its own for each column of `right`, side by side, in at most so many `steps`.
///
/// `apply` multiplies each column by its system's matrix, and `precondition` by something near the inverse.
pub fn conjugate_gradients<E>(
    right: Mat<f64>,
    steps: usize,
    mut apply: impl FnMut(MatRef<f64>) -> Result<Mat<f64>, E>,
    precondition: impl Fn(MatRef<f64>) -> Mat<f64>,
) -> Result<Mat<f64>, E> {
    let dots = |a: &Mat<f64>, b: &Mat<f64>| -> Vec<f64> {
        (0..a.ncols()).map(|column| a.col(column).transpose() * b.col(column)).collect()
    };
    let ratio = |a: f64, b: f64| if b > 0.0 { a / b } else { 0.0 };
    let mut solution = Mat::zeros(right.nrows(), right.ncols());
    let mut residual = right;
    let mut direction = precondition(residual.as_ref());
    let mut norms = dots(&residual, &direction);
    let goals: Vec<f64> = norms.iter().map(|norm| norm * TOLERANCE * TOLERANCE).collect();
    for _ in 0..steps {
        let image = apply(direction.as_ref())?;
        for (column, curvature) in dots(&direction, &image).into_iter().enumerate() {
            let step = ratio(norms[column], curvature);
            for row in 0..solution.nrows() {
                solution[(row, column)] += step * direction[(row, column)];
                residual[(row, column)] -= step * image[(row, column)];
            }
        }
        let next = precondition(residual.as_ref());
        let next_norms = dots(&residual, &next);
        if next_norms.iter().zip(&goals).all(|(norm, goal)| norm <= goal) {
            break;
        }
        direction = Mat::from_fn(next.nrows(), next.ncols(), |row, column| {
            next[(row, column)] + ratio(next_norms[column], norms[column]) * direction[(row, column)]
        });
        norms = next_norms;
    }
    Ok(solution)
}
