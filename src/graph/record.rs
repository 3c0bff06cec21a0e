//! One graph of a data set.

use super::{Graph, Properties};

/// The longest id. Tables of counts and of changes repeat it for each node.
pub(crate) const MAX_ID_BYTES: usize = 1024;

pub(crate) fn check_id(id: &str) -> Result<(), String> {
    match id.len() {
        ..=MAX_ID_BYTES => Ok(()),
        bytes => Err(format!("its id has {bytes} bytes, more than the limit of {MAX_ID_BYTES}")),
    }
}

/// A graph, with its place in its source and what the source said about it as a whole.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Record {
    /// The source's id. Sources without ids give the 1-based graph number.
    pub id: String,
    /// The 0-based position in the source, as split files count.
    pub index: u64,
    /// The class, as users know it (`-1`, `toxic`).
    pub class: Option<String>,
    /// The nodes and edges.
    pub graph: Graph,
    /// Each node's name in the source, where nodes were not numbered there.
    pub node_names: Option<Vec<String>>,
    /// Numbers that describe the whole graph, such as regression targets. NaN stands for a missing one.
    pub targets: Option<Vec<f64>>,
    /// The source's other columns. A tracking job's snapshots, whose layout is fixed, do not hold them.
    #[serde(skip)]
    pub properties: Properties,
}

impl Record {
    /// The class, or else the one that a whole target stands for. `None` if the targets cannot be a class.
    ///
    /// A `y` of `1.0` may be a class or a measurement. It is a class only if this is `Some` throughout the data set.
    pub(crate) fn implied_class(&self) -> Option<Option<String>> {
        match (&self.class, self.targets.as_deref()) {
            (None, Some(&[target])) if target.fract() == 0.0 => Some(Some((target + 0.0).to_string())),
            (None, Some(&[target])) if target.is_nan() => Some(None),
            (class, None) => Some(class.clone()),
            _ => None,
        }
    }
}
