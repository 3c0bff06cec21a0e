//! WL-ET labels: [`LabelCounter`] turns a graph and its tree into the counts that `entrotree features` writes.

// `Features` stacks counts into a sparse matrix, `Gram` compares its rows under a `Kernel`, and `svm` and `ridge` learn from them.
pub(crate) mod arrays;
mod features;
mod float;
mod gram;
mod index;
mod labels;
mod live;
pub(crate) mod ridge;
mod shares;
pub(crate) mod simd;
pub(crate) mod similarity;
pub(crate) mod svm;
#[cfg(test)]
mod tests;
pub(crate) mod views;

pub(crate) use features::Features;
pub(crate) use gram::Gram;
pub(crate) use index::Index;
pub use labels::{Count, LabelCounter, Leaves};
pub(crate) use live::{Labelled, LiveLabels};
pub(crate) use similarity::{Gamma, Kernel, KernelKind};
