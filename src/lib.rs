#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]
// Pipeline files, the server and pictures are reached only through the command.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

// Each group of modules imports only from the groups above it.
mod cache;
mod choice;
mod cores;
mod prefetch;
mod store;
mod sync;
mod warn;

mod topic;

pub mod graph;
mod options;

pub mod molecule;
pub mod tree;

pub mod kernel;
mod onnx;

pub mod model;
mod table;

pub mod source;

mod sink;

pub mod flow;

pub mod train;

pub mod pipeline;
mod view;

#[doc(hidden)]
pub mod bindings;

#[cfg(feature = "cli")]
mod cli;

/// The `entrotree` command.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;

// For the generated samples that unit tests share with the tests of the binary.
#[cfg(test)]
extern crate self as entrotree;
