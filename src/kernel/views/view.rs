//! The views by name, and the places that they mark.

use serde::{Deserialize, Serialize};

use crate::kernel::Leaves;

/// Above this many attributes, they are taken for an embedding or a bag of words, and described more briefly.
pub(super) const WIDE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// WL-ET's labels.
    Tree,
    /// The Weisfeiler-Lehman subtree labels.
    Wl,
    /// The same with the labels of edges.
    EdgeLabels,
    /// Rough shapes of the nodes' and edges' surroundings, and of the modules.
    Patterns,
    /// How far each measure of the edges and the tree is from the training graphs' median.
    Structure,
    /// The same for the measures of the nodes alone: their number, labels and attributes.
    Contents,
    /// Each attribute's range among the training nodes, with the node's label.
    Attributes,
}

impl View {
    /// Whether its counts depend on a `Scale`.
    pub fn is_scaled(self) -> bool {
        matches!(self, Self::Structure | Self::Contents | Self::Attributes)
    }

    pub fn reads_attributes(self) -> bool {
        matches!(self, Self::Contents | Self::Attributes)
    }
}

/// What is read of the graphs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// With `Degree`, no view reads node labels.
    pub leaves: Leaves,
    /// The number of attributes of each node, or 0 to read none.
    pub attributes: usize,
}

/// The place that a mark is on.
#[derive(Clone, Copy, Debug)]
pub enum Site {
    /// A node of the tree. Level 0 is the graph's nodes.
    Module {
        level: usize,
        index: usize,
    },
    /// A node and all within so many steps.
    Around {
        node: usize,
        steps: usize,
    },
    Edge([u32; 2]),
    /// A place in the view's `Scale::named_measures`.
    Measure(usize),
}
