//! One file of a watched folder, read from where an earlier run or an earlier version of it ended.

use std::fs;
use std::io::{self, BufRead, Read};
use std::sync::Arc;

use serde::de::IgnoredAny;
use xxhash_rust::xxh3::Xxh3;

use super::ledger::{Entry, Tail};
use super::probe::{BOM, Version};
use super::recognise::{Arrival, Recognised, Unread};
use super::text::Text;
use crate::source::context::Context;
use crate::source::jsonl::Texts;
use crate::source::lines::{Block, MAX_LINE, count_rows};
use crate::source::{Chunk, Decoded, Error, Input, Place, ReadOptions, Rejection, Source};
use crate::warn::Warn;

pub(super) struct Reading {
    pub arrival: Arrival,
    pub entry: Entry,
    /// The file as messages name it.
    shown: Arc<str>,
    options: ReadOptions,
    rest: Rest,
}

enum Rest {
    Lines(Lines),
    /// A file for the usual readers, and a fault to report before it.
    Unopened(Option<&'static str>),
    Chunks(Source),
    /// Nothing more is taken now. Unless the entry is done, the rest is when the file is met again.
    Ended,
}

struct Lines {
    text: Text,
    reader: Box<dyn BufRead + Send>,
    hasher: Box<Xxh3>,
}

const GROWN: &str = "it has grown since it was read, so the earlier rows from it were made of a part. It is read again \
                     whole. Write such a file under another name, and rename it into place";

/// Whether a fault lies with the machine, rather than with the file. It stops the job, and a restart tries again.
fn is_passing(error: &Error) -> bool {
    matches!(error, Error::Io { source, .. } if source.raw_os_error().is_some() && source.kind() != io::ErrorKind::NotFound)
}

impl Reading {
    pub fn new(mut arrival: Arrival, found: Recognised, options: ReadOptions) -> io::Result<Self> {
        arrival.version = found.known.version;
        let mut entry = found.entry;
        let rest = match found.unread {
            Unread::Lines(text, hasher) => Rest::Lines(Lines { reader: text.read_from(entry.bytes)?, text, hasher }),
            Unread::Chunks => Rest::Unopened(None),
            Unread::Grown => Rest::Unopened(Some(GROWN)),
            Unread::Nothing => {
                entry.done = Some(arrival.version);
                Rest::Ended
            }
        };
        Ok(Self { shown: arrival.path.display().to_string().into(), arrival, entry, options, rest })
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.rest, Rest::Ended)
    }

    /// The next chunk, whose first record has the `index`.
    pub fn next(&mut self, bytes: usize, index: &mut u64, warn: &Warn) -> Result<Chunk, Error> {
        let taken = match std::mem::replace(&mut self.rest, Rest::Ended) {
            Rest::Lines(lines) => return self.next_lines(lines, bytes, index, warn).map_err(Error::io(&self.shown)),
            Rest::Unopened(Some(cause)) => {
                self.rest = Rest::Unopened(None);
                return Ok(rejection(Place::file(&self.shown), cause.to_owned(), index));
            }
            Rest::Unopened(None) => self.open_whole(),
            Rest::Chunks(source) => self.next_decoded(source, index),
            Rest::Ended => Ok(Chunk::idle()),
        };
        taken.or_else(|error| self.give_up(error, index))
    }

    fn next_lines(&mut self, mut lines: Lines, bytes: usize, index: &mut u64, warn: &Warn) -> io::Result<Chunk> {
        let entry = &mut self.entry;
        let mut text = Vec::with_capacity(bytes);
        (&mut lines.reader).take(bytes as u64).read_to_end(&mut text)?;
        (&mut lines.reader).take(MAX_LINE as u64).read_until(b'\n', &mut text)?;
        let whole = memchr::memrchr(b'\n', &text).map_or(0, |last| last + 1);
        let is_last = whole < text.len() || entry.bytes + text.len() as u64 == lines.text.length || text.is_empty();
        // Half of an object is never valid JSON.
        let rest = text[whole..].strip_prefix(BOM).unwrap_or(&text[whole..]).trim_ascii();
        let is_overlong = text.len() - whole >= MAX_LINE;
        // Nothing can be added to a packed file, so its last line is all there is.
        let is_whole =
            lines.text.is_packed() || rest.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(rest).is_ok();
        if is_overlong || !is_whole {
            if is_overlong {
                warn(&format!("{} has a line of over {MAX_LINE} bytes, and is read no further", self.shown));
            } else if !rest.is_empty() && !self.arrival.is_growing {
                warn(&format!("{} ends in half a line, which is read when the rest has come", self.shown));
            }
            text.truncate(whole);
        }

        let first_line = entry.taken + 1;
        let has_bom = entry.bytes == 0 && text.starts_with(BOM);
        lines.hasher.update(&text);
        entry.bytes += text.len() as u64;
        entry.hash = lines.hasher.digest();
        entry.taken += memchr::memchr_iter(b'\n', &text).count() as u64;
        entry.tail = None;
        if !is_last {
            self.rest = Rest::Lines(lines);
        } else {
            entry.done = Some(self.arrival.version);
            if self.arrival.is_growing {
                entry.tail = Some(Box::new(Tail { end: lines.text.hash_before(entry.bytes)?, hasher: *lines.hasher }));
            }
        }

        text.drain(..if has_bom { BOM.len() } else { 0 });
        text.extend((!text.ends_with(b"\n")).then_some(b'\n'));
        let first = *index;
        *index += count_rows(&text) as u64;
        let block = Block { file: self.shown.clone(), first_line, text };
        let context = Context { options: self.options.clone().into(), ..Context::default() };
        let decode = move |block: Block| {
            let rules = context.rules(&block.file, None)?;
            Ok(Texts::of_block(block, first).with_rules(rules).decode(context.options.events))
        };
        Ok(if *index == first { Chunk::idle() } else { Chunk::new(block.text.len(), move || decode(block)) })
    }

    /// Opens the file after the chunks that have been taken, once it is known to have its end.
    fn open_whole(&mut self) -> Result<Chunk, Error> {
        let input = Input::new(&self.arrival.path).with_options(self.options.clone());
        let mut trial = input.open_unsorted()?;
        while trial.next_chunk()?.is_some() {}
        drop(trial);
        let mut source = input.open_unsorted()?;
        (0..self.entry.taken).try_for_each(|_| source.next_chunk().map(drop))?;
        if self.is_as_found() {
            self.rest = Rest::Chunks(source);
        }
        Ok(Chunk::idle())
    }

    /// The graphs can be numbered only once they are parsed, so that is not left to the workers.
    fn next_decoded(&mut self, mut source: Source, index: &mut u64) -> Result<Chunk, Error> {
        let Some(chunk) = source.next_chunk()? else {
            self.entry.done = Some(self.arrival.version);
            return Ok(Chunk::idle());
        };
        let bytes = chunk.bytes();
        let mut decoded = chunk.decode()?;
        if self.entry.taken == 0 {
            self.entry.first = *index;
        }
        for own in decoded.indices() {
            *own += self.entry.first;
            *index = (*own + 1).max(*index);
        }
        self.entry.taken += 1;
        self.rest = Rest::Chunks(source);
        Ok(Chunk::new(bytes, move || Ok(decoded)))
    }

    fn is_as_found(&self) -> bool {
        fs::metadata(&self.arrival.path).is_ok_and(|found| Version::of(&found) == self.arrival.version)
    }

    /// Turns a fault of the file into one rejected record.
    fn give_up(&mut self, error: Error, index: &mut u64) -> Result<Chunk, Error> {
        if !self.is_as_found() {
            // It was moved or changed under the reader, and is read on wherever it turns up.
            return Ok(Chunk::idle());
        }
        let (place, cause) = match error {
            _ if is_passing(&error) => return Err(error),
            Error::Invalid { place, cause } => (place, cause),
            Error::Io { place, source } => (place, source.to_string()),
            other => (Place::file(&self.shown), other.to_string()),
        };
        self.entry.done = Some(self.arrival.version);
        Ok(rejection(place, format!("{cause}; the file is read again if it changes"), index))
    }
}

/// A chunk of one rejected record, which takes the `index`.
fn rejection(place: Place, cause: String, index: &mut u64) -> Chunk {
    let rejected = vec![Rejection { place, index: *index, id: None, cause, text: None }];
    *index += 1;
    Chunk::new(0, move || Ok(Decoded { rejected, ..Decoded::default() }))
}
