//! One graph of a data set.

use super::Graph;

/// A graph, with its place in its source and what the source said about it as a whole.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Record {
    /// The source's id. Sources without ids give the 1-based graph number.
    pub id: String,
    /// The 0-based position in the source, as split files count.
    pub index: u64,
    /// The class, as users know it (`-1`, `toxic`).
    pub class: Option<String>,
    pub graph: Graph,
    /// Each node's name in the source, where nodes were not numbered there.
    pub node_names: Option<Vec<String>>,
    /// Numbers that describe the whole graph, such as regression targets. NaN stands for a missing one.
    pub targets: Option<Vec<f64>>,
}
