//! What a table says of a graph in the columns that have no role: candidates for targets, splits and groups.

use std::sync::Arc;

/// A cell of such a column.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Property {
    /// An empty cell, a null, `NA` or `NaN`.
    #[default]
    Missing,
    /// A finite number.
    Number(f64),
    /// Anything else.
    Text(String),
}

/// One graph's cells, by the names of their columns. No model reads them as features.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties {
    /// Shared by the rows of a table.
    names: Arc<[String]>,
    values: Vec<Property>,
}

impl Properties {
    /// A value for each of `names`. Those that are left out at the end are missing.
    pub fn new(names: Arc<[String]>, mut values: Vec<Property>) -> Self {
        values.resize(names.len(), Property::Missing);
        Self { names, values }
    }

    /// The columns' names, as the source spells them.
    pub fn names(&self) -> &Arc<[String]> {
        &self.names
    }

    /// Each column's name and value, in the source's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property)> {
        self.names.iter().map(String::as_str).zip(&self.values)
    }

    /// The value in the column `name`, if there is one.
    pub fn get(&self, name: &str) -> Option<&Property> {
        self.iter().find_map(|(own, value)| (own == name).then_some(value))
    }
}
