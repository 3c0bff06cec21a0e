//! The views by name, and the places that they mark.

use serde::{Deserialize, Serialize};

use crate::graph::Graph;
use crate::kernel::Leaves;

/// Above this many attributes, they are taken for an embedding or a bag of words, and described more briefly.
pub(super) const WIDE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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
    /// Where the attributes put each node, and the two ends of each edge, on several shifted grids.
    Geometry,
    /// Where its attributes put each edge on such grids, with the labels of its ends.
    EdgeAttributes,
    /// The Weisfeiler-Lehman labels of a molecule whose atoms are known only by their chemical roles.
    Roles,
    /// Each two atoms' labels, with the number of bonds between them.
    Pairs,
    /// The same with their roles.
    RolePairs,
    /// The atoms by label, element, role and size of ring.
    Atoms,
    /// The bonds, and each atom with its neighbours.
    Groups,
    /// How far each of a molecule's totals, such as its donors or rings, is from the training graphs' mean.
    Descriptors,
}

impl View {
    /// Whether its counts depend on a `Scale`.
    pub fn is_scaled(self) -> bool {
        matches!(
            self,
            Self::Structure
                | Self::Contents
                | Self::Attributes
                | Self::Geometry
                | Self::EdgeAttributes
                | Self::Descriptors
        )
    }

    pub fn reads_attributes(self) -> bool {
        matches!(self, Self::Contents | Self::Attributes | Self::Geometry)
    }

    pub fn reads_tree(self) -> bool {
        matches!(self, Self::Tree | Self::Patterns | Self::Structure)
    }

    /// Whether it reads labels or attributes of the edges.
    pub fn reads_edge_data(self) -> bool {
        matches!(self, Self::EdgeLabels | Self::EdgeAttributes)
    }

    /// Whether `graph` has the labels or attributes of edges that the view reads.
    pub fn finds_edge_data(self, graph: &Graph, reading: Reading) -> bool {
        match self {
            Self::EdgeLabels => graph.edge_labels().is_some(),
            Self::EdgeAttributes => {
                graph.edge_attributes().is_some_and(|rows| rows.iter().all(|row| row.len() == reading.edge_attributes))
            }
            _ => true,
        }
    }
}

/// What is read of the graphs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// With `Degree`, no view reads node labels.
    pub leaves: Leaves,
    /// The number of attributes of each node, or 0 to read none.
    pub attributes: usize,
    /// The same for each edge.
    #[serde(default)]
    pub edge_attributes: usize,
    /// Whether the nodes are atoms.
    #[serde(default)]
    pub molecules: bool,
}

/// The place that a mark is on.
#[derive(Clone, Copy, Debug)]
pub enum Site {
    /// A node of the tree. Level 0 is the graph's nodes.
    Module { level: usize, index: usize },
    /// A node and all within so many steps.
    Around { node: usize, steps: usize },
    /// Two nodes.
    Edge([u32; 2]),
    /// A place in the view's `Scale::named_measures`.
    Measure(usize),
}
