//! Encoding trees of low structural entropy.
//!
//! Equation 1 equals `(2 Σ_edges w · log₂ vol(lowest common ancestor) − Σ_nodes d · log₂ d) / vol(V)`, and only the
//! first sum depends on the tree. The code here calls it the cost, and keeps for each tree node its volume and its own
//! weight: that of the edges whose lowest common ancestor it is.

mod builder;
mod clusters;
mod combine;
mod compress;
mod entropy;
mod greedy;
mod hcse;
mod hierarchy;
mod large;
mod levels;
mod logs;
mod moves;
mod random;
mod refined;
mod repair;
mod search;
mod settings;
mod stretch;
mod tally;
mod units;

pub use builder::TreeBuilder;
pub use levels::{Tree, TreeError};
pub(crate) use repair::{LiveTree, Place};
pub use settings::{Effort, MAX_HEIGHT, Method, TreeSettings};
