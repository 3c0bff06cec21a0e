//! Some rows of a table as text, whichever format they came in.

use std::sync::Arc;

use crate::source::error::{Error, Place};
use crate::source::numbers;

/// A row's cells are `first..end` of all, and it starts on `line`, at byte `start` of its text.
#[derive(Clone, Copy)]
pub(super) struct RowSpan {
    pub first: u32,
    pub end: u32,
    pub line: u64,
    pub start: u32,
}

/// A cell is `start..end` of the text.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

/// Where rows come from.
#[derive(Clone, Default, PartialEq)]
pub(in crate::source) struct Origin {
    pub file: Arc<str>,
    /// Text has lines, and Parquet and Arrow have rows.
    pub is_text: bool,
}

impl Origin {
    pub fn place(&self, line: u64) -> Place {
        match self.is_text {
            true => Place::line(&self.file, line),
            false => Place { row: Some(line), ..Place::file(&self.file) },
        }
    }
}

/// Rows of trimmed cells. A row has no empty cells at its end.
#[derive(Default)]
pub(in crate::source) struct Cells {
    pub origin: Origin,
    /// Whether a comma is the decimal mark, as it may be beside semicolons.
    pub decimal_comma: bool,
    /// The size of the rows in their source.
    pub bytes: usize,
    /// The rows as the source wrote them, where that was asked for.
    pub(super) written: Vec<u8>,
    pub(super) text: Vec<u8>,
    pub(super) spans: Vec<Span>,
    pub(super) rows: Vec<RowSpan>,
}

impl Cells {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn get(&self, row: usize) -> Option<Row<'_>> {
        self.rows.get(row).map(|span| self.row(span))
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + DoubleEndedIterator + Clone {
        self.rows.iter().map(|span| self.row(span))
    }

    #[inline]
    fn row(&self, span: &RowSpan) -> Row<'_> {
        Row { text: &self.text, spans: &self.spans[span.first as usize..span.end as usize], line: span.line }
    }

    /// The cells of one column. A row that is too short has an empty one.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &[u8]> + Clone {
        self.rows().map(move |row| row.cell(column))
    }

    /// The first line of a row as the source wrote it.
    pub fn written(&self, row: usize) -> Option<&[u8]> {
        (!self.written.is_empty()).then(|| numbers::line_at(&self.written, self.rows[row].start as usize))
    }

    pub fn invalid(&self, row: Row, cause: impl ToString) -> Error {
        self.origin.place(row.line).invalid(cause)
    }

    /// A number. An empty cell is a missing one, and gives NaN.
    #[inline]
    pub fn real(&self, cell: &[u8]) -> Result<f64, String> {
        if !self.decimal_comma {
            return numbers::real(cell);
        }
        check_point(&String::from_utf8_lossy(cell))?;
        with_decimal_comma(cell).map_or_else(|| numbers::real(cell), Ok)
    }

    pub(super) fn has_decimal_comma(&self) -> bool {
        self.rows().flat_map(Row::cells).any(|cell| with_decimal_comma(cell).is_some())
    }

    /// Like [`real`](Self::real), where `NA` and the like are missing numbers too.
    #[inline]
    pub fn attribute(&self, cell: &[u8]) -> Result<f64, String> {
        let is_missing = || str::from_utf8(cell).is_ok_and(crate::graph::is_missing);
        self.real(cell).or_else(|cause| if is_missing() { Ok(f64::NAN) } else { Err(cause) })
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows().any(|row| column < row.len()) && self.column(column).all(|cell| self.attribute(cell).is_ok())
    }

    /// Makes a cell of the text after `start`.
    pub(super) fn end_cell(&mut self, start: usize) {
        self.spans.push(trimmed(&self.text, start, self.text.len()));
    }

    /// Makes a row of the cells after `first`, unless all are empty.
    #[inline]
    pub(super) fn end_row(&mut self, first: usize, line: u64, start: usize) {
        while self.spans.len() > first && self.spans.pop_if(|span| span.start == span.end).is_some() {}
        if self.spans.len() > first {
            self.rows.push(RowSpan { first: first as u32, end: self.spans.len() as u32, line, start: start as u32 });
        }
    }

    /// Puts `values` before the cells of each row.
    pub(super) fn prepend<'a>(&mut self, values: impl Iterator<Item = &'a str>) {
        let own = std::mem::take(&mut self.spans);
        for value in values {
            self.text.extend_from_slice(value.as_bytes());
            self.end_cell(self.text.len() - value.len());
        }
        let count = self.spans.len();
        for row in &mut self.rows {
            let first = self.spans.len();
            self.spans.extend_from_within(..count);
            self.spans.extend_from_slice(&own[row.first as usize..row.end as usize]);
            row.first = first as u32;
            row.end = self.spans.len() as u32;
        }
    }
}

pub(super) fn with_decimal_comma(cell: &[u8]) -> Option<f64> {
    str::from_utf8(cell).ok().filter(|text| text.contains(','))?.replace(',', ".").parse().ok()
}

/// Refuses the like of `1.200`, which beside decimal commas may be 1200 or 1.2.
pub(super) fn check_point(text: &str) -> Result<(), String> {
    let Some((before, after)) = text.trim_start_matches(['-', '+']).split_once('.') else { return Ok(()) };
    let are_digits = before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_digit());
    if are_digits && (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3 {
        return Err(format!(
            "the point in {text} may mark thousands, as other numbers have a decimal comma: remove it"
        ));
    }
    Ok(())
}

#[inline]
pub(super) fn trimmed(text: &[u8], mut start: usize, mut end: usize) -> Span {
    while start < end && text[start].is_ascii_whitespace() {
        start += 1;
    }
    while start < end && text[end - 1].is_ascii_whitespace() {
        end -= 1;
    }
    Span { start: start as u32, end: end as u32 }
}

#[derive(Clone, Copy)]
pub(in crate::source) struct Row<'a> {
    text: &'a [u8],
    spans: &'a [Span],
    /// In Parquet and Arrow, the row's number.
    pub line: u64,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.spans.len()
    }

    /// Empty past the row's end.
    #[inline]
    pub fn cell(self, column: usize) -> &'a [u8] {
        self.spans.get(column).map_or(&[], |span| &self.text[span.start as usize..span.end as usize])
    }

    pub fn cells(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        (0..self.len()).map(move |column| self.cell(column))
    }

    /// The cell as a number, if it is up to eight digits without a leading zero. Most nodes are named so.
    #[inline(always)]
    pub fn small_number(self, column: usize) -> Option<u32> {
        let span = self.spans.get(column)?;
        numbers::plain_digits(&self.text[span.start as usize..], (span.end - span.start) as usize)
    }
}
