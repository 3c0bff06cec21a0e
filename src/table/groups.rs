//! A hash for each row group of a shard, so that a reader of some groups need not read the whole file to trust them.
//!
//! The file's own checksum stays the judge: where a group's hash is missing or differs, the reader asks that.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use xxhash_rust::xxh3::Xxh3;

/// The key of the hashes in a shard's Parquet metadata.
pub const KEY: &str = "entrotree.groups";

/// Where each column's bytes lie. A damaged footer may give any numbers.
fn columns(group: &RowGroupMetaData) -> impl Iterator<Item = Range<u64>> {
    group.columns().iter().map(|column| {
        let start = column.dictionary_page_offset().unwrap_or(column.data_page_offset()) as u64;
        start..start.saturating_add(column.compressed_size() as u64)
    })
}

/// Where a group's bytes lie.
pub fn extent(group: &RowGroupMetaData) -> Range<u64> {
    columns(group).reduce(|all, one| all.start.min(one.start)..all.end.max(one.end)).unwrap_or_default()
}

/// Covers the group's `bytes`, and all that the footer says about how to read them.
pub fn hash(group: &RowGroupMetaData, bytes: &[u8]) -> u64 {
    let mut schema = Vec::new();
    for field in group.schema_descr().root_schema().get_fields() {
        parquet::schema::printer::print_schema(&mut schema, field);
    }
    let mut hash = Xxh3::new();
    hash.update(&schema);
    hash.update(&group.num_rows().to_le_bytes());
    for (column, extent) in group.columns().iter().zip(columns(group)) {
        hash.update([extent.start, extent.end, column.num_values() as u64].map(u64::to_le_bytes).as_flattened());
    }
    hash.update(bytes);
    hash.digest()
}

/// The value for [`KEY`].
pub fn hash_all(groups: &[RowGroupMetaData], file: &File) -> io::Result<String> {
    let mut hashes = Vec::new();
    for group in groups {
        let extent = extent(group);
        let mut bytes = vec![0; (extent.end - extent.start) as usize];
        file.read_exact_at(&mut bytes, extent.start)?;
        hashes.push(hash(group, &bytes));
    }
    Ok(serde_json::to_string(&hashes)?)
}

/// `None` unless the footer has a hash for each group.
pub fn stated(footer: &ParquetMetaData) -> Option<Vec<u64>> {
    let entry = footer.file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == KEY)?;
    let hashes: Vec<u64> = serde_json::from_str(entry.value.as_deref()?).ok()?;
    (hashes.len() == footer.num_row_groups()).then_some(hashes)
}
