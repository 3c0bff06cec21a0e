//! The timely operators.
//!
//! ```text
//! feed ─► read ─► build trees ─► make rows ══► in order ─► sink
//! ```
//!
//! A worker takes a chunk of the input when it is free, and carries it alone as far as its Arrow batch. That balances
//! graphs of any sizes. The batch then goes (══►) to the worker that writes its shard.
//!
//! A batch's time is its position in the input, in bytes. So the frontier at the sinks says how much of the input is
//! finished, which closes shards and holds the reading back.

mod batch;
mod build_trees;
mod deliver;
mod execute;
mod feed;
mod read;
pub mod track;

pub use batch::{Batch, Flow, Graphs, Rows};
pub use build_trees::BuildTrees;
pub use deliver::{Deliver, Delivered, Gathered, SHARD_SPAN};
pub use execute::{Error, Options, Run, Watcher, execute};
