//! The table that `classify` writes: one row a graph.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray, StructArray};
use arrow_schema::{ArrowError, DataType, Field, SchemaBuilder};

/// Each of `rows` is a graph's id, the place of its class among `classes`, and the score of each class.
pub fn batch(classes: &[String], rows: &[(&str, usize, &[f64])]) -> Result<RecordBatch, ArrowError> {
    let fields = classes.iter().map(|class| Field::new(class, DataType::Float64, false)).collect();
    let of_class =
        |class: usize| -> ArrayRef { Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row.2[class]))) };
    let columns: [(&str, ArrayRef); 3] = [
        ("id", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.0)))),
        ("class", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &classes[row.1])))),
        ("scores", Arc::new(StructArray::try_new(fields, (0..classes.len()).map(of_class).collect(), None)?)),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, false)))
}

/// The same rows with a last column, `model`, if an `id` is given for it.
pub fn with_model(rows: &RecordBatch, id: Option<&str>) -> Result<RecordBatch, ArrowError> {
    let Some(id) = id else { return Ok(rows.clone()) };
    let mut schema = SchemaBuilder::from(rows.schema_ref().fields());
    schema.push(Field::new("model", DataType::Utf8, false));
    let ids: ArrayRef = Arc::new(StringArray::new_repeated(id, rows.num_rows()));
    RecordBatch::try_new(schema.finish().into(), [rows.columns(), &[ids]].concat())
}
