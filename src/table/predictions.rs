//! The table that `classify` writes: one row a graph.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch, StringArray, StructArray};
use arrow_schema::{ArrowError, Field, Fields, SchemaBuilder};

use crate::model::{Answer, Column, Manifest};

/// A graph's id, and its row of scores.
#[derive(Clone, Copy)]
pub struct Scored<'a> {
    pub id: &'a str,
    pub scores: &'a [f64],
}

/// `id`, and then `class` and `scores` for a single column of classes. Any other model has `predictions`, with a field
/// for each target.
pub fn batch(model: &Manifest, rows: &[Scored]) -> Result<RecordBatch, ArrowError> {
    let mut table = Columns::default();
    table.push("id", StringArray::from_iter_values(rows.iter().map(|row| row.id)));
    if model.task.classes().is_some() {
        for column in model.task.columns() {
            table.push_answers(model, &column, rows)?;
        }
    } else {
        let mut targets = Columns::default();
        for column in model.task.columns() {
            let mut answers = Columns::default();
            answers.push_answers(model, &column, rows)?;
            targets.push(column.name, answers.into_struct()?);
        }
        table.push("predictions", targets.into_struct()?);
    }
    Ok(table.into_struct()?.into())
}

#[derive(Default)]
struct Columns {
    fields: Vec<Field>,
    arrays: Vec<ArrayRef>,
}

impl Columns {
    fn push(&mut self, name: &str, values: impl Array + 'static) {
        self.push_nullable(name, values, false);
    }

    fn push_nullable(&mut self, name: &str, values: impl Array + 'static, is_nullable: bool) {
        self.fields.push(Field::new(name, values.data_type().clone(), is_nullable));
        self.arrays.push(Arc::new(values));
    }

    /// One target's `class` and `scores`, or its `value`, `low` and `high`.
    fn push_answers(&mut self, model: &Manifest, column: &Column, rows: &[Scored]) -> Result<(), ArrowError> {
        let scores_at = |output: usize| Float64Array::from_iter_values(rows.iter().map(|row| row.scores[output]));
        let answers = || rows.iter().map(|row| model.answer(column, row.scores));
        let Some(classes) = column.classes else {
            self.push("value", scores_at(column.scores.start));
            for (end, name) in ["low", "high"].into_iter().enumerate() {
                let ends = answers().map(|answer| answer.interval().map(|interval| interval[end]));
                self.push_nullable(name, Float64Array::from_iter(ends), true);
            }
            return Ok(());
        };
        self.push("class", StringArray::from_iter(answers().map(Answer::class)));
        let mut scores = Self::default();
        classes.iter().zip(column.scores.clone()).for_each(|(class, output)| scores.push(class, scores_at(output)));
        self.push("scores", scores.into_struct()?);
        Ok(())
    }

    fn into_struct(self) -> Result<StructArray, ArrowError> {
        StructArray::try_new(Fields::from(self.fields), self.arrays, None)
    }
}

/// The same rows with a last column, `model`, if an `id` is given for it.
pub fn with_model(rows: &RecordBatch, id: Option<&str>) -> Result<RecordBatch, ArrowError> {
    let Some(id) = id else { return Ok(rows.clone()) };
    with_column(rows, "model", StringArray::new_repeated(id, rows.num_rows()))
}

/// The same rows with one more column.
pub fn with_column(rows: &RecordBatch, name: &str, values: impl Array + 'static) -> Result<RecordBatch, ArrowError> {
    let mut schema = SchemaBuilder::from(rows.schema_ref().fields());
    schema.push(Field::new(name, values.data_type().clone(), false));
    RecordBatch::try_new(schema.finish().into(), [rows.columns(), &[Arc::new(values) as ArrayRef]].concat())
}
