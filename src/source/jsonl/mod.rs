//! JSON Lines, one graph a line.

mod document;
mod edges;
mod event;
mod names;
mod visit;

use std::collections::VecDeque;

use serde::de::DeserializeSeed;

pub(super) use self::document::{Document, is_document, read_graph};
use self::names::Names;
use self::visit::Ignored;
use super::chunk::Cutter;
use super::event::EventOrigin;
use super::files::{self, Member, Meter};
use super::lines::{Block, Lines, count_rows};
use super::{Action, Chunk, Decoded, Error, Event, Place, Rejection, Source};
use crate::table::Fields;

pub(super) struct JsonLines {
    lines: Lines,
    /// Whether more lines may be long in coming.
    is_pipe: bool,
    events: bool,
    next: u64,
}

impl JsonLines {
    pub fn new(lines: Lines, is_pipe: bool, events: bool) -> Self {
        Self { lines, is_pipe, events, next: 0 }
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
        let (first, decode) = (self.next, if self.events { decode_events } else { decode });
        self.next += count_rows(&block.text) as u64;
        Ok(Some(Chunk::new(block.text.len().max(nodes), move || Ok(decode(block, first)))))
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

fn decode(block: Block, first: u64) -> Decoded {
    let (mut decoded, mut ignored) = (Decoded::new(&block.file), Ignored::default());
    for (index, (line, row)) in (first..).zip(block.rows()) {
        let mut fields = Fields::default();
        let parsed = parse(row, &mut fields, &mut ignored);
        let id = fields.id.clone();
        match parsed.and_then(|()| fields.into_record(index)) {
            Ok((record, listed)) => {
                let start = row.as_ptr().addr() - block.text.as_ptr().addr();
                decoded.push(record, listed);
                decoded.origin.lines.push(line);
                decoded.origin.spans.push(start..start + row.len());
            }
            Err(mut cause) => {
                if event::Object::of(row).is_some_and(|mut object| object.word("op").is_ok_and(|op| op.is_some())) {
                    cause += "; a line with `op` is an event, which only `track` reads";
                }
                let (place, text) = (Place::line(&block.file, line), Some(String::from_utf8_lossy(row).into_owned()));
                decoded.rejected.push(Rejection { place, index, id, cause, text });
            }
        }
    }
    ignored.note(&mut decoded.summary);
    decoded.origin.text = block.text;
    decoded
}

fn decode_events(block: Block, first: u64) -> Decoded {
    let (mut decoded, mut ignored) = (Decoded::new(&block.file), Ignored::default());
    for (index, (line, row)) in (first..).zip(block.rows()) {
        let (mut id, mut time) = (None, None);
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
