//! The timely operators.
//!
//! ```text
//!                              ┌─► tree rows ═══► in order ─► sink
//! feed ─► read ─► build trees ─┼─► count labels ══► in order ─► sink
//!                              └─► classify ══════► in order ─► sink
//! ```
//!
//! A worker takes a chunk of the input when it is free, and carries it alone as far as its Arrow batch. That balances
//! graphs of any sizes. The batch then goes (══►) to the worker that writes its shard.
//!
//! A batch's time is its position in the input, in bytes. So the frontier at the sinks says how much of the input is
//! finished, which closes shards, commits them, and holds the reading back.

mod batch;
mod build_trees;
mod classify;
mod cluster;
mod count_labels;
mod deliver;
mod error;
mod execute;
mod feed;
mod gathered;
mod in_order;
pub(crate) mod load;
mod options;
mod position;
mod process;
mod read;
mod rounds;
mod run;
mod send;
pub(crate) mod track;

pub use batch::{Batch, Delivered, Flow, Graphs, Rows};
pub(crate) use batch::{map_batches, with_notes};
pub use build_trees::{BuildTrees, Shared, TreeRows};
pub use classify::Classify;
pub(crate) use classify::{Asked, answer};
pub(crate) use cluster::{Cluster, ClusterError, Hosts, Terms};
pub use count_labels::{CountLabels, Counted};
pub use deliver::Deliver;
pub(crate) use deliver::{Tally, WriteOut};
pub use error::Error;
pub(crate) use error::in_words;
pub(crate) use execute::execute;
pub(crate) use feed::Ending;
pub use gathered::Gathered;
pub(crate) use options::{Options, Watcher};
pub(crate) use position::{MAX_SHARD_BYTES, SHARD_SPAN};
pub use process::process;
pub(crate) use rounds::Rounds;
pub use run::Run;
pub(crate) use send::{Outgoing, send};
