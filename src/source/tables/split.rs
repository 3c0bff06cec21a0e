//! Splits text into rows of cells with `csv_core`, passing over blank lines and comments.

use csv_core::{ReadRecordResult, Reader};
use memchr::{memchr, memchr_iter};

use super::cells::{Cells, Span, trimmed};
use crate::source::fields::{SEPARATORS, with_reader};
use crate::source::numbers::line_at;

/// The rows that decide the separator.
const SAMPLE: usize = 20;

pub(super) fn is_hashtag(text: &[u8]) -> bool {
    matches!(text, [b'#', first, ..] if first.is_ascii_alphabetic() || !first.is_ascii())
}

fn is_comment(line: &[u8]) -> bool {
    // Two hashtags are an edge.
    let is_next_hashtag = |at: usize| SEPARATORS.contains(&line[at - 1]) && is_hashtag(&line[at..]);
    let first_end = || line.iter().position(|byte| SEPARATORS.contains(byte)).unwrap_or(line.len());
    match line {
        _ if is_hashtag(line) => {
            !(first_end()..line.len()).find(|&at| !SEPARATORS.contains(&line[at])).is_some_and(is_next_hashtag)
        }
        [b'#' | b'%', ..] | [b'/', b'/', b' ', ..] => true,
        _ => false,
    }
}

/// A comment, as a part of the text that was split.
pub(super) struct Comment {
    pub line: u64,
    pub span: std::ops::Range<usize>,
}

/// Whole lines of text, split.
#[derive(Default)]
pub(in crate::source) struct Split {
    pub cells: Cells,
    pub(super) comments: Vec<Comment>,
    /// The line of a quote that the text does not close, where splitting has stopped.
    pub open_quote: Option<u64>,
}

/// One of the [`SEPARATORS`].
#[derive(Clone, Copy, PartialEq)]
pub(in crate::source) struct Separator(usize);

impl Separator {
    pub const SPACE: Self = Self(SEPARATORS.len() - 1);

    pub fn byte(self) -> u8 {
        SEPARATORS[self.0]
    }

    /// The first separator that splits most of the first rows of `text`.
    pub fn of(text: &[u8]) -> Self {
        let trials = (0..Self::SPACE.0).map(Self).filter(|separator| memchr(separator.byte(), text).is_some());
        let mut trials = trials.map(|separator| (separator, separator.widths(text)));
        let is_common = |widths: &[usize]| 2 * widths.iter().filter(|&&width| width > 1).count() >= widths.len();
        let Some((common, widths)) = trials.find(|(_, widths)| is_common(widths)) else { return Self::SPACE };
        // A header that it leaves whole shows that it stands within cells, as between the tags in `a,b,red;blue`.
        let is_even = |widths: &[usize]| widths.iter().all(|&width| width > 1 && width == widths[0]);
        let better = (widths.first() == Some(&1)).then(|| trials.find(|(_, widths)| is_even(widths)));
        better.flatten().map_or(common, |(separator, _)| separator)
    }

    /// How many cells each of the first rows has. One that is split within quotes or braces counts as whole.
    fn widths(self, text: &[u8]) -> Vec<usize> {
        let cells = self.split(text, 1, SAMPLE).cells;
        let width = |(row, span): (super::cells::Row, &super::cells::RowSpan)| {
            let has_odd_quotes = |text| memchr_iter(b'"', text).count() % 2 == 1;
            let line = line_at(text, span.start as usize);
            let is_within = (has_odd_quotes(row.cell(0)) && !has_odd_quotes(line)) || row.cell(0).contains(&b'{');
            // Spreadsheets fill a title's row up with empty cells.
            let is_filled_up = line.trim_ascii_end().ends_with(&[self.byte()]) && self.byte() != b'\t';
            if is_within && !line.starts_with(b"{") { 1 } else { row.len().max(1 + usize::from(is_filled_up)) }
        };
        cells.rows().zip(&cells.rows).map(width).collect()
    }

    /// The cells of one line, even if it is a comment.
    pub fn split_line(self, line: &[u8]) -> Cells {
        self.read(&[line, b"\n"].concat(), 1, 1, false).cells
    }

    /// Splits up to `most` rows of whole lines, the first of which is number `line`.
    pub fn split(self, text: &[u8], line: u64, most: usize) -> Split {
        self.read(text, line, most, true)
    }

    fn read(self, text: &[u8], line: u64, most: usize, has_comments: bool) -> Split {
        let spaced: Vec<u8>;
        let text = if self == Self::SPACE && memchr(b'\t', text).is_some() {
            spaced = text.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect();
            &spaced
        } else {
            text
        };
        with_reader(self.byte(), |reader| {
            reader.set_line(line);
            self.read_with(reader, text, most, has_comments)
        })
    }

    fn read_with(self, reader: &mut Reader, text: &[u8], most: usize, has_comments: bool) -> Split {
        let mut split = Split::default();
        let cells = &mut split.cells;
        // No cell is longer than it was written. Numbers are read eight bytes at a time.
        cells.text = vec![0; text.len() + 8];
        let mut ends = vec![0; 16];
        let mut at = 0;
        let mut filled = 0;
        while at < text.len() && cells.len() < most {
            let line = reader.line();
            if text[at] <= b'/' && text[at] != b'"' {
                let whole = line_at(text, at);
                let is_blank = whole.trim_ascii().is_empty();
                if is_blank || (has_comments && is_comment(whole.trim_ascii())) {
                    split.comments.extend((!is_blank).then(|| Comment { line, span: at..at + whole.len() }));
                    at += whole.len() + 1;
                    reader.set_line(line + 1);
                    continue;
                }
            }
            let record = read_record(reader, &text[at..], &mut cells.text[filled..], &mut ends);
            let is_whole =
                |record: &Record| reader.line() == line + 1 || self.closes_quotes(&text[at..][..record.read]);
            let Some(record) = record.filter(is_whole) else {
                split.open_quote = Some(line);
                break;
            };
            let first = cells.spans.len();
            let mut start = filled;
            for &end in &ends[..record.cells] {
                let span = cell(&cells.text, start, filled + end);
                if span.start < span.end || self != Self::SPACE {
                    cells.spans.push(span);
                }
                start = filled + end;
            }
            filled = start;
            if cells.spans.last().is_some_and(|last| cells.text[..last.end as usize].ends_with(b"}")) {
                filled = join_braces(cells, first, &text[at..][..record.read]).unwrap_or(filled);
            }
            cells.end_row(first, line, at);
            at += record.read;
        }
        cells.bytes = at;
        cells.decimal_comma = self.byte() == b';' && cells.has_decimal_comma();
        split
    }

    /// Whether each quote that ends a cell of `record` is followed by a separator. If not, a stray quote has swallowed rows.
    #[cold]
    fn closes_quotes(self, record: &[u8]) -> bool {
        let between: Vec<_> = record.split(|&byte| byte == b'"').collect();
        let follows_cell = |text: &&[u8]| text.first().is_none_or(|next| [self.byte(), b'\r', b'\n'].contains(next));
        between.len() % 2 == 1 && between.iter().step_by(2).skip(1).all(follows_cell)
    }
}

struct Record {
    read: usize,
    cells: usize,
}

/// `None` if `text` ends within quotes.
#[inline]
fn read_record(reader: &mut Reader, text: &[u8], output: &mut [u8], ends: &mut Vec<usize>) -> Option<Record> {
    let mut record = Record { read: 0, cells: 0 };
    let mut filled = 0;
    while record.read < text.len() {
        let (result, read, written, ended) =
            reader.read_record(&text[record.read..], &mut output[filled..], &mut ends[record.cells..]);
        record.read += read;
        record.cells += ended;
        filled += written;
        match result {
            ReadRecordResult::Record => return Some(record),
            ReadRecordResult::OutputEndsFull => ends.resize(2 * ends.len(), 0),
            _ => break,
        }
    }
    None
}

#[inline]
fn cell(text: &[u8], start: usize, end: usize) -> Span {
    let span = trimmed(text, start, end);
    // After `, ` a quote is not at the start of its cell, where CSV expects it.
    match span.start as usize > start && matches!(text[span.start as usize..span.end as usize], [b'"', .., b'"']) {
        true => Span { start: span.start + 1, end: span.end - 1 },
        false => span,
    }
}

/// Makes one cell of NetworkX's `{'weight': 2.0, 'kind': 'a b'}`, which ends a row unquoted. Says where that cell ends.
#[cold]
fn join_braces(cells: &mut Cells, first: usize, record: &[u8]) -> Option<usize> {
    let record = record.trim_ascii_end();
    let braces = record.get(memchr(b'{', record).filter(|_| record.ends_with(b"}"))?..)?;
    let opens = |&cell: &usize| cells.text[cells.spans[cell].start as usize] == b'{';
    let cell = (first..cells.spans.len()).find(opens).filter(|&cell| cell >= first + 2)?;
    let start = cells.spans[cell].start as usize;
    cells.text.get_mut(start..start + braces.len())?.copy_from_slice(braces);
    cells.spans.truncate(cell);
    cells.spans.push(Span { start: start as u32, end: (start + braces.len()) as u32 });
    Some(start + braces.len())
}
