//! The changes that can be asked of a graph.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::graph::{GraphError, MAX_NODES};

/// A node as an event names it. In a graph whose nodes have names, the number 7 means the name `7`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum NodeName {
    Number(u64),
    Text(String),
}

impl NodeName {
    pub(super) fn number(&self) -> Option<u64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => text.parse().ok().filter(|number: &u64| number.to_string() == *text),
        }
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

/// One node's label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Label {
    Numbers(Vec<i64>),
    Text(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Edit {
    AddEdge { ends: [NodeName; 2], weight: Option<f64> },
    SetWeight { ends: [NodeName; 2], weight: f64 },
    RemoveEdge { ends: [NodeName; 2] },
    SetNode { node: NodeName, label: Option<Label>, attributes: Option<Vec<f64>> },
    RemoveNode { node: NodeName },
}

/// Why an edit was refused. The graph is then as it was.
#[derive(Debug, thiserror::Error, PartialEq)]
pub(crate) enum EditError {
    #[error("there is no node {0}")]
    NoNode(NodeName),
    #[error("there is no edge between {} and {}", .0[0], .0[1])]
    NoEdge([NodeName; 2]),
    #[error("the edge is there already with the weight {present}, not {asked}; set_weight changes it")]
    OtherWeight { present: f64, asked: f64 },
    #[error("the new node {node} needs {what}, as the graph's other nodes have; add it with set_node")]
    Bare { node: NodeName, what: &'static str },
    #[error("node {node} would leave a gap: the next number is {next}")]
    Gap { node: u64, next: usize },
    #[error(
        "node {node} would bring every number from {next} on into being, and the limit for this graph is {most}: if the \
         numbers are names, insert the graph with named nodes"
    )]
    Sparse { node: u64, next: usize, most: u64 },
    #[error("the graph's node labels are {0}, and this one is not")]
    LabelKind(&'static str),
    #[error("one graph may have at most {MAX_NODES} nodes")]
    Full,
    #[error(transparent)]
    Graph(#[from] GraphError),
}

/// What an edit did, in the numbers that a [`LiveGraph`](super::LiveGraph) gives its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Effect {
    /// A weight of 0 stands for no edge. Self loops have no effect of this kind.
    Edge { ends: [u32; 2], old: f64, new: f64 },
    /// The node came, went or was given another label or other attributes.
    Node(u32),
    /// Every node gained a name or a label.
    Everything,
}
