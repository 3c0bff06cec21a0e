//! Chooses the ridge and the pooling by the held-out graphs.

use faer::{Mat, MatRef};

use super::pooling::{self, Mixture};
use super::regression::{Gaps, Regression};
use super::responses;
use crate::kernel::ridge::product;
use crate::model::ridge::Readout;
use crate::train::error::TrainError;
use crate::train::judge::{Judge, Merit};
use crate::train::splits::Holdout;
use crate::train::study::Study;

pub(super) struct Trial<'a, 'b> {
    pub study: Study<'a>,
    pub holdouts: &'a [Holdout],
    pub judge: &'a Judge,
    pub regression: &'a mut Regression<'b>,
}

pub(super) struct Scored {
    pub ridge: f64,
    pub pooling: Option<Mixture>,
    pub readout: Readout,
    /// A row for each held-out graph, holdout after holdout.
    pub scores: Vec<f64>,
    pub merit: Merit,
    /// Those of the first holdout, before pooling.
    pub coefficients: Mat<f64>,
}

impl Trial<'_, '_> {
    /// With `prefers_first`, another ridge must beat the first by more than chance.
    pub fn best(&mut self, ridges: &[f64], prefers_first: bool) -> Result<Scored, TrainError> {
        let best = self.best_with(ridges, Gaps::Filled, prefers_first)?;
        match self.regression.refines(&self.holdouts[0].train) {
            true => self.best_with(&[best.ridge], Gaps::Skipped, false),
            false => Ok(best),
        }
    }

    fn best_with(&mut self, ridges: &[f64], gaps: Gaps, prefers_first: bool) -> Result<Scored, TrainError> {
        let mut results = vec![Vec::new(); ridges.len()];
        let mut first_solutions = Vec::new();
        for holdout in self.holdouts {
            let solve = |&ridge: &f64| self.regression.solve(&holdout.train, ridge, gaps);
            let solutions = ridges.iter().map(solve).collect::<Result<Vec<_>, _>>()?;
            let predicted = self.regression.predict(&holdout.held_out, &solutions)?;
            results.iter_mut().zip(predicted).for_each(|(all, own)| all.extend(own));
            if first_solutions.is_empty() {
                first_solutions = solutions;
            }
        }
        let mut best: Option<Scored> = None;
        for ((&ridge, results), coefficients) in ridges.iter().zip(results).zip(first_solutions) {
            let is_doubted = prefers_first && best.is_some();
            let width = self.regression.responses().len();
            let results = MatRef::from_row_major_slice(&results, results.len() / width, width);
            let poolings = if self.study.task.targets().len() > 1 { pooling::candidates(results) } else { Vec::new() };
            for pooling in std::iter::once(None).chain(poolings.into_iter().map(Some)) {
                let pooled = pooling.as_ref().map(|pooling| product(results, pooling.weights.as_ref()));
                let (readout, scores) = self.read_out(pooled.as_ref().map_or(results, Mat::as_ref))?;
                let merit = self.merit(&scores, is_doubted);
                if best.as_ref().is_none_or(|best| merit > best.merit) {
                    best = Some(Scored { ridge, pooling, readout, scores, merit, coefficients: coefficients.clone() });
                }
            }
        }
        Ok(best.expect("there is a ridge"))
    }

    /// The calibrated readout for the `results` of the held-out graphs, and its scores for them.
    fn read_out(&self, results: MatRef<f64>) -> Result<(Readout, Vec<f64>), TrainError> {
        let responses = self.regression.responses();
        let outputs = self.study.task.outputs();
        let mut scores = vec![0.0; results.nrows() * outputs];
        let results: Vec<f64> = results.row_iter().flat_map(|row| row.iter().copied()).collect();
        let readout = responses::calibrate(self.study, self.holdouts, responses, &results)?;
        for (results, scores) in results.chunks(responses.len()).zip(scores.chunks_mut(outputs)) {
            readout.score(self.study.task, results, scores);
        }
        Ok((readout, scores))
    }

    fn merit(&self, mut scores: &[f64], is_doubted: bool) -> Merit {
        let own = |holdout: &Holdout| scores.split_off(..holdout.held_out.len() * self.study.task.outputs());
        self.judge.merit(self.judge.score(self.holdouts.iter().filter_map(own)), is_doubted)
    }
}
