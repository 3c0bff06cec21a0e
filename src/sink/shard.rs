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
use parquet::file::reader::Length;
use parquet::schema::types::ColumnPath;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::Error;
use super::output::number_in;
use crate::store::checksum::{self, Finding};
use crate::store::{Blocks, NewFile, Reader, Store};
use crate::table::{Kind, Stamp, Summary, groups, rejections};

/// The key of the shard's own summary, as JSON, in its Parquet metadata.
const SUMMARY_KEY: &str = "entrotree.summary";

/// The key of the number of the last shard that was merged into this one.
const THROUGH_KEY: &str = "entrotree.through";

/// The key of the hash of the shard's rejected records.
const REJECTED_KEY: &str = "entrotree.rejected";

/// A row group ends after about this much Arrow data. Readers share a table out by row groups.
const ROW_GROUP_BYTES: usize = 4 << 20;

pub(super) fn shard_name(number: u64) -> String {
    format!("part-{number:08}.parquet")
}

pub(super) fn rejected_name(number: u64) -> String {
    format!("_rejected-{number:08}.jsonl")
}

/// Whether `name` is that of a shard, or of its rejected records.
pub(super) fn is_shard_file(name: &str) -> bool {
    number_in(name, shard_name).or(number_in(name, rejected_name)).is_some()
}

fn properties(schema: &SchemaRef) -> WriterProperties {
    // A program that copies the rows may copy the keys too, but never this, so it leaves no checksum that is wrong.
    let created_by = format!("entrotree version {} (build {})", env!("CARGO_PKG_VERSION"), checksum::BLANK);
    // Dictionaries and statistics over lists would take longer than all else together, and zstd finds the same repeats.
    let mut properties = WriterProperties::builder()
        .set_created_by(created_by)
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
    new: NewFile,
    writer: ArrowWriter<File>,
    group_bytes: usize,
    summary: Summary,
    keeps_rejected: bool,
    rejected_path: PathBuf,
    rejected: Option<(NewFile, File)>,
    rejected_hash: Box<Xxh3>,
}

impl ShardWriter {
    pub(super) fn create(folder: &Store, number: u64, schema: SchemaRef, stamp: &Stamp) -> Result<Self, Error> {
        let path = folder.path(shard_name(number));
        let create = || -> io::Result<_> {
            let (new, file) = NewFile::create(&path)?;
            // Only Arrow's own schema can say that a list has a fixed size.
            let options = ArrowWriterOptions::new()
                .with_properties(properties(&schema))
                .with_skip_arrow_metadata(stamp.table != Kind::Embeddings);
            let mut writer = ArrowWriter::try_new_with_options(file, schema.clone(), options)?;
            writer.append_key_value_metadata(KeyValue::new(Stamp::KEY.into(), serde_json::to_string(stamp)?));
            Ok((new, writer))
        };
        let (new, writer) = create().map_err(Error::io(&path))?;
        Ok(Self {
            number,
            path,
            new,
            writer,
            group_bytes: 0,
            summary: Summary::default(),
            // A dead-letter table has them as its rows.
            keeps_rejected: stamp.table != Kind::Rejections,
            rejected_path: folder.path(rejected_name(number)),
            rejected: None,
            rejected_hash: Box::default(),
        })
    }

    pub fn write(&mut self, rows: &RecordBatch, summary: &Summary, rejected: &[rejections::Row]) -> Result<(), Error> {
        self.summary.add(summary);
        self.writer.write(rows).map_err(Error::io(&self.path))?;
        self.group_bytes += rows.get_array_memory_size();
        if self.group_bytes >= ROW_GROUP_BYTES {
            self.group_bytes = 0;
            self.writer.flush().map_err(Error::io(&self.path))?;
        }
        rejected.iter().try_for_each(|row| self.keep_lines(row.to_line().as_bytes()))
    }

    /// Adds rejected records.
    pub(super) fn keep_lines(&mut self, lines: &[u8]) -> Result<(), Error> {
        if !self.keeps_rejected || lines.is_empty() {
            return Ok(());
        }
        let failed = Error::io(&self.rejected_path);
        let (_, file) = match &mut self.rejected {
            Some(file) => file,
            None => self.rejected.insert(NewFile::create(&self.rejected_path).map_err(&failed)?),
        };
        self.rejected_hash.update(lines);
        file.write_all(lines).map_err(failed)
    }

    /// Writes the footer and waits until both files are safe from a crash. They hold the shards up to `through`.
    ///
    /// In a bucket, `may_replace` is asked if a name is taken.
    pub(super) fn finish(mut self, through: u64, may_replace: &dyn Fn() -> io::Result<()>) -> Result<(), Error> {
        let summary = serde_json::to_string(&self.summary).map_err(Error::io(&self.path))?;
        let hashes = self.hash_groups().map_err(Error::io(&self.path))?;
        let mut entries = vec![(SUMMARY_KEY, summary), (THROUGH_KEY, through.to_string()), (groups::KEY, hashes)];
        if let Some((new, file)) = self.rejected {
            new.finish(&file, may_replace).map_err(Error::io(&self.rejected_path))?;
            entries.push((REJECTED_KEY, self.rejected_hash.digest().to_string()));
        }
        for (key, value) in entries {
            self.writer.append_key_value_metadata(KeyValue::new(key.into(), value));
        }
        let file = self.writer.into_inner().map_err(Error::io(&self.path))?;
        checksum::seal(&file).and_then(|()| self.new.finish(&file, may_replace)).map_err(Error::io(&self.path))
    }

    fn hash_groups(&mut self) -> io::Result<String> {
        self.writer.flush()?;
        self.writer.sync()?;
        groups::hash_all(self.writer.flushed_row_groups(), self.writer.inner())
    }
}

/// What a shard's footer says.
pub(super) struct Description {
    pub bytes: u64,
    pub rows: u64,
    pub columns: usize,
    pub stamp: Stamp,
    pub summary: Summary,
    /// The last shard whose rows it holds.
    pub through: u64,
    pub checksum: Option<String>,
    rejected_hash: Option<u64>,
}

/// `None` if `path` is no whole shard of this program's.
pub(super) fn describe(path: &Path) -> Option<Description> {
    let file = Blocks::for_footer(Reader::open(path).ok()?);
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&file).ok()?;
    let metadata = metadata.file_metadata();
    let entries = metadata.key_value_metadata()?;
    let value = |key| entries.iter().find(|entry| entry.key == key)?.value.as_deref();
    Some(Description {
        bytes: file.len(),
        rows: metadata.num_rows() as u64,
        columns: metadata.schema_descr().num_columns(),
        stamp: serde_json::from_str(value(Stamp::KEY)?).ok()?,
        summary: serde_json::from_str(value(SUMMARY_KEY)?).ok()?,
        through: value(THROUGH_KEY)?.parse().ok()?,
        checksum: metadata.created_by().and_then(checksum::stated_in).map(String::from),
        rejected_hash: value(REJECTED_KEY).and_then(|hash| hash.parse().ok()),
    })
}

/// The rejected records of a shard. Their file holds more if a crash has cut a merge short.
pub(super) fn rejected_lines(store: &Store, number: u64, shard: &Description) -> io::Result<Vec<u8>> {
    let text = store.read(&rejected_name(number))?.unwrap_or_default();
    let lines = text.split_inclusive(|&byte| byte == b'\n').take(shard.summary.rejected as usize);
    Ok(lines.flatten().copied().collect())
}

/// Checks a shard in `store`, and its records in `rejected`.
pub(super) fn check(number: u64, store: &Store, rejected: &Store) -> io::Result<Finding> {
    let path = store.path(shard_name(number));
    let finding = checksum::check(Reader::open(&path)?)?;
    if finding == Finding::Damaged {
        return Ok(finding);
    }
    let Some(shard) = describe(&path) else { return Ok(Finding::Damaged) };
    let hash = xxh3_64(&rejected_lines(rejected, number, &shard)?);
    Ok(if shard.rejected_hash.is_none_or(|stated| stated == hash) { finding } else { Finding::Damaged })
}

/// Moves a shard, after its rejected records if it has any.
pub(super) fn relocate(number: u64, from: &Store, to: &Store) -> io::Result<()> {
    if from.folder() == to.folder() {
        return Ok(());
    }
    from.move_to(&rejected_name(number), to)?;
    from.move_to(&shard_name(number), to)?.then_some(()).ok_or(io::ErrorKind::NotFound.into())
}
