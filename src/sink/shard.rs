//! Writes one Parquet shard, and beside it the records that were rejected in its place.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;

use super::Error;
use super::folder::{rejected_name, shard_name};
use crate::source::Rejection;
use crate::table::{Kind, Stamp, Summary};

/// The key of the shard's own summary, as JSON, in its Parquet metadata.
const SUMMARY_KEY: &str = "entrotree.summary";

/// The key of the number of the last shard that was merged into this one.
const THROUGH_KEY: &str = "entrotree.through";

/// A row group ends after about this much Arrow data. Readers share a table out by row groups.
const ROW_GROUP_BYTES: usize = 4 << 20;

fn properties(schema: &SchemaRef) -> WriterProperties {
    // Dictionaries and statistics over lists would take longer than all else together, and zstd finds the same repeats.
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_write_batch_size(16 << 10);
    for field in schema.fields().iter().filter(|field| !field.data_type().is_nested()) {
        properties = properties.set_column_statistics_enabled(field.name().as_str().into(), EnabledStatistics::Chunk);
    }
    let inner = |column: &str| ColumnPath::new([column, "list", "element", "list", "element"].map(String::from).into());
    for column in [inner("edge_index"), inner("parents"), inner("node_labels"), inner("edge_labels")] {
        properties = properties.set_column_encoding(column, Encoding::DELTA_BINARY_PACKED);
    }
    properties.build()
}

/// A shard being written.
pub struct ShardWriter {
    pub(super) number: u64,
    path: PathBuf,
    writer: ArrowWriter<File>,
    group_bytes: usize,
    summary: Summary,
    keeps_rejected: bool,
    rejected_path: PathBuf,
    rejected: Option<File>,
}

impl ShardWriter {
    pub(super) fn create(folder: &Path, number: u64, schema: SchemaRef, stamp: &Stamp) -> Result<Self, Error> {
        let (path, rejected_path) = (folder.join(shard_name(number)), folder.join(rejected_name(number)));
        let create = || -> io::Result<_> {
            let options = ArrowWriterOptions::new().with_properties(properties(&schema)).with_skip_arrow_metadata(true);
            let mut writer = ArrowWriter::try_new_with_options(File::create(&path)?, schema.clone(), options)?;
            writer.append_key_value_metadata(KeyValue::new(Stamp::KEY.into(), serde_json::to_string(stamp)?));
            Ok(writer)
        };
        let writer = create().map_err(Error::io(&path))?;
        Ok(Self {
            number,
            path,
            writer,
            group_bytes: 0,
            summary: Summary::default(),
            keeps_rejected: stamp.table != Kind::Rejections,
            rejected_path,
            rejected: None,
        })
    }

    pub fn write(&mut self, rows: &RecordBatch, summary: &Summary, rejected: &[Rejection]) -> Result<(), Error> {
        self.summary.add(summary);
        self.writer.write(rows).map_err(Error::io(&self.path))?;
        self.group_bytes += rows.get_array_memory_size();
        if self.group_bytes >= ROW_GROUP_BYTES {
            self.group_bytes = 0;
            self.writer.flush().map_err(Error::io(&self.path))?;
        }
        self.keep(rejected).map_err(Error::io(&self.rejected_path))
    }

    fn keep(&mut self, rejected: &[Rejection]) -> io::Result<()> {
        // A dead-letter table has them as its rows.
        for Rejection { place, index, id, cause, text } in rejected.iter().filter(|_| self.keeps_rejected) {
            let file = match &mut self.rejected {
                Some(file) => file,
                None => self.rejected.insert(File::create(&self.rejected_path)?),
            };
            let text = text.as_deref().map(String::from_utf8_lossy);
            let line = serde_json::json!({
                "file": place.file, "line": place.position(), "index": index, "id": id, "cause": cause, "text": text,
            });
            file.write_all(format!("{line}\n").as_bytes())?;
        }
        Ok(())
    }

    /// Writes the footer and waits until both files are on disk. They hold the shards up to `through`.
    pub(super) fn finish(mut self, through: u64) -> Result<(), Error> {
        self.rejected.map(|file| file.sync_all()).transpose().map_err(Error::io(&self.rejected_path))?;
        let finish = || -> io::Result<()> {
            self.writer
                .append_key_value_metadata(KeyValue::new(SUMMARY_KEY.into(), serde_json::to_string(&self.summary)?));
            self.writer.append_key_value_metadata(KeyValue::new(THROUGH_KEY.into(), through.to_string()));
            self.writer.into_inner()?.sync_all()
        };
        finish().map_err(Error::io(&self.path))
    }
}

/// What a shard's footer says.
pub(super) struct Description {
    pub rows: u64,
    pub summary: Summary,
    /// The last shard whose rows it holds.
    pub through: u64,
}

/// `None` if `path` is no whole shard of this program's.
pub(super) fn describe(path: &Path) -> Option<Description> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&File::open(path).ok()?).ok()?;
    let entries = metadata.file_metadata().key_value_metadata()?;
    let value = |key| entries.iter().find(|entry| entry.key == key)?.value.as_deref();
    Some(Description {
        rows: metadata.file_metadata().num_rows() as u64,
        summary: serde_json::from_str(value(SUMMARY_KEY)?).ok()?,
        through: value(THROUGH_KEY)?.parse().ok()?,
    })
}
