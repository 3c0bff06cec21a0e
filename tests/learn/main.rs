//! WL-ET, the support vector classifier, `train` and `evaluate`.

#[path = "../common/mod.rs"]
mod common;

mod evaluate;
mod kernels;
mod real_data;
mod support;
mod svm;
mod train;
