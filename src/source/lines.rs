//! Text in blocks of whole lines, which know their line numbers. A row is a line that is not blank.

use std::io::{self, Read};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memrchr};

use super::error::{Error, Place};
use super::files::{Member, Opened};
use super::meter::{Allowance, Meter};

/// The longest line, which in JSON Lines is a whole graph. Parsing and a tree take several times its length.
pub(super) const MAX_LINE: usize = 64 << 20;

const READ: usize = 64 << 10;

const GZIP: [u8; 2] = [0x1f, 0x8b];

pub(super) fn too_long() -> String {
    format!(
        "the line is longer than the limit of {} MiB: save a graph so large as an edge list, or as indented JSON",
        MAX_LINE >> 20
    )
}

/// Consecutive lines of a file, each ending in `\n`.
#[derive(Clone, Default)]
pub(super) struct Block {
    pub file: Arc<str>,
    pub first_line: u64,
    pub text: Vec<u8>,
}

impl Block {
    /// Each row's line number and trimmed text.
    pub fn rows(&self) -> impl Iterator<Item = (u64, &[u8])> {
        (self.first_line..).zip(lines(&self.text).map(<[u8]>::trim_ascii)).filter(|(_, row)| !row.is_empty())
    }

    pub fn invalid(&self, line: u64, cause: impl ToString) -> Error {
        Place::line(&self.file, line).invalid(cause)
    }

    /// An error at the block's row number `row`, counted from 0.
    pub fn invalid_row(&self, row: usize, cause: impl ToString) -> Error {
        self.invalid(self.rows().nth(row).map_or(self.first_line, |(line, _)| line), cause)
    }
}

/// The lines of `text`, without their `\n`.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr_iter(b'\n', text).map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// The number of rows in whole lines.
pub(super) fn count_rows(text: &[u8]) -> usize {
    // Branch-free, so that it runs on vectors: does any line end in white space other than one `\r`?
    let endings = text.iter().zip(text.iter().skip(1)).zip(text.iter().skip(2));
    let spaced = |((&a, &b), &c): ((&u8, &u8), &u8)| (c == b'\n') & (b <= b' ') & ((b != b'\r') | (a <= b' '));
    if text.first().is_some_and(|&first| first <= b' ') || endings.fold(false, |any, ending| any | spaced(ending)) {
        lines(text).filter(|line| !line.trim_ascii().is_empty()).count()
    } else {
        memchr_iter(b'\n', text).count()
    }
}

/// Where the text starts in a file that can be read from any line on: one that is not packed, in UTF-8, with line feeds.
pub(super) fn text_start(file: &Member) -> Result<Option<u64>, Error> {
    if !file.is_plain() {
        return Ok(None);
    }
    let reader = file.reader()?;
    let head =
        |length: usize| reader.range(0..file.size.min(length as u64)).map_err(|error| Error::io(&file.name())(error));
    let mut start = head(READ / 16)?;
    while memchr(b'\n', &start).is_none() && start.len() < MAX_LINE.min(file.size as usize) {
        start = head(16 * start.len())?;
    }
    let (encoding, mark) = Encoding::for_bom(&start).unwrap_or((UTF_8, 0));
    let has_feeds = memchr(b'\n', &start).is_some() && !start.starts_with(&GZIP);
    Ok((encoding == UTF_8 && has_feeds).then_some(mark as u64))
}

/// A text file being cut into blocks.
pub(super) struct Lines {
    file: Arc<str>,
    reader: Box<dyn Read + Send>,
    pub allowance: Allowance,
    /// `start..whole` is lines that are not taken yet, and `whole..filled` the beginning of another.
    buffer: Vec<u8>,
    start: usize,
    whole: usize,
    filled: usize,
    ended: bool,
    /// Whether lines end in `\r` alone, as spreadsheets on a Mac may save them.
    by_returns: bool,
    line: u64,
    /// The bytes before `start`, as UTF-8 without a byte order mark.
    passed: u64,
}

impl Lines {
    pub fn new(file: Opened) -> Self {
        let reader = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file.bytes);
        let reader = Box::new(reader);
        Self {
            file: file.name.into(),
            reader,
            allowance: file.allowance,
            buffer: Vec::new(),
            start: 0,
            whole: 0,
            filled: 0,
            ended: false,
            by_returns: false,
            line: 1,
            passed: 0,
        }
    }

    /// Whole lines of UTF-8 from the middle of `file`. Their bookmarks count from the start of `text`.
    pub fn held(file: &str, text: Vec<u8>) -> Self {
        Self {
            file: file.into(),
            reader: Box::new(io::empty()),
            allowance: Allowance::default(),
            start: 0,
            whole: text.len(),
            filled: text.len(),
            buffer: text,
            ended: true,
            by_returns: false,
            line: 1,
            passed: 0,
        }
    }

    pub fn open(member: &Member, meter: &Meter) -> Result<Self, Error> {
        Ok(Self::new(member.open(meter)?))
    }

    /// The bytes that have been taken, and the next line's number.
    pub fn bookmark(&self) -> (u64, u64) {
        (self.passed, self.line)
    }

    /// The lines of `file` from a bookmark on.
    pub fn open_at(file: &Member, (passed, line): (u64, u64), meter: &Meter) -> Result<Self, Error> {
        if let Some(mark) = text_start(file)?.filter(|_| passed > 0) {
            // From the line end before it, so that nothing after that is taken for a byte order mark.
            let offset = mark + passed - 1;
            meter.advance(offset);
            let mut lines = Self { passed: passed - 1, line: line - 1, ..Self::new(file.open_at(offset, meter)?) };
            let line_end = lines.peek(0)?.len();
            lines.skip(line_end);
            return Ok(lines);
        }
        let mut lines = Self::open(file, &Meter::default())?;
        while let left @ 1.. = passed.saturating_sub(lines.passed)
            && let length @ 1.. = lines.peek((left as usize - 1).min(READ))?.len()
        {
            lines.skip(length);
        }
        Ok(lines)
    }

    /// The number of the first line that is not taken.
    pub fn next_line(&self) -> u64 {
        self.line
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    /// An error at the next line.
    pub fn invalid(&self, cause: impl ToString) -> Error {
        Place::line(&self.file, self.line).invalid(cause)
    }

    /// The whole lines that are read but not taken.
    pub fn pending(&self) -> &[u8] {
        &self.buffer[self.start..self.whole]
    }

    /// Reads until at least one more line is pending. Returns false at the end of the file.
    pub fn read_more(&mut self) -> Result<bool, Error> {
        while !self.ended {
            self.allowance.check(self.filled - self.start).map_err(|cause| self.invalid(cause))?;
            self.make_room();
            let before = self.filled;
            match self.reader.read(&mut self.buffer[before..]) {
                Ok(0) => {
                    self.ended = true;
                    if self.whole < before {
                        self.buffer[before] = b'\n';
                        self.filled += 1;
                    }
                }
                Ok(count) => self.filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    return Err(self.unread_place().invalid("the file is truncated"));
                }
                Err(source) => return Err(Error::Io { place: self.unread_place(), source }),
            }
            // The byte that shows a `\r` to stand alone may come in the next read.
            let new = &mut self.buffer[before.saturating_sub(3).max(self.whole)..self.filled];
            self.by_returns |= self.line == 1
                && self.whole == 0
                && memchr(b'\n', new).is_none()
                && memchr(b'\r', new.trim_ascii_end()).is_some();
            if self.by_returns {
                new.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
            }
            if let Some(last) = memrchr(b'\n', new) {
                self.whole = self.filled - new.len() + last + 1;
                return Ok(true);
            }
            if self.filled - self.whole > MAX_LINE {
                return Err(self.unread_place().invalid(too_long()));
            }
        }
        Ok(false)
    }

    fn unread_place(&self) -> Place {
        Place::line(&self.file, self.line + memchr_iter(b'\n', self.pending()).count() as u64)
    }

    fn make_room(&mut self) {
        if self.start > 0 && self.buffer.len() - self.filled < READ {
            self.buffer.copy_within(self.start..self.filled, 0);
            (self.whole, self.filled, self.start) = (self.whole - self.start, self.filled - self.start, 0);
        }
        // Small files, of which a folder may hold a million, get small buffers.
        let wanted = (4 * self.filled).clamp(READ / 16, READ).max(READ.min(self.buffer.len()));
        if self.buffer.len() - self.filled < wanted / 2 {
            self.buffer.resize(self.filled + wanted, 0);
        }
    }

    /// The pending lines up to the first line end at or after `bytes`, or all if the file ends before.
    pub fn peek(&mut self, bytes: usize) -> Result<&[u8], Error> {
        while self.pending().len() <= bytes && self.read_more()? {}
        Ok(self.peek_pending(bytes))
    }

    /// Like [`peek`](Self::peek), but reads nothing.
    pub fn peek_pending(&self, bytes: usize) -> &[u8] {
        let pending = self.pending();
        let end = pending.get(bytes..).and_then(|rest| memchr(b'\n', rest));
        &pending[..end.map_or(pending.len(), |end| bytes + end + 1)]
    }

    /// Drops the first `bytes` pending bytes, which are whole lines.
    pub fn skip(&mut self, bytes: usize) {
        self.line += memchr_iter(b'\n', &self.pending()[..bytes]).count() as u64;
        self.start += bytes;
        self.passed += bytes as u64;
    }

    /// Takes the first `bytes` pending bytes, which are whole lines.
    pub fn take(&mut self, bytes: usize) -> Block {
        let block = Block { file: self.file.clone(), first_line: self.line, text: self.pending()[..bytes].to_vec() };
        self.skip(bytes);
        block
    }

    /// Takes the next lines, of about `bytes`. From a pipe it waits for one row, and takes what else has arrived.
    pub fn take_arrived(&mut self, bytes: usize, is_pipe: bool) -> Result<Option<Block>, Error> {
        if !self.has_rows()? {
            return Ok(None);
        }
        let length = if is_pipe { self.peek_pending(bytes) } else { self.peek(bytes)? }.len();
        Ok(Some(self.take(length)))
    }

    /// Takes the rest of the file.
    pub fn take_rest(&mut self) -> Result<Block, Error> {
        while self.read_more()? {}
        let (first_line, start) = (self.line, self.start);
        self.skip(self.whole - start);
        let mut text = std::mem::take(&mut self.buffer);
        text.truncate(self.whole);
        text.drain(..start);
        (self.start, self.whole, self.filled) = (0, 0, 0);
        Ok(Block { file: self.file.clone(), first_line, text })
    }

    /// Where the `rows` rows after `offset` pending bytes end, and how many there are, which is fewer at the end.
    pub fn find_rows(&mut self, mut offset: usize, rows: usize) -> Result<(usize, usize), Error> {
        let mut found = 0;
        while found < rows && (offset < self.pending().len() || self.read_more()?) {
            // A row has at least two bytes, so this stretch cannot hold too many.
            let rest = &self.pending()[offset..];
            let safe = (rows - found - 1).saturating_mul(2).min(rest.len() - 1);
            let length = safe + memchr(b'\n', &rest[safe..]).expect("pending lines are whole") + 1;
            found += count_rows(&rest[..length]);
            offset += length;
        }
        Ok((offset, found))
    }

    /// Takes up to `rows` rows, and says how many there were.
    pub fn take_rows(&mut self, rows: usize) -> Result<(Block, usize), Error> {
        let (end, found) = self.find_rows(0, rows)?;
        Ok((self.take(end), found))
    }

    /// Takes one row for each of `rows` things, which `each` names, as in "node of FILE".
    pub fn take_one_each(&mut self, rows: usize, each: &str) -> Result<Block, Error> {
        match self.take_rows(rows)? {
            (block, found) if found == rows => Ok(block),
            _ => Err(self.invalid(format!("the file ends early: it needs one row for each {each}"))),
        }
    }

    /// Skips blank lines, and says whether a row follows.
    pub fn has_rows(&mut self) -> Result<bool, Error> {
        loop {
            match self.peek(0)? {
                [] => return Ok(false),
                line if line.trim_ascii().is_empty() => {
                    let length = line.len();
                    self.skip(length);
                }
                _ => return Ok(true),
            }
        }
    }

    /// Checks that a file with one row for each `each` has no more.
    pub fn expect_end(&mut self, each: &str) -> Result<(), Error> {
        match self.has_rows()? {
            true => Err(self.invalid(format!("there are too many rows: the file needs one for each {each}"))),
            false => Ok(()),
        }
    }
}
