//! Several classifiers as one: each pair of classes gets a weighted mean of their decision values.
//!
//! The weights are those of a logistic regression on held-out graphs (stacking, Wolpert 1992), kept from going negative.

use serde::{Deserialize, Serialize};

use super::pairs::{pair, pairs};
use super::probability::{Outcome, Slopes, couple};

/// The penalty on squared weights. On little data it keeps the weights of like classifiers alike.
const EVENNESS: f64 = 8.0;

/// A classifier with a smaller share of the weight is not worth its time.
const LEAST_SHARE: f64 = 0.125;

/// The weights of some classifiers, and the calibration of their mean.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blend {
    /// They add up to 1.
    pub weights: Vec<f64>,
    slopes: Vec<[f64; 2]>,
}

/// Graphs that classifiers were not trained on. A classifier's `decisions` have a row for each, with a value for each pair
/// of classes.
#[derive(Clone, Copy)]
pub struct HeldOut<'a> {
    pub classes: &'a [u32],
    /// For every class, whether it has graphs or not.
    pub class_weights: &'a [f64],
}

impl HeldOut<'_> {
    /// The log-loss of a classifier at its best slope.
    pub fn loss(&self, decisions: &[f32]) -> f64 {
        regress(&[self.margins(decisions)], &self.weights(), 0.01).1
    }

    /// Each graph against each other class: the pair, the place of its decision value, and whether the graph is of its
    /// first class.
    fn contests(&self) -> impl Iterator<Item = (usize, usize, bool)> {
        let count = self.class_weights.len();
        self.classes.iter().enumerate().flat_map(move |(graph, &class)| {
            (0..count).filter(move |&other| other != class as usize).map(move |other| {
                let pair = pair(class as usize, other, count);
                (pair, graph * (count * (count - 1) / 2) + pair, (class as usize) < other)
            })
        })
    }

    /// By contest, positive where the true class wins.
    fn margins(&self, decisions: &[f32]) -> Vec<f64> {
        self.contests().map(|(_, at, first)| f64::from(if first { decisions[at] } else { -decisions[at] })).collect()
    }

    /// By contest, 1 on average.
    fn weights(&self) -> Vec<f64> {
        let weights = || self.classes.iter().map(|&class| self.class_weights[class as usize]);
        let mean = weights().sum::<f64>() / self.classes.len() as f64;
        weights().flat_map(|weight| std::iter::repeat_n(weight / mean, self.class_weights.len() - 1)).collect()
    }
}

impl Blend {
    /// The best blend of those classifiers that have decisions, which at least one has.
    pub fn fit(held_out: HeldOut, decisions: &[Option<&[f32]>]) -> Self {
        let mut kept: Vec<usize> = (0..decisions.len()).filter(|&member| decisions[member].is_some()).collect();
        let mut margins: Vec<_> = decisions.iter().flatten().map(|decisions| held_out.margins(decisions)).collect();
        let costs = held_out.weights();
        let shares = loop {
            let (mut shares, _) = regress(&margins, &costs, EVENNESS);
            // Where none does better than chance, there is no ground to prefer any.
            let total: f64 = shares.iter().sum();
            shares
                .iter_mut()
                .for_each(|share| *share = if total > 0.0 { *share / total } else { 1.0 / kept.len() as f64 });
            match (0..shares.len()).min_by(|&a, &b| shares[a].total_cmp(&shares[b])) {
                Some(least) if shares[least] < LEAST_SHARE => drop((kept.remove(least), margins.remove(least))),
                _ => break shares,
            }
        };
        let mut outcomes: Vec<Vec<Outcome>> = pairs(held_out.class_weights.len()).map(|_| Vec::new()).collect();
        for (contest, ((pair, _, is_first), &weight)) in held_out.contests().zip(&costs).enumerate() {
            let margin: f64 = margins.iter().zip(&shares).map(|(margins, share)| share * margins[contest]).sum();
            outcomes[pair].push(Outcome { decision: if is_first { margin } else { -margin }, is_first, weight });
        }
        let mut weights = vec![0.0; decisions.len()];
        kept.into_iter().zip(shares).for_each(|(member, share)| weights[member] = share);
        Self { weights, slopes: outcomes.iter().map(|outcomes| Slopes::fit(outcomes).0).collect() }
    }

    /// The number of pairs of classes.
    pub fn num_pairs(&self) -> usize {
        self.slopes.len()
    }

    /// Fills `scores` with each class's probability, given the weighted mean of the decision values.
    pub fn score(&self, decisions: &[f64], scores: &mut [f64]) {
        couple(decisions.iter().copied().zip(self.slopes.iter().map(|&slopes| Slopes(slopes))), scores);
    }
}

/// The non-negative weights of `margins` of least penalised log-loss, and that loss, by coordinate descent.
fn regress(margins: &[Vec<f64>], costs: &[f64], penalty: f64) -> (Vec<f64>, f64) {
    let (mut weights, mut sums) = (vec![0.0; margins.len()], vec![0.0_f64; costs.len()]);
    for _ in 0..100 {
        let mut greatest_step = 0.0_f64;
        for (weight, margins) in weights.iter_mut().zip(margins) {
            let (mut slope, mut curvature) = (penalty * *weight, penalty);
            for ((margin, sum), cost) in margins.iter().zip(&sums).zip(costs) {
                let wrong = 1.0 / (1.0 + sum.exp());
                slope -= cost * wrong * margin;
                curvature += cost * wrong * (1.0 - wrong) * margin * margin;
            }
            let step = (-slope / curvature).clamp(-1.0, 1.0).max(-*weight);
            *weight += step;
            sums.iter_mut().zip(margins).for_each(|(sum, margin)| *sum += step * margin);
            greatest_step = greatest_step.max(step.abs());
        }
        if greatest_step < 1e-3 {
            break;
        }
    }
    let loss = |(sum, cost): (&f64, &f64)| cost * ((-sum).max(0.0) + (-sum.abs()).exp().ln_1p());
    (weights, sums.iter().zip(costs).map(loss).sum())
}
