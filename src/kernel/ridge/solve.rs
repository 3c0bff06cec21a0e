//! Dense linear algebra. Workers share it in panels of a fixed width, so that no result depends on their number.

use std::mem::MaybeUninit;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::Llt;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::traits::RealField;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};
use rayon::prelude::*;

/// The columns that one worker takes at a time.
pub(super) const PANEL: usize = 256;

/// The residual, against the right-hand side, at which a solution is good enough for noisy targets.
const TOLERANCE: f64 = 1e-2;

/// The panels of `matrix`, each with the number of its first column.
pub(super) fn panels<T: Send + Sync>(
    mut matrix: MatMut<'_, T>,
) -> impl IndexedParallelIterator<Item = (usize, MatMut<'_, T>)> {
    let mut panels = Vec::new();
    for first in (0..matrix.ncols()).step_by(PANEL) {
        let width = PANEL.min(matrix.ncols());
        let (panel, later) = matrix.split_at_col_mut(width);
        panels.push((first, panel));
        matrix = later;
    }
    panels.into_par_iter().with_max_len(1)
}

/// A square matrix of this `size`, whose `entry` takes a row and a column.
pub fn square(size: usize, entry: impl Fn(usize, usize) -> f64 + Sync) -> Mat<f64> {
    // Fresh memory is slow to touch, so the workers are the first to do it.
    let mut matrix = Mat::<f64>::with_capacity(size, size);
    let start = matrix.as_ptr_mut().cast::<MaybeUninit<f64>>();
    // SAFETY: the matrix has room for so many rows and columns, and nothing else refers to it.
    let room = unsafe { MatMut::from_raw_parts_mut(start, size, size, 1, matrix.col_stride()) };
    panels(room).for_each(|(first, mut panel)| {
        faer::zip!(&mut panel)
            .for_each_with_index(|row, column, faer::unzip!(own)| _ = own.write(entry(row, first + column)));
    });
    // SAFETY: every entry has been written.
    unsafe { matrix.set_dims(size, size) };
    matrix
}

/// The first columns of `factor` · AᵀA, from the diagonal down. They are a quarter quicker than those of AAᵀ.
pub(super) fn lower_products<T: RealField + Copy>(out: MatMut<T>, how: Accum, a: MatRef<T>, factor: T) {
    use BlockStructure::{Rectangular, TriangularLower};
    let (own, later) = a.split_at_col(out.ncols());
    let (corner, below) = out.split_at_row_mut(own.ncols());
    triangular::matmul(corner, TriangularLower, how, own.transpose(), Rectangular, own, Rectangular, factor, Par::Seq);
    matmul(below, how, later.transpose(), own, factor, Par::Seq);
}

/// Replaces the lower triangle by its Cholesky factor. `None` if the matrix is not positive definite.
fn factorise(mut rest: MatMut<f64>) -> Option<()> {
    while rest.nrows() > 0 {
        let width = PANEL.min(rest.nrows());
        let (mut corner, _, mut below, mut trailing) = rest.split_at_mut(width, width);
        let factor = Llt::new(corner.as_ref(), Side::Lower).ok()?;
        corner.copy_from(factor.L());
        let mut across = Mat::zeros(width, below.nrows());
        panels(across.as_mut()).zip(panels(below.as_mut().transpose_mut())).for_each(
            |((_, mut own), (_, mut rows))| {
                own.copy_from(&rows);
                solve_lower_triangular_in_place(factor.L(), own.as_mut(), Par::Seq);
                rows.copy_from(own);
            },
        );
        panels(trailing.as_mut()).for_each(|(first, panel)| {
            lower_products(panel.get_mut(first.., ..), Accum::Add, across.get(.., first..), -1.0);
        });
        rest = trailing;
    }
    Some(())
}

/// The Cholesky factor of a symmetric matrix that is positive definite, but for rounding. Only its lower triangle counts.
pub struct Factor(Mat<f64>);

impl Factor {
    /// `entry` gives the lower triangle, which is finite. Where rounding has made it indefinite, its diagonal is raised.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64 + Sync) -> Self {
        let least_raise = 1e-12 * (0..size).map(|at| entry(at, at)).fold(1.0, f64::max);
        let mut raise = 0.0;
        loop {
            let mut matrix = square(size, |row, column| if row < column { 0.0 } else { entry(row, column) });
            (0..size).for_each(|at| matrix[(at, at)] += raise);
            if factorise(matrix.as_mut()).is_some() {
                return Self(matrix);
            }
            assert!(raise.is_finite(), "kernel values are finite");
            raise = least_raise.max(100.0 * raise);
        }
    }

    pub fn of(matrix: &Mat<f64>) -> Self {
        Self::new(matrix.nrows(), |row, column| matrix[(row, column)])
    }

    /// Solves with the factor's last rows and columns, as many as `right` has rows.
    fn solve_last(&self, mut right: MatMut<f64>) {
        let first = self.0.nrows() - right.nrows();
        let lower = self.0.get(first.., first..);
        solve_lower_triangular_in_place(lower, right.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(lower.transpose(), right, Par::Seq);
    }

    pub fn solve(&self, right: MatRef<f64>) -> Mat<f64> {
        let mut solution = right.to_owned();
        self.solve_last(solution.as_mut());
        solution
    }

    /// The factor's lower triangle, column after column. Single precision suits a factor as double does its matrix.
    pub fn to_bytes(&self) -> Vec<u8> {
        let size = self.0.ncols();
        let mut words = Vec::with_capacity(size * (size + 1) / 2);
        for column in 0..size {
            words.extend(self.0.col_as_slice(column)[column..].iter().map(|&value| (value as f32).to_le_bytes()));
        }
        words.into_flattened()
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
        let size = self.0.nrows();
        let mut lower = Mat::identity(size, size);
        panels(lower.as_mut()).for_each(|(first, panel)| self.solve_last(panel.get_mut(first.., ..)));
        square(size, |row, column| lower[(row.max(column), row.min(column))])
    }
}

pub fn product<T: RealField>(left: MatRef<T>, right: MatRef<T>) -> Mat<T> {
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    matmul(out.as_mut(), Accum::Replace, left, right, T::one(), Par::Seq);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_of_several_panels_solves_and_inverts() {
        let size = 2 * PANEL + 17;
        let matrix = square(size, |row, column| 1.0 / (1.0 + row.abs_diff(column) as f64));
        let factor = Factor::of(&matrix);
        let identity = Mat::<f64>::identity(size, size);
        assert!((&matrix * factor.inverse() - &identity).norm_max() < 1e-10);
        assert!((factor.solve(matrix.as_ref()) - &identity).norm_max() < 1e-10);
    }
}
