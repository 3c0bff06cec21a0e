//! The classifier that a solved problem gives.

use super::machine::{Machine, Scratch};
use super::pairs::pair;
use super::probability::{self, Slopes};
use crate::kernel::Count;

/// A trained classifier.
pub struct Svc {
    pub(super) classes: usize,
    pub(super) machine: Machine,
    /// By pair of classes, as are the slopes.
    pub(super) biases: Vec<f64>,
    pub(super) slopes: Vec<Slopes>,
}

impl Svc {
    pub fn num_classes(&self) -> usize {
        self.classes
    }

    /// Fills `scores` with each class's probability for a graph. The class that wins the vote has the highest.
    pub fn score(&self, counts: &[Count], scratch: &mut Scratch, scores: &mut [f64]) {
        probability::couple(self.decisions(counts, scratch).iter().copied().zip(self.slopes.iter().copied()), scores);
    }

    /// A graph's decision value for each pair of classes, positive for the first.
    pub fn decisions<'a>(&self, counts: &[Count], scratch: &'a mut Scratch) -> &'a [f64] {
        scratch.decisions.clone_from(&self.biases);
        self.machine.decide(counts, scratch);
        &scratch.decisions
    }

    /// A graph's greatest kernel value with a support vector, from 0 to 1, if the machine keeps any.
    pub fn nearest(&self, counts: &[Count]) -> Option<f64> {
        let Machine::Vectors(vectors) = &self.machine else { return None };
        Some(vectors.index.nearest(&vectors.features, counts))
    }

    /// The decision value for `class` against `rival`, and each count's share of it. The rest is the value that a graph
    /// of the same size would have if it shared no label with any training graph.
    pub fn shares(&self, counts: &[Count], class: usize, rival: usize) -> (f64, Vec<f64>) {
        let (pair, sign) = (pair(class, rival, self.classes), if class < rival { 1.0 } else { -1.0 });
        let shares = self.machine.shares(counts, pair).into_iter().map(|share| sign * share).collect();
        (sign * self.decisions(counts, &mut Scratch::default())[pair], shares)
    }
}
