//! Reads Arrow batches from Parquet and from the Arrow IPC formats.

use std::io::Read;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::ChunkReader;

use super::error::{Error, Place};
use super::files::{Member, Opened};
use super::footer::{self, Footer};
use super::guard::guard;
use super::meter::Allowance;
use crate::store::Failure;

/// The most rows in a batch of a table in memory.
const SLICE_ROWS: usize = 4096;

pub(super) fn is_parquet(start: &[u8]) -> bool {
    // A text may start with these letters, but not with the page header that follows them.
    start.starts_with(b"PAR1")
        && start.get(4).is_none_or(|next| !next.is_ascii_graphic() && !next.is_ascii_whitespace())
}

fn is_ipc_file(start: &[u8]) -> bool {
    start.starts_with(b"ARROW1\0")
}

/// Each message of an IPC stream starts so.
fn is_ipc_stream(start: &[u8]) -> bool {
    start.starts_with(&[0xff; 4])
}

pub(super) fn is_arrow(start: &[u8]) -> bool {
    is_ipc_file(start) || is_ipc_stream(start)
}

pub(super) fn is_typed(start: &[u8]) -> bool {
    is_parquet(start) || is_arrow(start)
}

/// Calls on a reader of Arrow or Parquet, which has given `rows` rows of `file`.
pub(super) fn guarded<T, E: ToString>(file: &str, rows: u64, read: impl FnOnce() -> Result<T, E>) -> Result<T, Error> {
    let place = || Place { row: (rows > 0).then_some(rows + 1), ..Place::file(file) };
    guard(read).map_err(|cause| place().invalid(format!("the file is truncated or damaged: {cause}")))
}

/// About the size of a row group as text.
pub(super) fn size(group: &RowGroupMetaData) -> usize {
    group.columns().iter().map(|column| 4 * column.num_values().max(0) as usize).sum()
}

pub(super) struct Batches {
    pub file: Arc<str>,
    pub schema: SchemaRef,
    reader: Box<dyn RecordBatchReader + Send>,
    failure: Failure,
    /// The file's rows before the next batch.
    pub rows: u64,
    pub allowance: Allowance,
}

impl Batches {
    fn new(file: &str, reader: impl RecordBatchReader + Send + 'static) -> Self {
        Self {
            file: file.into(),
            schema: reader.schema(),
            reader: Box::new(reader),
            failure: Failure::default(),
            rows: 0,
            allowance: Allowance::default(),
        }
    }

    pub fn in_memory(name: &str, schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        let size: usize = batches.iter().map(RecordBatch::get_array_memory_size).sum();
        // Workers share a table out by its batches.
        let slices = batches.into_iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows).step_by(SLICE_ROWS).map(move |first| Ok(batch.slice(first, SLICE_ROWS.min(rows - first))))
        });
        let batches = Self::new(name, RecordBatchIterator::new(slices, schema));
        batches.allowance.earn(size as u64);
        batches
    }

    /// Parquet in a pipe or an archive, and an IPC file, are held in memory, since their index is at their end.
    pub fn open(file: Opened) -> Result<Self, Error> {
        Ok(Self { allowance: file.allowance.clone(), ..Self::read(file)? })
    }

    fn read(mut file: Opened) -> Result<Self, Error> {
        let start = file.start()?;
        let (is_parquet, is_stream, is_typed) = (is_parquet(start), is_ipc_stream(start), is_typed(start));
        let Opened { name, mut bytes, member, allowance, .. } = file;
        if !is_typed {
            return Err(Place::file(&name)
                .invalid("the file is truncated or damaged: it does not start as Parquet or Arrow IPC does"));
        }
        if is_stream {
            return Ok(Self::new(&name, guarded(&name, 0, || StreamReader::try_new(bytes, None))?));
        }
        if let Some(member) = member.filter(|member| is_parquet && member.is_plain()) {
            allowance.earn(member.size);
            let footer = Footer::of(&member)?;
            return Self::of_groups(&member, &footer, 0..footer.groups().len());
        }
        let mut whole = Vec::new();
        while (&mut bytes).take(1 << 20).read_to_end(&mut whole).map_err(Error::io(&name))? > 0 {
            allowance.check(whole.len()).map_err(|cause| Place::file(&name).invalid(cause))?;
        }
        if !is_parquet {
            return Ok(Self::new(&name, guarded(&name, 0, || FileReader::try_new(std::io::Cursor::new(whole), None))?));
        }
        let whole = bytes::Bytes::from(whole);
        let footer = Footer::read(&name, &whole)?;
        Self::of_parquet(&name, whole, &footer, 0..footer.groups().len())
    }

    /// Some row groups of a Parquet file that can be read by position.
    pub fn of_groups(member: &Member, footer: &Footer, groups: std::ops::Range<usize>) -> Result<Self, Error> {
        let blocks = footer.blocks(member, groups.clone())?;
        let failure = blocks.failure.clone();
        Ok(Self { failure, ..Self::of_parquet(&member.name(), blocks, footer, groups)? })
    }

    /// Reads `groups`, in batches of about a megabyte.
    fn of_parquet(
        name: &str,
        file: impl ChunkReader + 'static,
        footer: &Footer,
        groups: std::ops::Range<usize>,
    ) -> Result<Self, Error> {
        let count = |groups: &[RowGroupMetaData]| groups.iter().map(|group| group.num_rows() as usize).sum::<usize>();
        let chosen = &footer.groups()[groups.clone()];
        let rows = count(chosen);
        let bytes = chosen.iter().map(size).sum::<usize>();
        // A batch has at least one row, however many values that holds.
        let allowance = Allowance::default();
        allowance.earn(file.len());
        allowance.check(bytes / rows.max(1)).map_err(|cause| Place::file(name).invalid(cause))?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer.metadata.clone())
            .with_row_groups(groups.clone().collect())
            .with_batch_size((rows.saturating_mul(1 << 20) / bytes.max(1)).max(1));
        let before = count(&footer.groups()[..groups.start]) as u64;
        Ok(Self { rows: before, ..Self::new(name, guarded(name, before, || builder.build())?) })
    }

    pub fn names(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().trim().to_owned()).collect()
    }

    pub fn next(&mut self) -> Result<Option<RecordBatch>, Error> {
        let batch = guarded(&self.file, self.rows, || self.reader.next().transpose());
        self.failure.check().map_err(|error| footer::unreadable(&self.file, error))?;
        Ok(batch?.inspect(|batch| self.rows += batch.num_rows() as u64))
    }
}
