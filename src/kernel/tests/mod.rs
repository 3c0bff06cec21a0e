//! Kernels, the classifier and the views, against independent oracles.

mod gram;
mod measures;
#[path = "../../../tests/common/samples.rs"]
mod samples;
mod svm;
