//! A table as text: CSV and its kin, and bare edge lists.

use super::cells::{Cells, Origin, Row};
use super::head::{Head, Konect, SAMPLE, Subject, find_header, is_number, names_of, names_smiles};
use super::split::{Comment, Separator, Split, is_hashtag};
use super::words::{self, word};
use crate::source::error::{Error, Place, quote};
use crate::source::lines::Lines;
use crate::source::options::ReadOptions;

/// The text that is split to find the first rows. It grows while it holds too few.
const SAMPLE_BYTES: usize = 4 << 10;
const MOST_SAMPLE_BYTES: usize = 1 << 20;

/// A quote that is still open after this much text is a stray one.
const LONGEST_QUOTED: usize = 64 << 20;

pub(super) struct Text {
    lines: Lines,
    origin: Origin,
    separator: Separator,
    /// Whether rows are wanted as soon as they have come.
    is_live: bool,
    keeps_written: bool,
    /// Rows before this line are the header and titles.
    first_line: u64,
    header: Option<Vec<Vec<u8>>>,
    /// That of the first row below the header.
    shape: Option<Shape>,
    /// Comments up to this line are known to be no rows.
    comments_until: u64,
}

/// What a `#word` line must share with the rows to be taken for one.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    cells: usize,
    has_number_second: bool,
}

impl Shape {
    fn of(row: Row) -> Self {
        Self { cells: row.len(), has_number_second: row.len() > 1 && is_number(row.cell(1)) }
    }
}

impl Text {
    /// Reads the head, and takes nothing from `lines`. `None` if there is only white space.
    pub fn open(
        mut lines: Lines,
        subject: Subject,
        options: &ReadOptions,
        is_pipe: bool,
    ) -> Result<Option<(Self, Head)>, Error> {
        if !lines.has_rows()? {
            return Ok(None);
        }
        let has_molecules = || {
            let first = lines.peek_pending(0);
            Separator::of(first).split_line(first).get(0).is_some_and(|row| names_smiles(row, options))
        };
        let is_live = is_pipe && (options.events || has_molecules());
        let first_line = lines.next_line();
        let mut bytes = SAMPLE_BYTES;
        let (separator, split, header) = loop {
            let text = if is_live { lines.pending() } else { lines.peek(bytes)? };
            let separator = Separator::of(text);
            let split = separator.split(text, first_line, SAMPLE);
            let header = find_header(&split.cells, subject, options);
            let rows = split.cells.len() - header.map_or(0, |header| header + 1);
            let is_enough = split.cells.len() == SAMPLE || rows > 0 && (is_live || bytes >= MOST_SAMPLE_BYTES);
            let is_all = !is_live && text.len() <= bytes;
            if is_enough || is_all || text.len() > LONGEST_QUOTED || is_live && !lines.read_more()? {
                break (separator, split, header);
            }
            bytes = (4 * bytes).min(4 * LONGEST_QUOTED);
        };
        let Split { cells: mut sample, comments, .. } = split;
        let mut text = Self {
            origin: Origin { file: lines.file().into(), is_text: true },
            lines,
            separator,
            is_live,
            keeps_written: options.events,
            first_line: 0,
            header: None,
            shape: None,
            comments_until: 0,
        };
        sample.origin = text.origin.clone();
        let mut names = None;
        if let Some(row) = header.and_then(|header| sample.get(header)) {
            // A row that counts the nodes and edges is passed over as a header is, but names nothing.
            let is_count = |cell: &[u8]| !cell.is_empty() && is_number(cell);
            let has_names = row.len() > 1 && !row.cells().all(is_count) || names_smiles(row, options);
            names = (subject != Subject::Edges || has_names).then(|| names_of(row));
            text.header = Some(row.cells().map(<[u8]>::to_vec).collect());
            text.first_line = row.line + 1;
            text.comments_until = row.line;
            text.keep_rows(&mut sample);
        }
        text.shape = sample.get(0).map(Shape::of);
        if header.is_none() {
            names = text.read_heading(&sample, &comments);
        }
        let has_header = names.is_some();
        let is_words = sample.get(0).is_some_and(|first| !first.cells().any(is_number));
        let head = Head {
            names: names.unwrap_or_else(|| vec![String::new(); sample.get(0).map_or(2, Row::len)]),
            has_header,
            keys: 0,
            may_be_header: !has_header && options.header.is_none() && b",;".contains(&separator.byte()) && is_words,
            konect: Konect::of(text.lines.pending()),
            sample,
        };
        Ok(Some((text, head)))
    }

    /// Looks at the comments above a table without a header, the last of which may name its columns.
    fn read_heading(&mut self, sample: &Cells, comments: &[Comment]) -> Option<Vec<String>> {
        let first = sample.get(0);
        let mut above = comments.iter().filter(|comment| first.is_none_or(|first| comment.line < first.line));
        let text = self.lines.pending();
        // One line that looks like a row may head the file.
        let heading = above.clone().find(|comment| self.may_be_row(&text[comment.span.clone()]));
        self.comments_until = heading.map_or(0, |comment| comment.line);
        let last = &text[above.next_back()?.span.clone()];
        let names = names_of(self.separator.split_line(last.trim_ascii()[1..].trim_ascii()).get(0)?);
        let words: Vec<_> = names.iter().map(|name| word(name)).collect();
        (names.len() == first?.len() && words::name_ends(&words)).then_some(names)
    }

    /// Whether a comment is a `#word` with the columns of a row, so that passing over it could lose one.
    fn may_be_row(&self, comment: &[u8]) -> bool {
        is_hashtag(comment)
            && match self.shape {
                Some(shape) => self.separator.split_line(comment).get(0).map(Shape::of) == Some(shape),
                None => {
                    let as_row = [&comment[1..], b"\n"].concat();
                    Separator::of(&as_row).split_line(comment).get(0).is_some_and(|row| row.len() == 2)
                }
            }
    }

    /// Drops the titles and the header, which files that were joined repeat.
    fn keep_rows(&self, cells: &mut Cells) {
        let Some(header) = &self.header else { return };
        let is_header = |row: Row| row.cell(0) == header[0] && row.cells().eq(header.iter().map(Vec::as_slice));
        let is_kept = |row: Row| row.line >= self.first_line && !is_header(row);
        if !cells.rows().all(is_kept) {
            let mut kept = cells.rows().map(is_kept).collect::<Vec<_>>().into_iter();
            cells.rows.retain(|_| kept.next() == Some(true));
        }
    }

    /// The bytes that have been taken.
    pub fn passed(&self) -> u64 {
        self.lines.bookmark().0
    }

    /// The rows in the next lines, of about `bytes`.
    pub fn next(&mut self, mut bytes: usize) -> Result<Option<Cells>, Error> {
        if !self.lines.has_rows()? {
            return Ok(None);
        }
        let line = self.lines.next_line();
        let Split { mut cells, comments, .. } = loop {
            let text = if self.is_live { self.lines.peek_pending(bytes) } else { self.lines.peek(bytes)? };
            let length = text.len();
            let split = self.separator.split(text, line, usize::MAX);
            let Some(line) = split.open_quote.filter(|_| split.cells.bytes == 0) else { break split };
            if length > LONGEST_QUOTED || length == self.lines.pending().len() && !self.lines.read_more()? {
                let cause = "a quote that starts a cell does not close at the end of one";
                return Err(Place::line(&self.origin.file, line).invalid(cause));
            }
            bytes = 2 * length;
        };
        let text = &self.lines.pending()[..cells.bytes];
        for Comment { line, span } in comments.into_iter().filter(|comment| comment.line > self.comments_until) {
            let comment = &text[span];
            if self.may_be_row(comment) {
                let fix = "put a space after the # of a comment, or quotes around a node's name";
                let cause = format!("{} may be a comment or an edge: {fix}", quote(comment));
                return Err(Place::line(&self.origin.file, line).invalid(cause));
            }
        }
        if self.keeps_written {
            cells.written = text.to_vec();
        }
        self.lines.skip(cells.bytes);
        cells.origin = self.origin.clone();
        self.keep_rows(&mut cells);
        Ok(Some(cells))
    }
}
