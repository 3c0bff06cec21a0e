//! The kernel models, `train`, `evaluate`, `explain` and `show`.

#[path = "../common/mod.rs"]
mod common;

mod auto;
mod evaluate;
mod explain;
mod kernels;
mod pictures;
mod real_data;
mod support;
mod svm;
mod train;
