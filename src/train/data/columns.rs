//! The options that choose among an input's columns.

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::options::{names_of, options};

const TARGETS: Option<&str> = Some("Targets");

/// The value of `groups` that stands for no column.
pub(super) const SCAFFOLD: &str = "scaffold";

options! {
    /// Which columns are learned, and which divide the graphs. The default learns the class, or the only candidate.
    pub struct Columns {
        /// A column to learn, by name or with * and ?; may be repeated
        predict: Vec<String> { group: TARGETS, value: "PATTERN", default: "the class, or else the only candidate" }
        /// What the columns hold, where their values do not tell
        task: Option<TaskKind> { group: TARGETS, choices: names_of::<TaskKind> }
        /// A column of train, valid and test, or of fold numbers
        split_column: Option<String> { group: TARGETS, value: "NAME" }
        /// Keep graphs with the same value in this column, or the same scaffold, on one side of every split
        groups: Option<String> { group: TARGETS, value: "NAME|scaffold" }
    }
}

/// What a column to learn holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum TaskKind {
    /// Classes
    Classify,
    /// Numbers
    Regress,
}
