//! JSON Lines, one graph a line.

mod document;
mod edges;
mod event;
mod names;
mod visit;

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::DeserializeSeed;

pub(super) use self::document::{Document, is_document, read_graph};
use self::names::Names;
use self::visit::Ignored;
use super::chunk::Cutter;
use super::event::EventOrigin;
use super::files::{self, Member, Meter};
use super::lines::{Block, Lines, count_rows};
use super::{Action, Chunk, Cursor, Decoded, Error, Event, Place, Rejection, Source};
use crate::table::Fields;

/// In the cursor: where the next line is, and its index.
const BOOKMARK: &str = "lines";

pub(super) struct JsonLines {
    lines: Lines,
    /// Whether more lines may be long in coming.
    is_pipe: bool,
    /// The one file on disk that the lines come from, in which a restart may seek.
    path: Option<PathBuf>,
    events: bool,
    next: u64,
}

impl JsonLines {
    pub fn new(lines: Lines, is_pipe: bool, events: bool) -> Self {
        Self { lines, is_pipe, path: None, events, next: 0 }
    }

    pub fn on_disk(self, path: Option<PathBuf>) -> Self {
        Self { path, ..self }
    }
}

/// Where `text` gives a number of nodes, and that number.
fn claims(text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    const KEY: &[u8] = b"nodes\"";
    memchr::memmem::find_iter(text, KEY).map(|at| {
        let value = text[at + KEY.len()..].iter().skip_while(|byte| b": \t".contains(byte));
        let digits = value.take_while(|byte| byte.is_ascii_digit()).take(8);
        (at, digits.fold(0, |number, digit| 10 * number + usize::from(digit - b'0')))
    })
}

impl Cutter for JsonLines {
    fn cut(&mut self, mut bytes: usize) -> Result<Option<Chunk>, Error> {
        self.lines.has_rows()?;
        let (text, mut nodes) =
            (if self.is_pipe { self.lines.peek_pending(bytes) } else { self.lines.peek(bytes)? }, 0);
        // Isolated nodes take memory but no text, so a chunk also ends once it has as many nodes as it may have bytes.
        if let Some((at, _)) = claims(text).find(|(_, more)| {
            nodes += more;
            nodes > bytes
        }) {
            bytes = at;
        }
        let Some(block) = self.lines.take_arrived(bytes, self.is_pipe)? else { return Ok(None) };
        let (first, events) = (self.next, self.events);
        self.next += count_rows(&block.text) as u64;
        let chunk = Chunk::new(block.text.len().max(nodes), move || Ok(Texts::of_block(block, first).decode(events)));
        Ok(Some(chunk.marking(BOOKMARK, serde_json::json!([self.lines.bookmark(), self.next]))))
    }

    fn seek(&mut self, cursor: &Cursor, meter: &Meter) -> Result<bool, Error> {
        let noted = cursor.get(BOOKMARK).and_then(|noted| serde::Deserialize::deserialize(noted).ok());
        let Some((path, (bookmark, next))) = self.path.as_ref().zip(noted) else { return Ok(false) };
        let has_moved = self.lines.seek(path, bookmark, meter).map_err(Error::io(self.lines.file()))?;
        self.next = if has_moved { next } else { 0 };
        Ok(has_moved)
    }
}

/// Files that are read one after another.
struct Files {
    open: JsonLines,
    rest: VecDeque<Member>,
    meter: Meter,
}

pub(super) fn open_files(files: VecDeque<Member>, events: bool) -> Source {
    let (meter, fingerprint) = (Meter::default(), files::fingerprint(&files));
    meter.expect(files.len() as u64 + 1);
    let open = JsonLines::new(Lines::new("", Box::new(std::io::empty())), false, events);
    Source::new(Files { open, rest: files, meter: meter.clone() }, meter, Some(fingerprint))
}

impl Cutter for Files {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        while !self.open.lines.has_rows()?
            && let Some(file) = self.rest.pop_front()
        {
            self.open.lines = Lines::open(&file, &Meter::default())?;
            self.meter.advance(1);
        }
        self.open.cut(bytes)
    }
}

/// Graphs or events as JSON, each a part of one text: the lines of a file or of requests, or messages.
#[derive(Default)]
pub(super) struct Texts {
    pub file: Arc<str>,
    pub text: Vec<u8>,
    /// Each one's index, line, and part of `text`.
    pub rows: Vec<(u64, u64, Range<usize>)>,
    /// How many more nodes a graph may have than its text has bytes, where a few bytes must not ask for gigabytes.
    pub spare_nodes: Option<usize>,
}

impl Texts {
    /// The rows of `block`, the first of which has the index `first`.
    pub fn of_block(block: Block, first: u64) -> Self {
        let rows = (first..).zip(block.rows()).map(|(index, (line, row))| {
            let start = row.as_ptr().addr() - block.text.as_ptr().addr();
            (index, line, start..start + row.len())
        });
        Self { rows: rows.collect(), file: block.file, text: block.text, spare_nodes: None }
    }

    pub fn decode(self, events: bool) -> Decoded {
        if events { decode_events(self) } else { decode(self) }
    }
}

fn decode(block: Texts) -> Decoded {
    let (mut decoded, mut ignored) = (Decoded::new(&block.file), Ignored::default());
    for (index, line, span) in block.rows {
        let (row, mut fields) = (&block.text[span.clone()], Fields::default());
        fields.max_nodes = block.spare_nodes.map(|spare| spare + row.len());
        let parsed = parse(row, &mut fields, &mut ignored);
        let id = fields.id.clone();
        match parsed.and_then(|()| fields.into_record(index)) {
            Ok((record, listed)) => {
                decoded.push(record, listed);
                decoded.origin.lines.push(line);
                decoded.origin.spans.push(span);
            }
            Err(mut cause) => {
                if event::Object::of(row).is_some_and(|mut object| object.word("op").is_ok_and(|op| op.is_some())) {
                    cause += "; a line with `op` is an event, which only `track` reads";
                }
                let (place, text) = (Place::line(&block.file, line), Some(row.to_vec()));
                decoded.rejected.push(Rejection { place, index, id, cause, text });
            }
        }
    }
    ignored.note(&mut decoded.summary);
    decoded.origin.text = block.text;
    decoded
}

fn decode_events(block: Texts) -> Decoded {
    let (mut decoded, mut ignored) = (Decoded::new(&block.file), Ignored::default());
    for (index, line, span) in block.rows {
        let (row, mut id, mut time) = (&block.text[span], None, None);
        let mut read = || {
            if let Some(mut object) = event::Object::of(row) {
                (id, time) = (object.word("id")?, object.time()?);
                match object.action(&mut ignored.0)? {
                    Some(action) if id.is_some() || matches!(action, Action::Save) => return Ok(action),
                    Some(_) => return Err("the event needs `id`".to_owned()),
                    None => {}
                }
            }
            let mut fields = Fields::default();
            let parsed = parse(row, &mut fields, &mut ignored);
            id = fields.id.clone();
            let (record, _) = parsed.and_then(|()| fields.into_record(index))?;
            id = Some(record.id.clone());
            Ok(Action::Insert(Box::new(record)))
        };
        let action = read().unwrap_or_else(Action::Invalid);
        let origin = EventOrigin::line(Place::line(&block.file, line), index, row);
        decoded.events.push(Event { id: id.unwrap_or_default(), time, action, origin });
    }
    ignored.0.retain(|name| name != "op" && name != "time");
    ignored.note(&mut decoded.summary);
    decoded
}

fn parse(row: &[u8], fields: &mut Fields, ignored: &mut Ignored) -> Result<(), String> {
    let text = str::from_utf8(row).map_err(|error| format!("byte {} is not UTF-8 text", error.valid_up_to() + 1))?;
    let (mut json, mut names) = (serde_json::Deserializer::from_str(text), Names::default());
    let parsed = visit::Line { fields, names: &mut names, ignored }.deserialize(&mut json).and_then(|()| json.end());
    parsed.map_err(|error| match error.is_eof() {
        true => "the JSON is truncated: each line holds one whole graph".to_owned(),
        false => explain(&error, row),
    })?;
    names.resolve(fields)
}

/// Words an error in the line `row`, without the parser's own line number.
fn explain(error: &serde_json::Error, row: &[u8]) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let rest = row.get(error.column().saturating_sub(1)..).unwrap_or_default();
    if error.is_eof() {
        "the file is truncated".to_owned()
    } else if error.is_data() {
        format!("{cause} (column {})", error.column())
    } else if rest.starts_with(b"NaN") || rest.starts_with(b"Infinity") {
        format!("NaN and Infinity are not JSON numbers; a missing attribute is null (column {})", error.column())
    } else {
        format!("invalid JSON: {cause} (column {})", error.column())
    }
}
