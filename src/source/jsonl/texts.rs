//! Parses graphs and events that are each one JSON object.

use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeSeed;

use super::literal::{without_nan, write_literal};
use super::molecule::{self, Reading};
use super::names::Names;
use super::values::Ignored;
use super::{event, visit};
use crate::source::decoded::Decoded;
use crate::source::error::{Place, Rejection};
use crate::source::event::{Action, Event, EventOrigin};
use crate::source::lines::Block;
use crate::table::{Fields, Rules, Summary};

/// Where `text` gives a number of nodes, and that number.
pub(super) fn claims(text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    const KEY: &[u8] = b"nodes\"";
    memchr::memmem::find_iter(text, KEY).map(|at| {
        let value = text[at + KEY.len()..].iter().skip_while(|byte| b": \t".contains(byte));
        let digits = value.take_while(|byte| byte.is_ascii_digit()).take(8);
        (at, digits.fold(0, |number, digit| 10 * number + usize::from(digit - b'0')))
    })
}

/// Graphs or events as JSON, each a part of one text: the lines of a file or of requests, or messages.
#[derive(Default)]
pub(in crate::source) struct Texts {
    pub file: Arc<str>,
    pub text: Vec<u8>,
    /// Each one's index, line, and part of `text`.
    pub rows: Vec<(u64, u64, Range<usize>)>,
    /// How many more nodes a graph may have than its text has bytes, where a few bytes must not ask for gigabytes.
    pub spare_nodes: Option<usize>,
    pub rules: Arc<Rules>,
    /// Whether a molecule may come without JSON around it. In a file, such a line is more likely a slip.
    pub are_messages: bool,
}

impl Texts {
    /// The rows of `block`, the first of which has the index `first`.
    pub fn of_block(block: Block, first: u64) -> Self {
        let rows = (first..).zip(block.rows()).map(|(index, (line, row))| {
            let start = row.as_ptr().addr() - block.text.as_ptr().addr();
            (index, line, start..start + row.len())
        });
        Self { rows: rows.collect(), file: block.file, text: block.text, ..Self::default() }
    }

    pub fn with_rules(self, rules: Arc<Rules>) -> Self {
        Self { rules, ..self }
    }

    pub fn decode(self, events: bool) -> Decoded {
        if events { decode_events(self) } else { decode(self) }
    }

    fn read_graph(&self, row: &[u8], index: u64, ignored: &mut Ignored) -> Reading {
        let mut fields = self.rules.fields();
        fields.max_nodes = self.spare_nodes.map(|spare| spare + row.len());
        let parsed = parse(row, &self.rules, &mut fields, ignored);
        Reading { id: fields.id.clone(), read: parsed.and_then(|()| fields.into_record(index)) }
    }

    /// The graph or molecule in `row`. Only a row that is no graph is parsed a second time.
    fn read(&self, row: &[u8], index: u64, ignored: &mut Ignored) -> Reading {
        let graph = self.read_graph(row, index, ignored);
        if graph.read.is_ok() && !self.rules.names_smiles() {
            return graph;
        }
        if self.are_messages && !row.trim_ascii_start().starts_with(b"{") {
            let bare = molecule::read_bare(row, index, &self.rules);
            return match (graph.read, bare.read) {
                (Err(as_json), Err(cause)) => {
                    Reading { id: None, read: Err(format!("{cause}. Nor is it a graph: {as_json}")) }
                }
                (_, read) => Reading { read, ..bare },
            };
        }
        molecule::read_object(row, index, &self.rules, ignored).unwrap_or(graph)
    }
}

fn decode(block: Texts) -> Decoded {
    let (mut decoded, mut ignored) = (Decoded::new(&block.file), Ignored::default());
    for (index, line, span) in block.rows.iter().cloned() {
        let row = &block.text[span.clone()];
        let Reading { id, read } = block.read(row, index, &mut ignored);
        match read {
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
    decoded.note_properties("field");
    decoded.origin.text = block.text;
    decoded
}

fn decode_events(block: Texts) -> Decoded {
    let (mut decoded, mut ignored) = (Decoded::new(&block.file), Ignored::default());
    for (index, line, span) in block.rows.iter().cloned() {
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
            let reading = block.read(row, index, &mut ignored);
            id = reading.id;
            let (mut record, _) = reading.read?;
            // Tracking keeps no properties.
            std::mem::take(&mut record.properties).names().iter().for_each(|name| ignored.add(&name.to_lowercase()));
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

/// The event that one JSON object asks for.
pub(crate) fn read_event(json: &str) -> Event {
    let texts = Texts { text: json.into(), rows: vec![(0, 1, 0..json.len())], ..Texts::default() };
    decode_events(texts).events.pop().expect("each row is an event")
}

/// Adds what `json` says to `fields`. It may be in Python's spelling.
pub(in crate::source) fn read_into(json: Vec<u8>, fields: &mut Fields, summary: &mut Summary) -> Result<(), String> {
    let mut text = Vec::with_capacity(json.len());
    write_literal(&json, &mut text);
    let mut ignored = Ignored::default();
    let parsed = parse_json(&text, &Rules::default(), fields, &mut ignored);
    ignored.note(summary);
    parsed.map_err(|cause| without_column(&cause))
}

/// A column in a graph's own text is none in the file.
pub(in crate::source) fn without_column(cause: &str) -> String {
    cause.rsplit_once(" (column ").map_or(cause, |(cause, _)| cause).to_owned()
}

/// Python's `json` writes a missing number as `NaN`, which is no JSON. Only a row that fails is looked at for that.
pub(super) fn parse(row: &[u8], rules: &Rules, fields: &mut Fields, ignored: &mut Ignored) -> Result<(), String> {
    parse_json(row, rules, fields, ignored).or_else(|cause| {
        let row = without_nan(row).ok_or(cause)?;
        let max_nodes = fields.max_nodes;
        *fields = rules.fields();
        fields.max_nodes = max_nodes;
        parse_json(&row, rules, fields, ignored)
    })
}

fn parse_json(row: &[u8], rules: &Rules, fields: &mut Fields, ignored: &mut Ignored) -> Result<(), String> {
    let text = str::from_utf8(row).map_err(|error| format!("byte {} is not UTF-8 text", error.valid_up_to() + 1))?;
    let (mut json, mut names) = (serde_json::Deserializer::from_str(text), Names::default());
    let parsed =
        visit::Line { rules, fields, names: &mut names, ignored }.deserialize(&mut json).and_then(|()| json.end());
    parsed.map_err(|error| match error.is_eof() {
        true => "the JSON is truncated: each line holds one whole graph".to_owned(),
        false => explain(&error, row),
    })?;
    names.resolve(fields)
}

/// Words an error in the line `row`, without the parser's own line number.
pub(super) fn explain(error: &serde_json::Error, row: &[u8]) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let rest = row.get(error.column().saturating_sub(1)..).unwrap_or_default();
    if error.is_eof() {
        "the file is truncated".to_owned()
    } else if error.is_data() {
        format!("{cause} (column {})", error.column())
    } else if rest.starts_with(b"Infinity") {
        format!("Infinity is no JSON number; a missing attribute is null (column {})", error.column())
    } else {
        format!("invalid JSON: {cause} (column {})", error.column())
    }
}
