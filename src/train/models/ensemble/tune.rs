//! Choosing a member's C, by the log-loss of its held-out decision values.

use rayon::prelude::*;

use super::counts::ViewCounts;
use crate::kernel::svm::{HeldOut, Problem};
use crate::model::ensemble::Member;
use crate::model::predicted_class;
use crate::train::context::Stage;
use crate::train::error::TrainError;
use crate::train::splits::Holdout;

/// The values of C, in ascending order.
const COSTS: [f64; 5] = [0.5, 1.0, 2.0, 4.0, 16.0];

/// A first holdout of so many held-out graphs chooses C alone.
const DECISIVE: usize = 500;

/// A member at its best C.
pub(super) struct Tuned {
    pub member: Member,
    pub c: f64,
    /// Of the held-out graphs, holdout after holdout.
    pub decisions: Vec<f32>,
}

/// What the members are tuned on.
pub(super) struct Tuning<'a> {
    pub counts: &'a ViewCounts<'a>,
    pub holdouts: &'a [Holdout],
    /// The held-out graphs of them all.
    pub held_out: HeldOut<'a>,
    /// It has a run for each member and holdout.
    pub stage: &'a Stage<'a>,
}

impl Tuning<'_> {
    pub fn tune(&self, member: Member) -> Result<Tuned, TrainError> {
        if self.holdouts[0].held_out.len() < DECISIVE {
            let mut decisions = self.on_each(&COSTS, member, self.holdouts)?;
            let merits: Vec<f64> = decisions.iter().map(|decisions| -self.held_out.loss(decisions)).collect();
            let best = predicted_class(&merits);
            return Ok(Tuned { member, c: COSTS[best], decisions: decisions.swap_remove(best) });
        }
        let (c, mut decisions) = self.solve(member, &self.holdouts[0], |problem| self.climb(problem))?;
        decisions.extend(self.on_each(&[c], member, &self.holdouts[1..])?.swap_remove(0));
        Ok(Tuned { member, c, decisions })
    }

    /// Raises C for as long as the first holdout's loss falls, since each value takes longer than the last.
    fn climb(&self, problem: &mut Problem) -> (f64, Vec<f32>) {
        let first = HeldOut { classes: &self.held_out.classes[..self.holdouts[0].held_out.len()], ..self.held_out };
        let mut best = (COSTS[0], problem.held_out_decisions(COSTS[0]));
        let mut least_loss = first.loss(&best.1);
        for &c in &COSTS[1..] {
            let decisions = problem.held_out_decisions(c);
            let loss = first.loss(&decisions);
            if loss >= least_loss {
                break;
            }
            best = (c, decisions);
            least_loss = loss;
        }
        best
    }

    /// For each of `costs`, the decision values of the held-out graphs, holdout after holdout.
    fn on_each(&self, costs: &[f64], member: Member, holdouts: &[Holdout]) -> Result<Vec<Vec<f32>>, TrainError> {
        let along = |problem: &mut Problem| costs.iter().map(|&c| problem.held_out_decisions(c)).collect();
        let trials = holdouts.par_iter().with_max_len(1).map(|holdout| self.solve(member, holdout, along));
        let mut trials: Vec<Vec<Vec<f32>>> = trials.collect::<Result<_, _>>()?;
        // With many classes these are large, so each is freed as it is joined.
        let joined = |step: usize| trials.iter_mut().flat_map(|trial| std::mem::take(&mut trial[step])).collect();
        Ok((0..costs.len()).map(joined).collect())
    }

    fn solve<T>(
        &self,
        member: Member,
        holdout: &Holdout,
        work: impl FnOnce(&mut Problem) -> T,
    ) -> Result<T, TrainError> {
        self.stage.run(|| {
            let scale = self.counts.scale([member.view], &holdout.train);
            self.counts.solve(member, &scale, &holdout.train, &holdout.held_out.indices, work)
        })
    }
}
