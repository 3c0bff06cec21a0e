//! Arrow batches with one graph a row.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, RecordBatch};
use arrow_cast::cast;
use arrow_schema::{DataType, Schema};

use super::batches::Batches;
use super::chunk::{Chunk, Cutter};
use super::context::Context;
use super::decoded::Decoded;
use super::error::{Error, Place};
use super::files::{Member, Opened};
use super::jsonl;
use super::meter::Meter;
use super::tables::words::{self, word};
use crate::table::{Columns, Rules};
use crate::tree::TreeSettings;

/// Whether a column holds all of a graph's edges. If none does, each row is an edge.
pub(super) fn has_graph_rows(schema: &Schema) -> bool {
    let may_hold_lists = |kind: &DataType| !kind.is_numeric();
    let mut fields = schema.fields().iter();
    fields.any(|field| words::EDGE_LISTS.contains(&&*word(field.name())) && may_hold_lists(field.data_type()))
}

/// Where a batch's first row is, and how its file is read.
#[derive(Clone, Default)]
pub(super) struct Position {
    pub file: Arc<str>,
    /// In the file, from 0.
    pub row: u64,
    /// In the data set.
    pub index: u64,
    /// The settings of the stored trees, in a converted folder.
    pub trees: Option<TreeSettings>,
    pub rules: Arc<Rules>,
}

impl Position {
    pub fn advance(&mut self, rows: usize) {
        self.row += rows as u64;
        self.index += rows as u64;
    }

    /// Adds the graphs in `batch` to `decoded`.
    pub fn decode(&mut self, batch: &RecordBatch, decoded: &mut Decoded) -> Result<(), Error> {
        let rules = self.rules.clone();
        let columns = Columns::new(batch, &rules, self.trees.is_some());
        let columns = columns.map_err(|cause| Place::file(&self.file).invalid(cause))?;
        columns.ignored.iter().for_each(|name| decoded.summary.note(format!("ignored the column {name:?}")));
        for row in 0..batch.num_rows() {
            let index = columns.index(row).unwrap_or(self.index);
            let mut fields = rules.fields();
            fields.is_stored = self.trees.is_some();
            let read = columns.read(row, &mut fields).and_then(|()| match columns.json(row) {
                Some(json) => jsonl::read_into(json, &mut fields, &mut decoded.summary),
                None => Ok(()),
            });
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
                    let place = Place { row: Some(self.row), ..Place::file(&self.file) };
                    decoded.reject(index, id, place.invalid(cause))?;
                }
            }
        }
        if self.trees.is_none() {
            decoded.note_properties("column");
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

/// Cuts one file's batches into chunks. A chunk never waits for the next batch.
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

    /// The rows of a file whose first graph has the given index.
    pub fn of_file(batches: Batches, member: Option<&Member>, index: u64, context: &Context) -> Result<Self, Error> {
        let rules = context.rules(&batches.file, member)?;
        let position = Position { file: batches.file.clone(), index, rules, ..Position::default() };
        Ok(Self::new(batches, position))
    }
}

impl Cutter for Slicer {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let batch = loop {
            if let Some(batch) = self.rest.take().filter(|batch| batch.num_rows() > 0) {
                break batch;
            }
            let Some(batch) = self.batches.next()? else { return Ok(None) };
            let size = |row| batch.columns().iter().map(|column| 4 * leaves(column, row, row + 1)).sum::<usize>() + 1;
            // Isolated nodes take memory, though no column may list them.
            let nodes = batch.column_by_name("num_nodes").and_then(|nodes| cast(nodes, &DataType::UInt32).ok());
            let nodes = |row| nodes.as_ref().map_or(0, |nodes| nodes.as_primitive::<UInt32Type>().value(row) as usize);
            self.sizes.extend((0..batch.num_rows()).map(|row| size(row).max(nodes(row))));
            self.rest = Some(batch);
        };
        let mut rows = 0;
        let mut size = 0;
        while size < bytes
            && let Some(more) = self.sizes.pop_front()
        {
            rows += 1;
            size += more;
        }
        let slice = batch.slice(0, rows);
        let mut position = self.position.clone();
        self.rest = Some(batch.slice(rows, batch.num_rows() - rows));
        self.position.advance(rows);
        Ok(Some(Chunk::new(size, move || {
            let mut decoded = Decoded::new(&position.file);
            position.decode(&slice, &mut decoded).map(|()| decoded)
        })))
    }
}

/// Files that are read from start to end, one after another.
pub(super) struct Streams {
    open: Slicer,
    rest: VecDeque<Member>,
    meter: Meter,
    context: Context,
}

impl Streams {
    pub fn new(
        first: Batches,
        file: Option<&Member>,
        rest: VecDeque<Member>,
        meter: &Meter,
        context: &Context,
    ) -> Result<Self, Error> {
        let open = Slicer::of_file(first, file, 0, context)?;
        Ok(Self { open, rest, meter: meter.clone(), context: context.clone() })
    }
}

impl Cutter for Streams {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        loop {
            if let Some(chunk) = self.open.cut(bytes)? {
                return Ok(Some(chunk));
            }
            let Some(next) = self.rest.pop_front() else { return Ok(None) };
            let batches = next.open(&self.meter).and_then(|file: Opened| Batches::open(file))?;
            self.open = Slicer::of_file(batches, Some(&next), self.open.position.index, &self.context)?;
        }
    }
}
