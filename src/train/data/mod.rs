//! What is learned from: graphs, and their targets.
//!
//! Outside this folder, a graph does not show its own class. So a learner sees only the targets of the parts that it is
//! handed, and a test graph's target cannot steer it.

mod graph_set;
mod loaded;
mod read;
mod targets;
mod task;

pub(super) use graph_set::GraphBatch;
pub use graph_set::GraphSet;
pub(super) use loaded::LoadedGraphs;
pub(super) use targets::Part;
pub use targets::Targets;
pub use task::{Target, TargetKind, Task};
