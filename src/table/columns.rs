//! Reads graphs from the rows of an Arrow batch, whichever integer, float, string and list types it uses.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, LargeListArray, LargeStringArray, RecordBatch};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};

use super::{Fields, Scalar, Values};
use crate::graph::Rows;
use crate::tree::Tree;

enum Leaves {
    Whole(Int64Array),
    Real(Float64Array),
    Text(LargeStringArray),
}

/// A column as up to two levels of lists over leaves of one of three types.
struct Column {
    name: String,
    lists: Vec<LargeListArray>,
    leaves: Leaves,
}

impl Column {
    fn new(name: &str, array: &ArrayRef) -> Result<Self, ArrowError> {
        let cast =
            |array: &ArrayRef, to| cast_with_options(array, &to, &CastOptions { safe: false, ..Default::default() });
        let (mut array, mut lists) = (array.clone(), Vec::new());
        while let DataType::List(element)
        | DataType::LargeList(element)
        | DataType::FixedSizeList(element, _)
        | DataType::ListView(element)
        | DataType::LargeListView(element) = array.data_type()
        {
            let list = cast(&array, DataType::LargeList(element.clone()))?.as_list::<i64>().clone();
            // A slice of a batch shares all the batch's values, of which only its own are worth converting.
            let (first, last) = (list.offsets()[0], list.offsets()[list.len()]);
            array = list.values().slice(first as usize, (last - first) as usize);
            lists.push(list);
        }
        let leaves = match array.data_type() {
            _ if lists.len() > 2 => return Err(ArrowError::SchemaError("lists are nested too deeply".into())),
            DataType::Boolean if lists.is_empty() => {
                Leaves::Text(cast(&array, DataType::LargeUtf8)?.as_string().clone())
            }
            kind if kind.is_integer() || matches!(kind, DataType::Null | DataType::Boolean) => {
                Leaves::Whole(cast(&array, DataType::Int64)?.as_primitive::<Int64Type>().clone())
            }
            kind if kind.is_numeric() => {
                Leaves::Real(cast(&array, DataType::Float64)?.as_primitive::<Float64Type>().clone())
            }
            _ => Leaves::Text(cast(&array, DataType::LargeUtf8)?.as_string().clone()),
        };
        Ok(Self { name: name.to_owned(), lists, leaves })
    }

    /// The positions, one level down, of the entries of list `at` of `level`.
    fn entries(&self, level: usize, at: usize) -> Range<usize> {
        let offsets = self.lists[level].offsets();
        (offsets[at] - offsets[0]) as usize..(offsets[at + 1] - offsets[0]) as usize
    }

    /// For each entry of a graph's list, the positions of its leaves.
    fn rows(&self, graph: usize) -> impl Iterator<Item = Range<usize>> + Clone {
        self.entries(0, graph).map(|at| if self.lists.len() == 2 { self.entries(1, at) } else { at..at + 1 })
    }

    fn values(&self, graph: usize) -> Result<Option<Values>, String> {
        match self.lists.first() {
            None if self.scalar(graph)?.is_none() => return Ok(None),
            None => return Err(format!("`{}` is not a list", self.name)),
            Some(list) if list.is_null(graph) => return Ok(None),
            Some(_) => {}
        }
        let rows = self.rows(graph);
        let has_null =
            |leaves: &dyn Array| leaves.null_count() > 0 && rows.clone().flatten().any(|at| leaves.is_null(at));
        Ok(Some(match &self.leaves {
            Leaves::Whole(leaves) if has_null(leaves) => {
                let real = |at| if leaves.is_null(at) { f64::NAN } else { leaves.value(at) as f64 };
                Values::Real(rows.map(|row| row.map(real)).collect())
            }
            Leaves::Whole(leaves) => Values::Whole(copy_rows(leaves.values(), rows)),
            Leaves::Real(leaves) if !has_null(leaves) => Values::Real(copy_rows(leaves.values(), rows)),
            Leaves::Real(leaves) => {
                let real = |at| if leaves.is_null(at) { f64::NAN } else { leaves.value(at) };
                Values::Real(rows.map(|row| row.map(real)).collect::<Rows<_>>())
            }
            Leaves::Text(leaves) if has_null(leaves) => return Err(format!("`{}` holds a null", self.name)),
            Leaves::Text(leaves) => {
                Values::Text(rows.map(|row| row.map(|at| leaves.value(at)).collect::<Vec<_>>().join(",")).collect())
            }
        }))
    }

    fn scalar(&self, graph: usize) -> Result<Option<Scalar>, String> {
        if !self.lists.is_empty() {
            return Ok(self.values(graph)?.map(Scalar::List));
        }
        Ok(match &self.leaves {
            Leaves::Whole(leaves) => leaves.is_valid(graph).then(|| Scalar::Name(leaves.value(graph).to_string())),
            Leaves::Real(leaves) => leaves.is_valid(graph).then(|| Scalar::Real(leaves.value(graph))),
            Leaves::Text(leaves) => leaves.is_valid(graph).then(|| Scalar::Name(leaves.value(graph).to_owned())),
        })
    }
}

/// Rows that follow one another in `values`.
fn copy_rows<T: Copy>(values: &[T], rows: impl Iterator<Item = Range<usize>> + Clone) -> Rows<T> {
    let start = rows.clone().next().map_or(0, |first| first.start);
    let ends: Vec<_> = rows.map(|row| (row.end - start) as u32).collect();
    Rows::from_ends(values[start..][..ends.last().map_or(0, |&end| end as usize)].to_vec(), ends)
}

/// The columns of a batch that describe graphs.
pub(crate) struct Columns {
    scalars: Vec<Column>,
    lists: Vec<Column>,
    /// The names of the columns that mean nothing here.
    pub ignored: Vec<String>,
    /// `index`, `entropy` and `parents`, in a table that `convert` wrote.
    stored: Option<[Column; 3]>,
}

impl Columns {
    /// With `converted`, the batch is from a finished table of trees, whose own columns can be trusted.
    pub fn new(batch: &RecordBatch, converted: bool) -> Result<Self, String> {
        let column = |name: &str, array| Column::new(name, array).map_err(|error| format!("column `{name}`: {error}"));
        let mut columns = Self { scalars: Vec::new(), lists: Vec::new(), ignored: Vec::new(), stored: None };
        for (field, array) in batch.schema().fields().iter().zip(batch.columns()) {
            let name = field.name().to_ascii_lowercase();
            if array.null_count() == array.len() || Fields::DERIVED.contains(&name.as_str()) {
            } else if Fields::SCALARS.contains(&name.as_str()) {
                columns.scalars.push(column(&name, array)?);
            } else if Fields::LISTS.contains(&name.as_str()) {
                columns.lists.push(column(&name, array)?);
            } else {
                columns.ignored.push(field.name().clone());
            }
        }
        if converted {
            let named = |name| column(name, batch.column_by_name(name).ok_or(format!("there is no column `{name}`"))?);
            columns.stored = Some([named("index")?, named("entropy")?, named("parents")?]);
        }
        Ok(columns)
    }

    /// Fills `fields` from a row. After an error, they hold the id if the row has one.
    pub fn read(&self, row: usize, fields: &mut Fields) -> Result<(), String> {
        for column in &self.scalars {
            column.scalar(row)?.map(|value| fields.set_scalar(&column.name, value)).transpose()?;
        }
        for column in &self.lists {
            column.values(row)?.map(|values| fields.set_list(&column.name, values)).transpose()?;
        }
        Ok(())
    }

    /// The index that a converted table stores for a row.
    pub fn index(&self, row: usize) -> Option<u64> {
        match &self.stored {
            Some([Column { leaves: Leaves::Whole(indices), .. }, ..]) => Some(indices.value(row) as u64),
            _ => None,
        }
    }

    /// The tree that a converted table stores for a row, whose graph has `num_nodes` nodes.
    pub fn tree(&self, row: usize, num_nodes: usize) -> Result<Option<Tree>, String> {
        let Some([_, entropy, parents]) = &self.stored else { return Ok(None) };
        let (Leaves::Real(entropy), Leaves::Whole(leaves), 2) = (&entropy.leaves, &parents.leaves, parents.lists.len())
        else {
            return Err("`entropy` or `parents` has the wrong type".into());
        };
        let levels = parents.rows(row).map(|level| leaves.values()[level].iter().map(|&up| up as u32).collect());
        let tree = Tree::try_new(num_nodes, levels.collect(), entropy.value(row));
        tree.map(Some).map_err(|error| format!("the stored tree is damaged: {error}"))
    }
}
