//! What the user settles about an input that the input itself leaves open.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::choice::Choice;
use crate::graph::Repeats;

/// The layouts that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A TU data set, as a folder or zip
    Tu,
    /// The text format of DGCNN and GIN
    Dgcnn,
    /// An OGB raw folder
    Ogb,
    /// JSON Lines, one graph a line
    Jsonl,
    /// An edge list or another table as text, or a folder of them
    Edges,
    /// A Parquet file, or a folder of them
    Parquet,
    /// An Arrow IPC file or stream
    Arrow,
    /// GraphML
    Graphml,
    /// Matrix Market
    Mtx,
    /// Molecules as SMILES, one a line, each with an optional name
    Smi,
    /// Molecules as SDF or MOL
    Sdf,
}

/// What an edge list's third column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum ThirdColumn {
    /// The edge's weight
    Weight,
    /// A category, kept as the edge's label
    Label,
    /// When the edge was seen: `track` replays the rows, and other commands keep it as an attribute of the edge
    Time,
    /// A number, kept as an attribute of the edge
    Attribute,
    /// Nothing to keep
    Ignore,
}

/// What a table's column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// One end of the row's edge
    Source,
    /// The other end
    Target,
    /// The edge's weight
    Weight,
    /// When the edge was seen
    Time,
    /// The graph that the row's edge or node belongs to
    Graph,
    /// The name of the row's node or graph
    Id,
    /// The graph's class
    Class,
    /// A category of the row's edge or node
    Label,
    /// A number that describes the row's edge or node
    Attribute,
    /// The row's molecule
    Smiles,
    /// Nothing to keep
    Ignore,
}

impl From<ThirdColumn> for Role {
    fn from(meaning: ThirdColumn) -> Self {
        match meaning {
            ThirdColumn::Weight => Self::Weight,
            ThirdColumn::Label => Self::Label,
            ThirdColumn::Time => Self::Time,
            ThirdColumn::Attribute => Self::Attribute,
            ThirdColumn::Ignore => Self::Ignore,
        }
    }
}

/// A column and its role, written `ROLE=NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ColumnRole {
    /// What the column holds.
    pub role: Role,
    /// The column's name, or its number from 1 in a table without a header.
    pub name: String,
}

impl FromStr for ColumnRole {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (role, name) = text.split_once('=').ok_or("it is written ROLE=NAME, as in source=user_a")?;
        let unknown = || format!("there is no role {role:?}; there are {}", Role::names().join(", "));
        Ok(Self { role: Role::named(role.trim()).ok_or_else(unknown)?, name: name.trim().to_owned() })
    }
}

impl fmt::Display for ColumnRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.role.name(), self.name)
    }
}

impl TryFrom<String> for ColumnRole {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ColumnRole> for String {
    fn from(column: ColumnRole) -> Self {
        column.to_string()
    }
}

/// What the input itself may leave open. Its serialised form is part of a job's identity, so an option that is added
/// is left out of it while it is unset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    /// The layout, where the path does not tell.
    pub format: Option<Format>,
    /// What an edge list's third column holds, where no header says.
    pub third_column: Option<ThirdColumn>,
    /// Whether an edge list's first row names its columns.
    pub header: Option<bool>,
    /// Whether changes to graphs are read as well: lines with an `op`, and the rows of a timed edge list.
    pub events: bool,
    /// The roles of columns whose names do not tell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub column: Vec<ColumnRole>,
    /// A table with a row for each node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<PathBuf>,
    /// A table with a row for each graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graphs: Option<PathBuf>,
    /// What the different weights of one edge become. Without it, they are an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeats>,
    /// Whether an edge's two ends name different kinds of node, so that `1` on the left is not `1` on the right.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub bipartite: bool,
}
