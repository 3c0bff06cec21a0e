//! Graph classification on encoding trees of minimum structural entropy.
//!
//! Each group of modules below imports only from the groups above it.

mod cache;
pub mod graph;

pub mod tree;

pub mod kernel;
pub mod onnx;

pub mod model;
pub mod table;

pub mod sink;
pub mod source;

pub mod flow;
pub mod train;

pub mod pipeline;
pub mod view;

pub mod cli;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
mod examples {}
