//! The multi-class C-support vector classifier: LIBSVM's problem, one class against one, with a vote.
//!
//! A [`Problem`] is solved for one C or along many, and gives an [`Svc`].

mod blend;
mod cache;
mod dual;
mod format;
mod linear;
mod machine;
mod probability;
mod problem;
mod smo;

pub use blend::{Blend, HeldOut};
pub use machine::Scratch;
pub use problem::{Examples, Problem};

use super::Count;
use machine::Machine;
use probability::Slopes;

/// How the problem is solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solver {
    /// Exactly, for any kernel, keeping at most this much of the Gram matrix.
    Smo { cache_bytes: usize },
    /// For the linear kernel alone, in time and memory about linear in the graphs.
    Linear,
}

/// A trained classifier.
pub struct Svc {
    classes: usize,
    machine: Machine,
    /// By pair of classes, as are the slopes.
    biases: Vec<f64>,
    slopes: Vec<Slopes>,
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

    /// The decision value for `class` against `rival`, and each count's share of it. The rest is the value that a graph
    /// of the same size would have if it shared no label with any training graph.
    pub fn shares(&self, counts: &[Count], class: usize, rival: usize) -> (f64, Vec<f64>) {
        let (pair, sign) = (pair(class, rival, self.classes), if class < rival { 1.0 } else { -1.0 });
        let shares = self.machine.shares(counts, pair).into_iter().map(|share| sign * share).collect();
        (sign * self.decisions(counts, &mut Scratch::default())[pair], shares)
    }
}

/// The place in [`pairs`] of two different classes.
fn pair(one: usize, other: usize, classes: usize) -> usize {
    let (first, second) = (one.min(other), one.max(other));
    first * (2 * classes - first - 1) / 2 + second - first - 1
}

/// The pairs of classes, in the order in which everything about them is kept.
fn pairs(classes: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| [first, second]))
}
