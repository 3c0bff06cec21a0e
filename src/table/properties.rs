//! The properties of graphs as Arrow columns.
//!
//! A table's schema is fixed before its first graph is read, and each line of a stream may have other properties, of
//! other types, under any names. So they are stored as one map from names to text.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::{MapBuilder, MapFieldNames, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, MapArray, StringViewArray};
use arrow_schema::ArrowError;

use super::text::as_text;
use crate::graph::{Properties, Property};

/// The most that a number takes as text.
const NUMBER_BYTES: usize = 32;

/// A map for each graph, or null for one without properties. A missing value is null.
pub(super) fn map<'a>(all: impl Iterator<Item = &'a Properties>) -> Result<ArrayRef, ArrowError> {
    let names = MapFieldNames { entry: "key_value".into(), key: "key".into(), value: "value".into() };
    let texts = || StringBuilder::with_capacity(0, 0);
    let mut maps = MapBuilder::with_capacity(Some(names), texts(), texts(), 0);
    let mut bytes = 0;
    for properties in all {
        for (name, value) in properties.iter() {
            bytes += name.len() + if let Property::Text(text) = value { text.len() } else { NUMBER_BYTES };
            if i32::try_from(bytes).is_err() {
                return Err(ArrowError::OffsetOverflowError(bytes));
            }
            maps.keys().append_value(name);
            if *value == Property::Missing {
                maps.values().append_null();
            } else {
                write!(maps.values(), "{value}").expect("text can be written to memory");
                maps.values().append_value("");
            }
        }
        maps.append(!properties.is_empty())?;
    }
    Ok(Arc::new(maps.finish()))
}

/// A column that gives each row properties.
pub(super) enum PropertyColumn {
    One { name: String, values: StringViewArray },
    Map { maps: Box<MapArray>, names: StringViewArray, values: StringViewArray },
}

impl PropertyColumn {
    /// `None` for a column whose values are no cells, such as lists or raw bytes.
    pub fn of_cells(name: &str, array: &ArrayRef) -> Option<Self> {
        let values = (!array.data_type().is_nested()).then(|| as_text(array))?.ok()?;
        Some(Self::One { name: name.trim().to_owned(), values })
    }

    /// `None` if it holds no maps of cells.
    pub fn of_maps(array: &ArrayRef) -> Option<Self> {
        let maps = array.as_map_opt().filter(|maps| !maps.value_type().is_nested())?.clone();
        // A slice of a batch shares all the batch's entries, of which only its own are worth converting.
        let first = maps.offsets()[0] as usize;
        let own = |entries: &ArrayRef| as_text(&entries.slice(first, maps.offsets()[maps.len()] as usize - first)).ok();
        Some(Self::Map { names: own(maps.keys())?, values: own(maps.values())?, maps: Box::new(maps) })
    }

    pub fn read(&self, row: usize, properties: &mut Vec<(String, Property)>) {
        let value = |values: &StringViewArray, at| match values.is_valid(at) {
            true => Property::parse(values.value(at)),
            false => Property::Missing,
        };
        match self {
            Self::One { name, values } => properties.push((name.clone(), value(values, row))),
            Self::Map { maps, .. } if maps.is_null(row) => {}
            Self::Map { maps, names, values } => {
                let [start, end] = [row, row + 1].map(|at| (maps.offsets()[at] - maps.offsets()[0]) as usize);
                properties.extend((start..end).map(|at| (names.value(at).to_owned(), value(values, at))));
            }
        }
    }
}
