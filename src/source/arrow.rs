//! Arrow batches with one graph a row, and the Arrow IPC formats.

use std::collections::VecDeque;
use std::io::{BufRead, Read};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, RecordBatch};
use arrow_cast::cast;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType};

use super::chunk::Cutter;
use super::files::Bytes;
use super::guard::guard;
use super::{Chunk, Decoded, Error, Place};
use crate::table::{Columns, Fields};
use crate::tree::TreeSettings;

/// An IPC file starts so. The stream format has no such mark.
pub(super) const FILE_MAGIC: &[u8] = b"ARROW1";

/// Each message of an IPC stream starts so.
pub(super) const STREAM_MAGIC: &[u8] = &[0xff; 4];

pub(super) type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

/// Where a batch's first row is.
#[derive(Clone)]
pub(super) struct Position {
    pub file: Arc<str>,
    /// In the file, from 0.
    pub row: u64,
    /// In the data set.
    pub index: u64,
    /// The settings of the stored trees, in a converted folder.
    pub trees: Option<TreeSettings>,
}

impl Position {
    pub fn advance(&mut self, rows: usize) {
        self.row += rows as u64;
        self.index += rows as u64;
    }

    /// Calls on a reader of Arrow or Parquet.
    pub fn read<T, E: ToString>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T, Error> {
        let place = || Place { row: (self.row > 0).then_some(self.row + 1), ..Place::file(&self.file) };
        guard(read).map_err(|cause| place().invalid(format!("the file is truncated or damaged: {cause}")))
    }

    /// Adds the graphs in `batch` to `decoded`.
    pub fn decode(&mut self, batch: &RecordBatch, decoded: &mut Decoded) -> Result<(), Error> {
        let columns =
            Columns::new(batch, self.trees.is_some()).map_err(|cause| Place::file(&self.file).invalid(cause))?;
        columns.ignored.iter().for_each(|name| decoded.summary.note(format!("ignored the column {name:?}")));
        for row in 0..batch.num_rows() {
            let (index, mut fields) = (columns.index(row).unwrap_or(self.index), Fields::default());
            let read = columns.read(row, &mut fields);
            let id = fields.id.clone();
            self.advance(1);
            let graph = read
                .and_then(|()| fields.into_record(index))
                .and_then(|(record, listed)| Ok((columns.tree(row, record.graph.num_nodes())?, record, listed)));
            match graph {
                Ok((tree, record, listed)) => {
                    decoded.push(record, listed);
                    decoded.origin.rows.push(self.row);
                    if let Some((settings, tree)) = self.trees.zip(tree) {
                        decoded.trees.get_or_insert((settings, Vec::new())).1.push(tree);
                    }
                }
                Err(cause) => {
                    decoded.reject(
                        index,
                        id,
                        Place { row: Some(self.row), ..Place::file(&self.file) }.invalid(cause),
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// The number of leaves under entries `start..end` of a column of nested lists.
fn leaves(array: &dyn Array, start: usize, end: usize) -> usize {
    match array.data_type() {
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            leaves(list.values(), list.offsets()[start] as usize, list.offsets()[end] as usize)
        }
        DataType::LargeList(_) => {
            let list = array.as_list::<i64>();
            leaves(list.values(), list.offsets()[start] as usize, list.offsets()[end] as usize)
        }
        _ => end - start,
    }
}

/// Cuts batches into chunks. A chunk never waits for the next batch.
pub(super) struct Slicer {
    batches: Batches,
    /// The rows of the last batch that are not in a chunk yet, and the size of each.
    rest: Option<RecordBatch>,
    sizes: VecDeque<usize>,
    position: Position,
}

impl Slicer {
    pub fn new(batches: Batches, position: Position) -> Self {
        Self { batches, rest: None, sizes: VecDeque::new(), position }
    }

    /// Reads an IPC stream, or an IPC file, which is held in memory since its index is at its end.
    pub fn of_ipc(name: &str, mut bytes: Bytes) -> Result<Self, Error> {
        let position = Position { file: name.into(), row: 0, index: 0, trees: None };
        let start = bytes.fill_buf().map_err(Error::io(name))?;
        let batches: Batches = if start.is_empty() {
            Box::new(std::iter::empty())
        } else if start.starts_with(FILE_MAGIC) {
            let mut file = Vec::new();
            bytes.read_to_end(&mut file).map_err(Error::io(name))?;
            Box::new(position.read(|| FileReader::try_new(std::io::Cursor::new(file), None))?)
        } else if start.starts_with(STREAM_MAGIC) {
            Box::new(position.read(|| StreamReader::try_new(bytes, None))?)
        } else {
            return Err(Place::file(name).invalid("it is not in an Arrow IPC format"));
        };
        Ok(Self::new(batches, position))
    }
}

impl Cutter for Slicer {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let batch = loop {
            if let Some(batch) = self.rest.take().filter(|batch| batch.num_rows() > 0) {
                break batch;
            }
            let Some(batch) = self.position.read(|| self.batches.next().transpose())? else { return Ok(None) };
            let size = |row| batch.columns().iter().map(|column| 4 * leaves(column, row, row + 1)).sum::<usize>() + 1;
            // Isolated nodes take memory, though no column may list them.
            let nodes = batch.column_by_name("num_nodes").and_then(|nodes| cast(nodes, &DataType::UInt32).ok());
            let nodes = |row| nodes.as_ref().map_or(0, |nodes| nodes.as_primitive::<UInt32Type>().value(row) as usize);
            self.sizes.extend((0..batch.num_rows()).map(|row| size(row).max(nodes(row))));
            self.rest = Some(batch);
        };
        let (mut rows, mut size) = (0, 0);
        while size < bytes
            && let Some(more) = self.sizes.pop_front()
        {
            (rows, size) = (rows + 1, size + more);
        }
        let (slice, mut position) = (batch.slice(0, rows), self.position.clone());
        self.rest = Some(batch.slice(rows, batch.num_rows() - rows));
        self.position.advance(rows);
        Ok(Some(Chunk::new(size, move || {
            let mut decoded = Decoded::new(&position.file);
            position.decode(&slice, &mut decoded).map(|()| decoded)
        })))
    }
}
