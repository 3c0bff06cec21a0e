//! The columns of a table of graphs that have no role, and become each graph's properties.

use std::sync::Arc;

use super::cells::{check_point, with_decimal_comma};
use super::head::Head;
use crate::graph::{Properties, Property};
use crate::source::values;

/// The most cells that the properties of one chunk may have.
const CHUNK_CELLS: usize = 1 << 20;

pub(in crate::source) struct Kept {
    columns: Vec<usize>,
    names: Arc<[String]>,
}

impl Kept {
    /// Where there is a header, a column that it does not name holds the row numbers of pandas or R.
    pub fn new(head: &Head, is_kept: impl Fn(usize) -> bool) -> Self {
        let has_name = |&column: &usize| !head.has_header || !head.names[column].is_empty();
        let columns: Vec<_> = (0..head.names.len()).filter(has_name).filter(|&column| is_kept(column)).collect();
        let name = |&column: &usize| match head.names[column].as_str() {
            "" => head.name(column),
            name => name.to_owned(),
        };
        Self { names: Properties::distinct(columns.iter().map(name)), columns }
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// What the summary calls a column, if it is one of these.
    pub fn role(&self, column: usize) -> Option<&'static str> {
        self.columns.binary_search(&column).is_ok().then_some("kept")
    }

    /// How much text a chunk may take of the `wanted`. A short row under a wide header costs more than its length.
    pub fn chunk_bytes(&self, wanted: usize) -> usize {
        wanted.min(2 * CHUNK_CELLS / self.len().max(1))
    }

    pub fn read<'a>(&self, cell: impl Fn(usize) -> &'a [u8], decimal_comma: bool) -> Result<Properties, String> {
        let property = |&column: &usize| {
            let text = values::prose(cell(column))?;
            if decimal_comma {
                check_point(text)?;
                if let Some(number) = with_decimal_comma(text.as_bytes()).filter(|number| number.is_finite()) {
                    return Ok(Property::Number(number));
                }
            }
            Ok(Property::parse(text))
        };
        let values = self.columns.iter().map(property).collect::<Result<_, String>>()?;
        Ok(Properties::new(self.names.clone(), values))
    }
}
