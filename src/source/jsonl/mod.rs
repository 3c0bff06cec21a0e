//! JSON Lines, one graph a line.

mod event;
mod visit;

use std::collections::BTreeSet;

use serde::de::DeserializeSeed;

use super::chunk::Cutter;
use super::event::EventOrigin;
use super::lines::{Block, Lines, count_rows};
use super::{Action, Chunk, Decoded, Error, Event, Place, Rejection};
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

impl Cutter for JsonLines {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let Some(block) = self.lines.take_arrived(bytes, self.is_pipe)? else { return Ok(None) };
        let (first, decode) = (self.next, if self.events { decode_events } else { decode });
        self.next += count_rows(&block.text) as u64;
        Ok(Some(Chunk::new(block.text.len(), move || Ok(decode(block, first)))))
    }
}

fn decode(block: Block, first: u64) -> Decoded {
    let (mut decoded, mut ignored) = (Decoded::new(&block.file), BTreeSet::new());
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
            Err(cause) => {
                let (place, text) = (Place::line(&block.file, line), Some(String::from_utf8_lossy(row).into_owned()));
                decoded.rejected.push(Rejection { place, index, id, cause, text });
            }
        }
    }
    note_ignored(ignored, &mut decoded);
    decoded.origin.text = block.text;
    decoded
}

fn decode_events(block: Block, first: u64) -> Decoded {
    let (mut decoded, mut ignored) = (Decoded::new(&block.file), BTreeSet::new());
    for (index, (line, row)) in (first..).zip(block.rows()) {
        let (mut id, mut time) = (None, None);
        let mut read = || {
            if let Some(mut object) = event::Object::of(row) {
                (id, time) = (object.word("id")?, object.time()?);
                match object.action(&mut ignored)? {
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
    ignored.retain(|name| name != "op" && name != "time");
    note_ignored(ignored, &mut decoded);
    decoded
}

fn note_ignored(ignored: BTreeSet<String>, decoded: &mut Decoded) {
    ignored.iter().for_each(|name| decoded.summary.note(format!("ignored the field {name:?}")));
}

fn parse(row: &[u8], fields: &mut Fields, ignored: &mut BTreeSet<String>) -> Result<(), String> {
    let text = str::from_utf8(row).map_err(|error| format!("byte {} is not UTF-8 text", error.valid_up_to() + 1))?;
    let mut json = serde_json::Deserializer::from_str(text);
    visit::Line { fields, ignored }.deserialize(&mut json).and_then(|()| json.end()).map_err(|error| {
        // The parser saw one line, so its own line number would mislead.
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        let rest = row.get(error.column().saturating_sub(1)..).unwrap_or_default();
        if error.is_eof() {
            "the JSON is truncated: each line holds one whole graph".to_owned()
        } else if error.is_data() {
            format!("{cause} (column {})", error.column())
        } else if rest.starts_with(b"NaN") || rest.starts_with(b"Infinity") {
            format!("NaN and Infinity are not JSON numbers; a missing attribute is null (column {})", error.column())
        } else {
            format!("invalid JSON: {cause} (column {})", error.column())
        }
    })
}
