//! From the decision values of all pairs of classes to probabilities.
//!
//! The predicted class is the winner of the pairs' vote, as in LIBSVM. There, Platt's sigmoid has an offset and the
//! coupling ignores the vote, so another class can get the highest probability. Here neither can happen.

use crate::kernel::float::Float;
use crate::kernel::simd;

/// A flatter sigmoid would lose the order of the decision values to rounding.
const LEAST_SLOPE: f64 = 1e-2;
const GREATEST_SLOPE: f64 = 1e3;

/// The share by which the winner's probability is put above those that would have passed it. It survives rounding to
/// single precision.
const LEAD: f64 = 1e-4;

/// The log-odds of a pair's first class for each unit of decision value, above 0 and below.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Slopes(pub [f64; 2]);

/// A decision value for a graph that was not trained on.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub decision: f64,
    pub is_first: bool,
    pub weight: f64,
}

impl Slopes {
    /// About 0.88 on the margin: a fair guess where nothing was measured.
    pub const UNCALIBRATED: Self = Self([2.0; 2]);

    /// The slopes of greatest likelihood, with Platt's (1999) softened targets against overconfidence.
    pub fn fit(outcomes: &[Outcome]) -> Self {
        let doubt =
            [false, true].map(|first| 1.0 / (outcomes.iter().filter(|o| o.is_first == first).count() + 2) as f64);
        Self([1.0, -1.0].map(|side| {
            let sample = |outcome: &Outcome| {
                let doubt = doubt[usize::from(outcome.is_first)];
                let right = if outcome.is_first == (side > 0.0) { 1.0 - doubt } else { doubt };
                [side * outcome.decision, right, outcome.weight]
            };
            let samples: Vec<[f64; 3]> = outcomes.iter().map(sample).filter(|sample| sample[0] > 0.0).collect();
            if samples.is_empty() {
                return Self::UNCALIBRATED.0[0];
            }
            // The loss is convex in the slope, so bisection finds where its derivative is 0.
            let (mut low, mut high) = (LEAST_SLOPE, GREATEST_SLOPE);
            for _ in 0..20 {
                let slope = (low * high).sqrt();
                let terms =
                    samples.iter().map(|[x, right, weight]| weight * x * (1.0 / (1.0 + (-slope * x).exp()) - right));
                *(if terms.sum::<f64>() > 0.0 { &mut high } else { &mut low }) = slope;
            }
            low
        }))
    }
}

/// Fills `scores` with each class's probability, given each pair's decision value and slopes.
pub(super) fn couple(decisions: impl Iterator<Item = (f64, Slopes)>, scores: &mut [f64]) {
    let log_odds: Vec<f64> =
        decisions.map(|(value, Slopes(slopes))| value * slopes[usize::from(value < 0.0)]).collect();
    // Price et al. (1995): a class's probability is 1 over the sum of all classes' odds against it.
    scores.fill(1.0);
    let (mut votes, mut against) = (vec![0_u64; scores.len()], vec![0.0; scores.len()]);
    simd::widest(
        #[inline(always)]
        || {
            let mut rest = &log_odds[..];
            for first in 0..scores.len() {
                let (own, mut wins) = (rest.split_off(..scores.len() - first - 1).expect("each pair has a value"), 0);
                let others = scores[first + 1..].iter_mut().zip(&mut votes[first + 1..]);
                for ((&log_odds, against), (score, votes)) in own.iter().zip(&mut against).zip(others) {
                    let (small, has_won) = ((-log_odds.abs()).clamp(-300.0, 0.0).quick_exp(), log_odds > 0.0);
                    let large = 1.0 / small;
                    (*score, *against) = if has_won { (*score + large, small) } else { (*score + small, large) };
                    (wins, *votes) = (wins + u64::from(has_won), *votes + u64::from(!has_won));
                }
                scores[first] += against[..own.len()].iter().sum::<f64>();
                votes[first] += wins;
            }
        },
    );
    scores.iter_mut().for_each(|score| *score = score.recip());
    let winner = (0..votes.len()).fold(0, |best, class| if votes[class] > votes[best] { class } else { best });
    put_first(winner, scores);
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

/// Makes the least change after which `winner` has the highest score: it and those above it share their mean.
fn put_first(winner: usize, scores: &mut [f64]) {
    let rivals = || (0..scores.len()).filter(|&class| class != winner);
    if rivals().all(|class| scores[class] * (1.0 + LEAD) <= scores[winner]) {
        return;
    }
    let mut rivals: Vec<f64> = rivals().map(|class| scores[class]).collect();
    rivals.sort_by(|a, b| b.total_cmp(a));
    let (mut mean, mut sharing) = (scores[winner], 1.0);
    for rival in rivals {
        if rival > mean {
            sharing += 1.0;
            mean += (rival - mean) / sharing;
        }
    }
    scores.iter_mut().for_each(|score| *score = score.min(mean / (1.0 + LEAD)));
    scores[winner] = mean;
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::kernel::svm::pairs::pairs;

    #[test]
    fn the_winner_of_the_vote_has_the_highest_probability() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for classes in (2..7).cycle().take(5000) {
            let decisions: Vec<f64> =
                pairs(classes).map(|_| f64::from(random.random_range(-3..4)).powi(5) / 9.0).collect();
            let mut votes = vec![0; classes];
            pairs(classes).zip(&decisions).for_each(|(pair, &value)| votes[pair[usize::from(value <= 0.0)]] += 1);
            let winner = votes.iter().position(|count| Some(count) == votes.iter().max()).unwrap();
            let mut scores = vec![0.0; classes];
            couple(decisions.iter().map(|&value| (value, Slopes([0.3, 40.0]))), &mut scores);
            assert!((scores.iter().sum::<f64>() - 1.0).abs() < 1e-12);
            assert!((0..classes).all(|class| class == winner || (scores[class] as f32) < scores[winner] as f32));
        }
    }

    #[test]
    fn calibration_finds_the_slopes_that_made_the_data() {
        let mut random = ChaCha8Rng::seed_from_u64(2);
        let outcome = |_| {
            let decision: f64 = random.random_range(-2.0..2.0);
            let log_odds = decision * if decision > 0.0 { 1.0 } else { 3.0 };
            Outcome { decision, is_first: random.random_bool(1.0 / (1.0 + (-log_odds).exp())), weight: 1.0 }
        };
        let Slopes([above, below]) = Slopes::fit(&(0..40_000).map(outcome).collect::<Vec<_>>());
        assert!((above - 1.0).abs() < 0.1 && (below - 3.0).abs() < 0.2, "{above} {below}");
    }
}
