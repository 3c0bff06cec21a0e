//! The dead-letter table: one row for each rejected record.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray};
use arrow_schema::ArrowError;

/// A rejected record.
pub struct Row<'a> {
    pub source: &'a str,
    /// The line or row, from 1, or the Kafka offset.
    pub position: Option<u64>,
    pub index: u64,
    pub id: Option<&'a str>,
    pub cause: &'a str,
    pub bytes: Option<&'a [u8]>,
}

impl Row<'_> {
    /// As it is kept beside a shard.
    pub fn to_line(&self) -> String {
        let line = serde_json::json!({
            "file": self.source,
            "line": self.position,
            "index": self.index,
            "id": self.id,
            "cause": self.cause,
            "text": self.bytes.map(String::from_utf8_lossy),
        });
        format!("{line}\n")
    }
}

pub fn batch(rows: &[Row]) -> Result<RecordBatch, ArrowError> {
    let columns: [(&str, ArrayRef, bool); 6] = [
        ("source", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.source))), false),
        ("position", Arc::new(Int64Array::from_iter(rows.iter().map(|row| Some(row.position? as i64)))), true),
        ("index", Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.index as i64))), false),
        ("id", Arc::new(StringArray::from_iter(rows.iter().map(|row| row.id))), true),
        ("cause", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.cause))), false),
        ("bytes", Arc::new(BinaryArray::from_iter(rows.iter().map(|row| row.bytes))), true),
    ];
    RecordBatch::try_from_iter_with_nullable(columns)
}
