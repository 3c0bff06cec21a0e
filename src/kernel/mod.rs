//! WL-ET labels, kernels and support vector machines.
//!
//! [`LabelCounter`] turns a graph and its tree into label counts, [`Features`] stacks those into a sparse matrix, and
//! [`Gram`] compares its rows under a [`Kernel`].

mod features;
mod gram;
mod index;
mod labels;
mod live;
pub(crate) mod parallel;
pub(crate) mod simd;
mod similarity;
pub mod svm;
pub mod views;

pub use features::Features;
pub use gram::Gram;
pub use labels::{Count, LabelCounter, Leaves};
pub(crate) use live::{Labelled, LiveLabels};
pub use similarity::{Gamma, Kernel, KernelKind};
