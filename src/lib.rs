#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

// Each group of modules imports only from the groups above it.
mod cache;
mod choice;
mod store;
mod sync;

pub mod graph;

pub mod tree;

pub mod kernel;
mod onnx;

pub mod model;
mod table;

mod sink;
pub mod source;

pub mod flow;
pub mod train;

pub mod pipeline;
mod view;

mod cli;

/// The `entrotree` command.
#[doc(hidden)]
pub use cli::main;

// For the generated samples that unit tests share with the tests of the binary.
#[cfg(test)]
extern crate self as entrotree;
