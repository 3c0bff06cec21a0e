//! What is learned from: graphs, and their targets.
//!
//! Outside this folder, a graph does not show its own targets. So a learner sees only those of the parts that it is
//! handed, and a test graph's target cannot steer it.

mod cells;
mod column;
mod columns;
mod graph_set;
mod loaded;
mod part;
mod read;
mod targets;

pub use column::TargetColumn;
pub use columns::{Columns, TaskKind};
pub(super) use graph_set::GraphBatch;
pub use graph_set::GraphSet;
pub(super) use loaded::LoadedGraphs;
pub(super) use part::Part;
pub use targets::{Side, Targets};
