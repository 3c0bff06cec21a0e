//! The kernel models, `train`, `evaluate`, `explain` and `show`.

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/samples.rs"]
mod samples;

mod answers;
mod assays;
mod auto;
mod embed;
mod evaluate;
mod explain;
mod front_ends;
mod library;
mod pictures;
mod real_data;
mod ridge;
mod support;
mod targets;
mod train;
