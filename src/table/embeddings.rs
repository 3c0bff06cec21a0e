//! The tables that `embed` and `similar` write: one row a graph.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{
    ArrayRef, FixedSizeListArray, Float32Array, Int64Array, ListArray, RecordBatch, StringArray, StructArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Field};

use crate::graph::Record;
use crate::model::Library;

/// The folder, within that of the table, of the model that made the embeddings.
pub const MODEL_FOLDER: &str = "_model";

fn ids(records: &[&Record]) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(records.iter().map(|record| &record.id)))
}

/// `id`, `index` and `embedding`. The `embeddings` are given end to end.
pub fn batch(records: &[&Record], dimensions: usize, embeddings: Vec<f32>) -> Result<RecordBatch, ArrowError> {
    let element = Arc::new(Field::new("element", DataType::Float32, false));
    let lists =
        FixedSizeListArray::try_new(element, dimensions as i32, Arc::new(Float32Array::from(embeddings)), None)?;
    let indices = Int64Array::from_iter_values(records.iter().map(|record| record.index as i64));
    let columns: [(&str, ArrayRef); 3] =
        [("id", ids(records)), ("index", Arc::new(indices)), ("embedding", Arc::new(lists))];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, false)))
}

/// The rows of a table of embeddings, ready to be searched.
pub struct Catalogue {
    ids: Vec<Box<str>>,
    library: Library,
}

impl Catalogue {
    pub fn new(dimensions: usize) -> Self {
        Self { ids: Vec::new(), library: Library::new(dimensions) }
    }

    /// Adds rows that [`batch`] made. `None` if they are others.
    pub fn add(&mut self, rows: &RecordBatch) -> Option<()> {
        let ids = cast(rows.column_by_name("id")?, &DataType::Utf8).ok()?;
        let embeddings = rows.column_by_name("embedding")?.as_fixed_size_list_opt()?.values();
        self.library.extend(embeddings.as_primitive_opt::<Float32Type>()?.values());
        self.ids.extend(ids.as_string::<i32>().iter().map(|id| id.unwrap_or_default().into()));
        Some(())
    }

    /// `id`, and in `similar` the `id` and `similarity` of the `top` rows that are most like each of the `embeddings`.
    pub fn similar(&self, records: &[&Record], embeddings: &[f32], top: usize) -> Result<RecordBatch, ArrowError> {
        let found = self.library.search(embeddings, top);
        let names = StringArray::from_iter(found.iter().flatten().map(|one| self.ids.get(one.index)));
        let similarities = Float32Array::from_iter_values(found.iter().flatten().map(|one| one.similarity));
        let fields = vec![Field::new("id", DataType::Utf8, false), Field::new("similarity", DataType::Float32, false)];
        let element = Arc::new(Field::new_struct("element", fields.clone(), false));
        let all = StructArray::try_new(fields.into(), vec![Arc::new(names), Arc::new(similarities)], None)?;
        let lists =
            ListArray::try_new(element, OffsetBuffer::from_lengths(found.iter().map(Vec::len)), Arc::new(all), None)?;
        RecordBatch::try_from_iter_with_nullable([("id", ids(records), false), ("similar", Arc::new(lists), false)])
    }
}
