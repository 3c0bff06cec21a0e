//! A table in Parquet or Arrow. Its values are spelled out as cells, so that they mean what they would in a CSV file.

use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};

use super::cells::{Cells, Origin, RowSpan};
use super::head::{Head, SAMPLE};
use crate::source::batches::Batches;
use crate::source::error::Error;
use crate::table::as_text;

pub(super) struct Typed {
    batches: Batches,
    /// The rows of the last batch that are not taken yet.
    rest: Option<RecordBatch>,
    origin: Origin,
    rows_taken: u64,
    /// Whether a row of nulls is one of the rows.
    pub keeps_null_rows: bool,
}

impl Typed {
    pub fn open(batches: Batches) -> Result<(Self, Head), Error> {
        let names = batches.names();
        let origin = Origin { file: batches.file.clone(), is_text: false };
        let mut typed = Self { batches, rest: None, origin, rows_taken: 0, keeps_null_rows: false };
        let sample = match typed.rest()? {
            Some(batch) => typed.spell(&batch, SAMPLE, usize::MAX)?.0,
            None => Cells { origin: typed.origin.clone(), ..Cells::default() },
        };
        Ok((typed, Head { names, has_header: true, sample, ..Head::default() }))
    }

    fn rest(&mut self) -> Result<Option<RecordBatch>, Error> {
        while self.rest.as_ref().is_none_or(|batch| batch.num_rows() == 0) {
            let Some(batch) = self.batches.next()? else { return Ok(None) };
            self.rest = Some(batch);
        }
        Ok(self.rest.clone())
    }

    /// The next rows, of about `bytes` as text.
    pub fn next(&mut self, bytes: usize) -> Result<Option<Cells>, Error> {
        let Some(batch) = self.rest()? else { return Ok(None) };
        let (cells, rows) = self.spell(&batch, bytes / 4 + 1, bytes)?;
        self.rest = Some(batch.slice(rows, batch.num_rows() - rows));
        self.rows_taken += rows as u64;
        Ok(Some(cells))
    }

    /// The first rows of `batch`, up to either limit, and how many they were.
    fn spell(&self, batch: &RecordBatch, rows: usize, bytes: usize) -> Result<(Cells, usize), Error> {
        let batch = batch.slice(0, rows.min(batch.num_rows()));
        let mut cells = Cells { origin: self.origin.clone(), ..Cells::default() };
        let mut rows = 0;
        let mut spell = || -> Result<(), ArrowError> {
            let columns = batch.columns().iter().map(printable).collect::<Result<Vec<_>, _>>()?;
            let options = FormatOptions::new();
            let formatters = columns.iter().map(|column| ArrayFormatter::try_new(column, &options));
            let formatters = formatters.collect::<Result<Vec<_>, _>>()?;
            while rows < batch.num_rows() && cells.text.len() < bytes {
                let first = cells.spans.len();
                for (column, formatter) in columns.iter().zip(&formatters) {
                    let start = cells.text.len();
                    match column.as_string_view_opt() {
                        _ if column.is_null(rows) => {}
                        Some(texts) => cells.text.extend_from_slice(texts.value(rows).as_bytes()),
                        None => write!(cells.text, "{}", formatter.value(rows))?,
                    }
                    cells.end_cell(start);
                }
                rows += 1;
                let line = self.rows_taken + rows as u64;
                let before = cells.len();
                cells.end_row(first, line, 0);
                if self.keeps_null_rows && cells.len() == before {
                    cells.rows.push(RowSpan { first: first as u32, end: first as u32, line, start: 0 });
                }
            }
            Ok(())
        };
        spell().map_err(|error| self.origin.place(self.rows_taken + 1).invalid(error))?;
        cells.bytes = cells.text.len() + cells.spans.len();
        Ok((cells, rows))
    }
}

/// A column whose values print as people write them.
fn printable(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match column.data_type() {
        DataType::Dictionary(_, values) if !values.is_string() => printable(&cast(column, values)?),
        DataType::Timestamp(_, Some(_))
        | DataType::Binary
        | DataType::LargeBinary
        | DataType::BinaryView
        | DataType::FixedSizeBinary(_) => Ok(std::sync::Arc::new(as_text(column)?)),
        _ => Ok(column.clone()),
    }
}
