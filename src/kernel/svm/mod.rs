//! The multi-class C-support vector classifier: LIBSVM's problem, one class against one, with a vote.
//!
//! A [`Problem`] is solved for one C or along many, and gives an [`Svc`].

mod cache;
mod dual;
mod format;
mod linear;
mod machine;
mod probability;
mod problem;
mod smo;

pub use format::FormatError;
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
        scratch.decisions.clone_from(&self.biases);
        self.machine.decide(counts, scratch);
        probability::couple(scratch.decisions.iter().copied().zip(self.slopes.iter().copied()), scores);
    }
}

/// The pairs of classes, in the order in which everything about them is kept.
fn pairs(classes: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| [first, second]))
}
