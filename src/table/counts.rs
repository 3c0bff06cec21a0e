//! The table that `features` writes: one row for each label of each graph.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, Int32Array, Int64Array, RecordBatch, UInt64Array};
use arrow_schema::ArrowError;

use crate::kernel::Count;

/// The rows of these counts, each with its graph's id.
pub fn batch<'a>(rows: impl Iterator<Item = (&'a str, Count)>) -> Result<RecordBatch, ArrowError> {
    let (mut ids, mut levels, mut labels, mut counts) = (StringBuilder::new(), Vec::new(), Vec::new(), Vec::new());
    for (id, Count { level, label, count }) in rows {
        let bytes = ids.values_slice().len() + id.len();
        i32::try_from(bytes).map_err(|_| ArrowError::OffsetOverflowError(bytes))?;
        ids.append_value(id);
        levels.push(level as i32);
        labels.push(label);
        counts.push(i64::from(count));
    }
    let columns: [(&str, ArrayRef); 4] = [
        ("id", Arc::new(ids.finish())),
        ("level", Arc::new(Int32Array::from(levels))),
        ("label", Arc::new(UInt64Array::from(labels))),
        ("count", Arc::new(Int64Array::from(counts))),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, false)))
}
