//! Solves for the centres' coefficients on a part of the training graphs.
//!
//! All targets share one factorisation. Where some values are missing, each target's system differs from the shared one,
//! which then guides conjugate gradients to the target's own solution.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rustc_hash::FxHashSet;

use super::responses;
use super::rows::KernelRows;
use crate::kernel::ridge::{Factor, Sums, conjugate_gradients, product, square};
use crate::model::ridge::Response;
use crate::train::data::Part;
use crate::train::error::TrainError;

/// The most steps of conjugate gradients: on all of the Gram matrix, over kept rows, and where each step reads the graphs.
const EXACT_STEPS: usize = 40;
const KEPT_STEPS: usize = 8;
const READING_STEPS: usize = 4;

/// Keeps the centres' Gram matrix definite when some of them are the same graph.
pub(super) const JITTER: f64 = 1e-4;

/// What a missing value counts as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gaps {
    /// Its target's mean, which is quick.
    Filled,
    /// Nothing, where [`Regression::refines`].
    Skipped,
}

pub(super) struct Regression<'a> {
    rows: KernelRows<'a>,
    responses: &'a [Response],
    /// `None` if every training graph is a centre.
    summed: Option<Summed>,
}

struct Summed {
    sums: Sums,
    /// The positions of the graphs that are in the sums.
    graphs: FxHashSet<usize>,
    /// That of the last solution.
    factor: Option<Factor>,
}

impl<'a> Regression<'a> {
    pub fn new(rows: KernelRows<'a>, responses: &'a [Response], is_exact: bool) -> Self {
        let summed = || Summed {
            sums: Sums::new(rows.centres().len(), responses.len()),
            graphs: FxHashSet::default(),
            factor: None,
        };
        Self { summed: (!is_exact).then(summed), rows: if is_exact { rows } else { rows.shared_out() }, responses }
    }

    /// The factor of the last solution's matrix, unless the regression is exact.
    pub fn into_factor(self) -> Option<Factor> {
        self.summed?.factor
    }

    pub fn responses(&self) -> &'a [Response] {
        self.responses
    }

    /// Whether skipping the gaps of `part` gives another solution than filling them.
    pub fn refines(&self, part: &Part) -> bool {
        self.steps(part) > 0
    }

    fn steps(&self, part: &Part) -> usize {
        let has_gap = |response: &&Response| part.column(response.target).any(f64::is_nan);
        let with_gaps: Vec<_> = self.responses.iter().filter(has_gap).collect();
        match with_gaps.first() {
            None => 0,
            Some(_) if self.summed.is_none() => EXACT_STEPS,
            Some(_) if self.rows.are_kept(part.len() + self.rows.centres().len()) => KEPT_STEPS,
            Some(_) if with_gaps.iter().any(|response| response.class.is_none()) => READING_STEPS,
            // A class is so noisy that filling its gaps hardly changes how graphs rank.
            Some(_) => 0,
        }
    }

    /// A column of coefficients for each response. Unless the regression is exact, `part` includes those of earlier calls.
    pub fn solve(&mut self, part: &Part, ridge: f64, gaps: Gaps) -> Result<Mat<f64>, TrainError> {
        let steps = if gaps == Gaps::Skipped { self.steps(part) } else { 0 };
        match self.summed {
            None => self.solve_exactly(part, ridge, steps),
            Some(_) => self.solve_by_sums(part, ridge, steps),
        }
    }

    /// For each of the `solutions`, a row of results for each graph of `part`.
    pub fn predict(&mut self, part: &Part, solutions: &[Mat<f64>]) -> Result<Vec<Vec<f64>>, TrainError> {
        let width = self.responses.len();
        let mut all = vec![vec![0.0; part.len() * width]; solutions.len()];
        self.rows.pass(part, 0..part.len(), |places, kernel| {
            for (solution, all) in solutions.iter().zip(&mut all) {
                let results = product(solution.transpose(), kernel);
                for (column, place) in places.iter().enumerate() {
                    all[place * width..][..width].copy_from_slice(results.col_as_slice(column));
                }
            }
        })?;
        for results in &mut all {
            self.rows.add_up(MatMut::from_column_major_slice_mut(results, width, part.len()))?;
        }
        Ok(all)
    }

    /// (K + λW⁻¹) α = y, among the graphs of `part`, whose weights are W.
    fn solve_exactly(&self, part: &Part, ridge: f64, steps: usize) -> Result<Mat<f64>, TrainError> {
        let centre = |index| self.rows.centres().binary_search(index).expect("every training graph is a centre");
        let centres: Vec<usize> = part.indices.iter().map(centre).collect();
        let places = Vec::from_iter(0..part.len());
        let gram = self.rows.gram(centres.iter().copied());
        let entry =
            |row, column| gram(row, column) + if row == column { ridge / part.weight(row).unwrap_or(1.0) } else { 0.0 };
        let factor = Factor::new(centres.len(), entry);
        let right = responses::matrix(self.responses, part, &places);
        let solution = if steps == 0 {
            make_up_for_gaps(factor.solve(right.as_ref()), &self.shares_known(part))
        } else {
            let matrix = square(centres.len(), entry);
            let masked = |mut values: Mat<f64>| {
                clear_gaps(values.as_mut(), self.responses, part, &places);
                values
            };
            let apply = |direction: MatRef<f64>| Ok::<_, TrainError>(masked(product(matrix.as_ref(), direction)));
            conjugate_gradients(right, steps, apply, |residual| masked(factor.solve(residual)))?
        };
        let mut coefficients = Mat::zeros(self.rows.centres().len(), self.responses.len());
        centres.iter().enumerate().for_each(|(row, &centre)| coefficients.row_mut(centre).copy_from(solution.row(row)));
        Ok(coefficients)
    }

    /// (KᵀWK + λC) α = KᵀWy, where C is the centres' own Gram matrix.
    fn solve_by_sums(&mut self, part: &Part, ridge: f64, steps: usize) -> Result<Mat<f64>, TrainError> {
        self.add(part)?;
        let responses = self.responses;
        let size = self.rows.centres().len();
        let gram = self.rows.gram(0..size);
        let own = move |row, column| gram(row, column) + if row == column { JITTER } else { 0.0 };
        let shares = self.shares_known(part);
        let mean_share = mean_share(&shares);

        let summed = self.summed.as_mut().expect("the regression is not exact");
        summed.factor = None;
        let shared = |row, column| summed.sums.gram[(row, column)] + ridge / mean_share * own(row, column);
        let factor = &*summed.factor.insert(Factor::new(size, shared));
        let right = summed.sums.moments.clone();
        if steps == 0 {
            return Ok(make_up_for_gaps(factor.solve(right.as_ref()), &shares));
        }
        let own = square(size, own);
        let apply = |direction: MatRef<f64>| {
            let mut image = Mat::zeros(size, responses.len());
            self.rows.pass(part, 0..part.len(), |places, kernel| {
                let mut results = product(kernel.transpose(), direction);
                clear_gaps(results.as_mut(), responses, part, places);
                weigh_rows(results.as_mut(), part, places, |weight| weight);
                matmul(image.as_mut(), Accum::Add, kernel, &results, 1.0, Par::Seq);
            })?;
            self.rows.add_up(image.as_mut())?;
            matmul(image.as_mut(), Accum::Add, &own, direction, ridge, Par::Seq);
            Ok(image)
        };
        conjugate_gradients(right, steps, apply, |residual| factor.solve(residual))
    }

    /// Adds to the sums those graphs of `part` that are not in them yet.
    fn add(&mut self, part: &Part) -> Result<(), TrainError> {
        let responses = self.responses;
        let Summed { sums, graphs, .. } = self.summed.as_mut().expect("the regression is not exact");
        let new: Vec<usize> = (0..part.len()).filter(|&place| graphs.insert(part.indices[place])).collect();
        if new.is_empty() {
            return Ok(());
        }
        let mut more = Sums::new(self.rows.centres().len(), responses.len());
        self.rows.pass(part, new, |places, kernel| {
            let mut values = responses::matrix(responses, part, places);
            if part.weight(0).is_none() {
                return more.add(kernel, values.as_ref());
            }
            let mut kernel = kernel.to_owned();
            weigh_rows(kernel.as_mut().transpose_mut(), part, places, f64::sqrt);
            weigh_rows(values.as_mut(), part, places, f64::sqrt);
            more.add(kernel.as_ref(), values.as_ref());
        })?;
        self.rows.add_up(more.gram.as_mut())?;
        self.rows.add_up(more.moments.as_mut())?;
        sums.gram += more.gram;
        sums.moments += more.moments;
        Ok(())
    }

    /// For each response, the share of the graphs that have it.
    fn shares_known(&self, part: &Part) -> Vec<f64> {
        let known = |response: &Response| part.column(response.target).filter(|value| !value.is_nan()).count();
        self.responses.iter().map(|response| known(response) as f64 / part.len() as f64).collect()
    }
}

/// What the ridge is divided by where gaps are filled, given each response's share of known values.
pub(super) fn mean_share(shares: &[f64]) -> f64 {
    (shares.iter().sum::<f64>() / shares.len() as f64).max(1e-3)
}

/// Filling gaps with the mean shrinks each column of a solution to the share of the graphs that have its response.
pub(super) fn make_up_for_gaps(mut solution: Mat<f64>, shares: &[f64]) -> Mat<f64> {
    for (column, share) in solution.col_iter_mut().zip(shares).filter(|(_, share)| **share > 0.0) {
        column.iter_mut().for_each(|value| *value /= share);
    }
    solution
}

/// Multiplies each row of `values` by the `factor` for its graph's weight. It has one for each of the `places` in `part`.
fn weigh_rows(values: MatMut<f64>, part: &Part, places: &[usize], factor: fn(f64) -> f64) {
    for (row, weight) in values.row_iter_mut().zip(places.iter().filter_map(|&place| part.weight(place))) {
        let factor = factor(weight);
        row.iter_mut().for_each(|value| *value *= factor);
    }
}

/// Zeroes the entries of `values` whose graph lacks the response. It has a row for each of the `places` in `part`.
pub(super) fn clear_gaps(mut values: MatMut<f64>, responses: &[Response], part: &Part, places: &[usize]) {
    for (row, &place) in places.iter().enumerate() {
        let targets = part.row(place);
        for (column, _) in responses.iter().enumerate().filter(|(_, response)| targets[response.target].is_nan()) {
            values[(row, column)] = 0.0;
        }
    }
}
