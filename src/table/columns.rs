//! Reads graphs from the rows of an Arrow batch, whichever integer, float, string and list types it uses.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, LargeListArray, RecordBatch, StringViewArray};
use arrow_cast::cast_with_options;
use arrow_json::writer::{EncoderOptions, make_encoder};
use arrow_schema::{ArrowError, DataType, FieldRef};

use super::fields::{Fields, Scalar, Values};
use super::properties::PropertyColumn;
use super::rules::Rules;
use super::text::{STRICT, as_text};
use crate::graph::Rows;
use crate::tree::Tree;

enum Leaves {
    Whole(Int64Array),
    Real(Float64Array),
    Text(StringViewArray),
}

/// Whether a column of edges or nodes is other than lists of numbers: it has names or structs, or is JSON as text.
fn needs_json(name: &str, kind: &DataType) -> bool {
    match kind {
        DataType::List(element)
        | DataType::LargeList(element)
        | DataType::FixedSizeList(element, _)
        | DataType::ListView(element)
        | DataType::LargeListView(element) => needs_json(name, element.data_type()),
        DataType::Dictionary(_, values) => needs_json(name, values),
        _ => name == "links" || name == "nodes" || name == "edges" && !kind.is_numeric() && !kind.is_null(),
    }
}

/// Each row's value of a column as JSON, which is empty for a null.
fn as_json(field: &FieldRef, array: &ArrayRef) -> Result<Vec<Vec<u8>>, ArrowError> {
    if array.data_type().is_string() {
        return Ok(as_text(array)?.iter().map(|text| text.unwrap_or_default().into()).collect());
    }
    let options = EncoderOptions::default();
    let mut encoder = make_encoder(field, array, &options)?;
    let mut rows = vec![Vec::new(); array.len()];
    for (row, json) in rows.iter_mut().enumerate().filter(|&(row, _)| array.is_valid(row)) {
        encoder.encode(row, json);
    }
    Ok(rows)
}

/// A column as up to two levels of lists over leaves of one of three types.
struct Column {
    name: String,
    lists: Vec<LargeListArray>,
    leaves: Leaves,
}

impl Column {
    fn new(name: &str, array: &ArrayRef) -> Result<Self, ArrowError> {
        let cast = |array: &ArrayRef, to| cast_with_options(array, &to, &STRICT);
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
        if let DataType::Dictionary(_, values) = array.data_type() {
            array = cast(&array, if values.is_string() { DataType::Utf8View } else { (**values).clone() })?;
        }
        let leaves = match array.data_type() {
            _ if lists.len() > 2 => return Err(ArrowError::SchemaError("lists are nested too deeply".into())),
            // No other type holds every digit of such an id.
            kind if lists.is_empty() && name == "id" && (kind.is_decimal() || *kind == DataType::UInt64) => {
                Leaves::Text(as_text(&array)?)
            }
            DataType::Boolean if lists.is_empty() => Leaves::Text(as_text(&array)?),
            // Hashes that serve as labels keep their bits, as in JSON.
            DataType::UInt64 => Leaves::Whole(array.as_primitive::<UInt64Type>().unary(|value| value as i64)),
            kind if kind.is_integer()
                || matches!(kind, DataType::Null | DataType::Boolean | DataType::Decimal128(..=18, 0)) =>
            {
                Leaves::Whole(cast(&array, DataType::Int64)?.as_primitive::<Int64Type>().clone())
            }
            kind if kind.is_numeric() => {
                Leaves::Real(cast(&array, DataType::Float64)?.as_primitive::<Float64Type>().clone())
            }
            _ => Leaves::Text(as_text(&array)?),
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
#[derive(Default)]
pub(crate) struct Columns {
    scalars: Vec<Column>,
    lists: Vec<Column>,
    /// The columns that are read as JSON is, by name.
    nested: Vec<(String, Vec<Vec<u8>>)>,
    properties: Vec<PropertyColumn>,
    /// The names of the columns that mean nothing here, and hold no cells.
    pub ignored: Vec<String>,
    /// `index`, `entropy` and `parents`, in a table that `convert` wrote.
    stored: Option<[Column; 3]>,
}

impl Columns {
    /// With `converted`, the batch is from a finished table of trees, whose own columns can be trusted.
    pub fn new(batch: &RecordBatch, rules: &Rules, converted: bool) -> Result<Self, String> {
        let column = |name: &str, array| Column::new(name, array).map_err(|error| format!("column `{name}`: {error}"));
        let mut columns = Self::default();
        for (field, array) in batch.schema().fields().iter().zip(batch.columns()) {
            let lower = field.name().to_lowercase();
            let name = rules.field(&lower).unwrap_or_default().to_owned();
            let is_unused = array.null_count() == array.len()
                && (Fields::is_field(&name) || array.data_type().is_nested() || needs_json(&name, array.data_type()));
            if is_unused || Fields::is_incidental(&name) || rules.ignores(&lower) {
            } else if needs_json(&name, array.data_type()) {
                let json = as_json(field, array).map_err(|error| format!("column `{name}`: {error}"))?;
                columns.nested.push((name, json));
            } else if Fields::SCALARS.contains(&name.as_str()) {
                columns.scalars.push(column(&name, array)?);
            } else if Fields::LISTS.contains(&name.as_str()) {
                columns.lists.push(column(&name, array)?);
            } else {
                let maps = (name == Fields::PROPERTIES).then(|| PropertyColumn::of_maps(array)).flatten();
                match maps.or_else(|| PropertyColumn::of_cells(field.name(), array)) {
                    Some(column) => columns.properties.push(column),
                    None => columns.ignored.push(field.name().clone()),
                }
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
        self.properties.iter().for_each(|column| column.read(row, &mut fields.properties));
        Ok(())
    }

    /// A row's other columns as an object, if the batch has such columns.
    pub fn json(&self, row: usize) -> Option<Vec<u8>> {
        let present = self.nested.iter().filter(|(_, rows)| !rows[row].is_empty());
        let entries: Vec<_> =
            present.map(|(name, rows)| [format!("\"{name}\":").as_bytes(), &rows[row]].concat()).collect();
        (!entries.is_empty()).then(|| [b"{", &entries.join(&b',')[..], b"}"].concat())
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
