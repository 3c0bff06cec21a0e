//! Intervals for numbers and honest probabilities for classes, from the scores of held-out graphs.

use faer::Mat;

use super::data::Part;
use super::error::TrainError;
use super::metrics::Marked;
use super::splits::Holdout;
use super::study::Study;
use crate::kernel::ridge::Factor;
use crate::model::{Calibration, Column, Metric, Scaling, Task};

/// The share of the true values that an interval is to hold, in percent.
const COVERAGE: usize = 90;

/// The weight of the prior, a standard normal around no change for the logarithm of the scale and for each offset.
/// It keeps a handful of held-out graphs, or ones that are all answered rightly, from making a model sure of itself.
const PRIOR: f64 = 1.0;

/// The most rounds of a fit.
const ROUNDS: usize = 200;

/// What models said of graphs that they did not train on.
pub(super) struct HeldOutScores {
    /// One for each target.
    targets: Vec<Marked>,
    /// What the first of those models trained on.
    train: Part,
}

impl HeldOutScores {
    /// `scores` has a row for each held-out graph, holdout after holdout. There is at least one holdout.
    pub fn new(holdouts: &[Holdout], scores: &[f64]) -> Self {
        let train = holdouts[0].train.clone();
        let task: &Task = train.task();
        let marked = |column: Column| {
            let mut marked = Marked::empty(column.scores.len());
            let truth = holdouts.iter().flat_map(|holdout| holdout.held_out.column(column.index));
            for (truth, row) in truth.zip(scores.chunks(task.outputs())) {
                marked.push(truth, &row[column.scores.clone()]);
            }
            marked
        };
        Self { targets: task.columns().map(marked).collect(), train }
    }

    /// One for each target, or none if there is nothing to do. Probabilities are left alone unless they are `to_scale`.
    pub fn calibration(&self, study: Study, to_scale: bool) -> Result<Vec<Calibration>, TrainError> {
        let weights = study.calibration_weights(&self.train)?;
        // Offsets could change the class, which was chosen by its accuracy.
        let with_offsets = study.metric(&self.train) != Metric::Accuracy;
        let calibrate = |(column, marked): (Column, &Marked)| match column.classes {
            None => half_width(marked.errors().collect()).map_or(Calibration::None, Calibration::HalfWidth),
            Some(_) if to_scale => {
                let logits: Vec<f64> = marked.graphs().flat_map(|(_, row)| row).map(|&p| Scaling::logit(p)).collect();
                let classes: Vec<u32> = marked.truth.iter().map(|&class| class as u32).collect();
                Calibration::Scaling(scaling(&logits, &classes, &weights[column.scores], with_offsets))
            }
            Some(_) => Calibration::None,
        };
        let all: Vec<_> = study.task.columns().zip(&self.targets).map(calibrate).collect();
        Ok(if all.iter().all(|one| *one == Calibration::None) { Vec::new() } else { all })
    }
}

/// Split conformal prediction: a new error is at most the ⌈0.9 (n + 1)⌉th least of n others nine times in ten.
/// Fewer than nine errors promise nothing.
fn half_width(mut errors: Vec<f64>) -> Option<f64> {
    errors.sort_by(f64::total_cmp);
    errors.get(((errors.len() + 1) * COVERAGE).div_ceil(100) - 1).copied().filter(|error| error.is_finite())
}

/// The likeliest scaling, given a row of `logits` for each of `classes`, and the weight of each class.
pub(super) fn scaling(logits: &[f64], classes: &[u32], weights: &[f64], with_offsets: bool) -> Scaling {
    let fit = Fit { logits, classes, weights };
    let mut current = Scaling { scale: 1.0, offsets: vec![0.0; weights.len()] };
    let mut loss = fit.loss(&current);
    for _ in 0..ROUNDS {
        let direction = fit.direction(&current, with_offsets);
        let moved = |halvings: i32| direction.apply(&current, 0.5_f64.powi(halvings));
        let mut trials = (0..30).map(moved).map(|next| (fit.loss(&next), next));
        let Some((next_loss, next)) = trials.find(|(next_loss, _)| *next_loss < loss) else { break };
        let has_settled = loss - next_loss < 1e-9 * loss;
        current = next;
        loss = next_loss;
        if has_settled {
            break;
        }
    }
    current
}

struct Fit<'a> {
    logits: &'a [f64],
    classes: &'a [u32],
    weights: &'a [f64],
}

/// A change to the logarithm of the scale, and to each offset.
struct Direction {
    log_scale: f64,
    offsets: Vec<f64>,
}

impl Direction {
    fn apply(&self, scaling: &Scaling, step: f64) -> Scaling {
        let offsets = scaling.offsets.iter().zip(&self.offsets).map(|(offset, change)| offset + step * change);
        Scaling { scale: scaling.scale * libm::exp(step * self.log_scale), offsets: offsets.collect() }
    }
}

impl Fit<'_> {
    /// Hands `visit` each graph's class, logits and probabilities under `scaling`.
    fn each(&self, scaling: &Scaling, mut visit: impl FnMut(usize, &[f64], &[f64])) {
        let mut shares = vec![0.0; self.weights.len()];
        for (logits, &class) in self.logits.chunks(shares.len()).zip(self.classes) {
            shares.copy_from_slice(logits);
            scaling.soften(&mut shares);
            visit(class as usize, logits, &shares);
        }
    }

    fn loss(&self, scaling: &Scaling) -> f64 {
        let squares = scaling.offsets.iter().map(|offset| offset * offset).sum::<f64>();
        let mut loss = PRIOR * (libm::log(scaling.scale).powi(2) + squares) / 2.0;
        self.each(scaling, |class, _, shares| loss -= self.weights[class] * Scaling::logit(shares[class]));
        loss
    }

    /// Newton's step, with the Fisher information for the curvature. The offsets come first, and the scale is last.
    fn direction(&self, scaling: &Scaling, with_offsets: bool) -> Direction {
        let offsets = if with_offsets { scaling.offsets.len() } else { 0 };
        let mut descent = Mat::from_fn(offsets + 1, 1, |at, _| match at < offsets {
            true => -PRIOR * scaling.offsets[at],
            false => -PRIOR * libm::log(scaling.scale),
        });
        let mut curvature = Mat::<f64>::identity(offsets + 1, offsets + 1) * PRIOR;
        self.each(scaling, |class, logits, shares| {
            let weight = self.weights[class];
            let expected: f64 = logits.iter().zip(shares).map(|(logit, share)| logit * share).sum();
            let lead = |class: usize| scaling.scale * (logits[class] - expected);
            descent[(offsets, 0)] += weight * lead(class);
            for (own, &share) in shares.iter().enumerate() {
                curvature[(offsets, offsets)] += weight * share * lead(own).powi(2);
                if with_offsets {
                    descent[(own, 0)] += weight * (f64::from(own == class) - share);
                    let column = &mut curvature.col_as_slice_mut(own)[own..];
                    column[0] += weight * share;
                    column.iter_mut().zip(&shares[own..]).for_each(|(sum, other)| *sum -= weight * share * other);
                    column[offsets - own] += weight * share * lead(own);
                }
            }
        });
        let step = Factor::of(&curvature).solve(descent.as_ref());
        // Far from the best scale, the curvature is no guide.
        let change = |at: usize| step[(at, 0)] / step[(offsets, 0)].abs().max(1.0);
        let offset = |class: usize| if with_offsets { change(class) } else { 0.0 };
        Direction { log_scale: change(offsets), offsets: (0..scaling.offsets.len()).map(offset).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_half_width_is_the_conformal_rank() {
        let errors = |count: u32| (1..=count).rev().map(f64::from).collect();
        assert_eq!([8, 9, 19, 100].map(|count| half_width(errors(count))), [None, Some(9.0), Some(18.0), Some(91.0)]);
    }

    #[test]
    fn a_known_distortion_is_undone() {
        let mut logits = Vec::new();
        let mut classes = Vec::new();
        for positives in [20, 100, 300, 600] {
            let log_odds = (f64::from(positives) / f64::from(1000 - positives)).ln();
            for graph in 0..1000 {
                logits.extend([0.0, 4.0 * log_odds + 2.0]);
                classes.push(u32::from(graph < positives));
            }
        }
        let Scaling { scale, offsets } = scaling(&logits, &classes, &[1.0, 1.0], true);
        assert!((scale - 0.25).abs() < 0.005, "{scale}");
        assert!((offsets[1] - offsets[0] + 0.5).abs() < 0.01, "{offsets:?}");
        assert_eq!(scaling(&logits, &classes, &[1.0, 1.0], false).offsets, [0.0, 0.0]);
    }
}
