//! One file of a watched folder, read from where an earlier run or an earlier version of it ended.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use serde::de::IgnoredAny;
use xxhash_rust::xxh3::Xxh3;

use super::{Progress, Version, version};
use crate::source::files::plain_name;
use crate::source::jsonl::{Texts, is_document};
use crate::source::lines::{Block, count_rows};
use crate::source::{Chunk, Decoded, Error, Format, Input, Place, ReadOptions, Rejection, Source, Warn};

const BOM: &[u8] = b"\xef\xbb\xbf";

/// The most that is read in search of a line's end, as in any other file.
const MAX_LINE: u64 = 1 << 30;

pub(super) struct Reading {
    pub progress: Progress,
    name: Arc<str>,
    version: Version,
    rest: Rest,
}

enum Rest {
    /// Plain JSON Lines, which may yet grow.
    Lines {
        file: BufReader<io::Take<File>>,
        hash: Box<Xxh3>,
        events: bool,
    },
    Chunks(Source),
    Nothing,
    Unreadable(Error),
}

/// Adds the next `bytes` of `file` to `hash`.
fn hash_on(file: &mut impl BufRead, bytes: u64, hash: &mut Xxh3) -> io::Result<u64> {
    let mut part = file.take(bytes);
    while let block @ [_, ..] = part.fill_buf()? {
        let length = block.len();
        hash.update(block);
        part.consume(length);
    }
    Ok(hash.digest())
}

/// Whether a fault lies with the machine, rather than with the file. It stops the job, and a restart tries again.
fn is_passing(error: &Error) -> bool {
    matches!(error, Error::Io { source, .. } if source.raw_os_error().is_some() && source.kind() != io::ErrorKind::NotFound)
}

impl Reading {
    /// `None` if the file has gone, or is no longer the `expected` version.
    pub fn open(
        path: &Path,
        expected: Version,
        before: Option<Progress>,
        options: ReadOptions,
        warn: &Warn,
    ) -> Result<Option<Self>, Error> {
        let name: Arc<str> = path.display().to_string().into();
        let open = || -> io::Result<_> {
            let file = File::open(path)?;
            if version(&file.metadata()?) != expected {
                return Ok(None);
            }
            let mut file = BufReader::with_capacity(64 << 10, file.take(expected.0));
            let is_named = [".jsonl", ".ndjson", ".json"].iter().any(|end| plain_name(path).ends_with(end));
            let start = file.fill_buf()?;
            let start = start.strip_prefix(BOM).unwrap_or(start);
            let is_json = options.format.map_or(is_named || start.starts_with(b"{"), |format| format == Format::Jsonl);
            // Packed text, UTF-16 and indented JSON are left to the usual readers.
            let is_lines = is_json && !matches!(start, [0x1f | 0xfe | 0xff, ..]) && !is_document(start);

            let (mut progress, mut hash) = (before.unwrap_or_default(), Box::new(Xxh3::new()));
            let is_same = hash_on(&mut file, progress.bytes, &mut hash)? == progress.hash;
            if !is_same || !is_lines && progress.bytes != expected.0 {
                if progress.taken > 0 {
                    warn(&format!("{name} has changed since it was read, and is read as a new file"));
                }
                let mut start = file.into_inner().into_inner();
                start.rewind()?;
                (file, *hash) = (BufReader::with_capacity(64 << 10, start.take(expected.0)), Xxh3::new());
                let bytes = if is_lines { 0 } else { expected.0 };
                progress = Progress { bytes, hash: hash_on(&mut file, bytes, &mut hash)?, ..Progress::default() };
            }
            let rest = match progress.done.take() {
                _ if is_lines => Rest::Lines { file, hash, events: options.events },
                // It has only been touched, or is still empty.
                done if done.is_some() || expected.0 == 0 => Rest::Nothing,
                _ => open_whole(&Input::new(path).with_options(options), progress.taken)
                    .map_or_else(Rest::Unreadable, Rest::Chunks),
            };
            Ok(Some(Self { progress, name: name.clone(), version: expected, rest }))
        };
        match open() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => result.map_err(Error::io(&name)),
        }
    }

    /// The next chunk, whose first record has the `index`. The last one sets `progress.done`.
    pub fn next(&mut self, bytes: usize, index: &mut u64, warn: &Warn) -> Result<Chunk, Error> {
        let progress = &mut self.progress;
        match std::mem::replace(&mut self.rest, Rest::Nothing) {
            Rest::Lines { mut file, mut hash, events } => {
                let mut text = Vec::with_capacity(bytes);
                let read = (&mut file).take(bytes as u64).read_to_end(&mut text);
                read.and_then(|_| (&mut file).take(MAX_LINE).read_until(b'\n', &mut text))
                    .map_err(Error::io(&self.name))?;
                let whole = memchr::memrchr(b'\n', &text).map_or(0, |last| last + 1);
                let is_last =
                    whole < text.len() || progress.bytes + text.len() as u64 == self.version.0 || text.is_empty();
                // Half of an object is never valid JSON.
                let rest = text[whole..].strip_prefix(BOM).unwrap_or(&text[whole..]).trim_ascii();
                if !(rest.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(rest).is_ok()) {
                    if !rest.is_empty() {
                        warn(&format!("{} ends in half a line, which is read when the rest has come", self.name));
                    }
                    text.truncate(whole);
                }
                let (first_line, first, start) = (progress.taken + 1, *index, progress.bytes);
                hash.update(&text);
                (progress.bytes, progress.hash) = (start + text.len() as u64, hash.digest());
                progress.taken += memchr::memchr_iter(b'\n', &text).count() as u64;
                progress.done = is_last.then_some(self.version);
                self.rest = Rest::Lines { file, hash, events };

                text.drain(..if start == 0 && text.starts_with(BOM) { BOM.len() } else { 0 });
                text.extend((!text.ends_with(b"\n")).then_some(b'\n'));
                *index += count_rows(&text) as u64;
                let block = Block { file: self.name.clone(), first_line, text };
                let decode = move |block| Ok(Texts::of_block(block, first).decode(events));
                Ok(if *index == first { Chunk::idle() } else { Chunk::new(block.text.len(), move || decode(block)) })
            }
            // The graphs can be numbered only once they are parsed, so that is not left to the workers.
            Rest::Chunks(mut source) => {
                match source.next_chunk().and_then(|chunk| chunk.map(|it| Ok((it.bytes(), it.decode()?))).transpose()) {
                    Ok(Some((bytes, mut decoded))) => {
                        progress.first = if progress.taken == 0 { *index } else { progress.first };
                        for own in decoded.indices() {
                            *own += progress.first;
                            *index = (*own + 1).max(*index);
                        }
                        (progress.taken, self.rest) = (progress.taken + 1, Rest::Chunks(source));
                        return Ok(Chunk::new(bytes, move || Ok(decoded)));
                    }
                    Ok(None) => {}
                    Err(error) => self.rest = Rest::Unreadable(error),
                }
                Ok(Chunk::idle())
            }
            Rest::Nothing => {
                progress.done = Some(self.version);
                Ok(Chunk::idle())
            }
            Rest::Unreadable(error) if is_passing(&error) => Err(error),
            Rest::Unreadable(error) => {
                let (place, cause) = match error {
                    Error::Invalid { place, cause } => (place, cause),
                    Error::Io { place, source } => (place, source.to_string()),
                    other => (Place::file(&self.name), other.to_string()),
                };
                let cause = format!("{cause}; the file is read again if it changes");
                let rejected = vec![Rejection { place, index: *index, id: None, cause, text: None }];
                (progress.done, *index) = (Some(self.version), *index + 1);
                Ok(Chunk::new(0, move || Ok(Decoded { rejected, ..Decoded::default() })))
            }
        }
    }
}

/// Opens a file after `taken` chunks, once it is known to have its end.
fn open_whole(input: &Input, taken: u64) -> Result<Source, Error> {
    let mut trial = input.open_unsorted()?;
    while trial.next_chunk()?.is_some() {}
    drop(trial);
    let mut source = input.open_unsorted()?;
    (0..taken).try_for_each(|_| source.next_chunk().map(drop))?;
    Ok(source)
}
