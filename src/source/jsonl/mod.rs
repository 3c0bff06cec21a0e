//! JSON Lines, one graph a line.

mod document;
mod edges;
mod event;
mod literal;
mod molecule;
mod names;
mod property;
mod texts;
mod values;
mod visit;

use std::collections::VecDeque;
use std::sync::Arc;

use self::document::Document;
pub(super) use self::document::{is_document, read_graph};
pub(super) use self::literal::write_literal;
use self::texts::claims;
pub(crate) use self::texts::read_event;
pub(super) use self::texts::{Texts, read_into, without_column};
use super::chunk::{Chunk, Cursor, Cutter, Source};
use super::context::Context;
use super::error::Error;
use super::files::{self, Member, Opened};
use super::lines::{Lines, count_rows};
use super::meter::Meter;
use crate::table::Rules;

/// In the cursor: where the next line is, and its index.
const BOOKMARK: &str = "lines";

/// The text that tells a document from lines.
const START_BYTES: usize = 1 << 10;

struct JsonLines {
    lines: Lines,
    rules: Arc<Rules>,
    /// Whether more lines may be long in coming.
    is_pipe: bool,
    /// The one file that the lines come from, in which a restart may seek.
    file: Option<Member>,
    /// The files that follow it.
    rest: VecDeque<Member>,
    meter: Meter,
    context: Context,
    next: u64,
}

/// Opens `first`, and the files of lines that follow it.
pub(super) fn open(first: Opened, rest: VecDeque<Member>, context: &Context) -> Result<Source, Error> {
    let file = first.member.clone();
    let fingerprint = files::fingerprint_of_parts(&first, &rest);
    let rules = context.rules(&first.name, file.as_ref())?;
    let meter = first.meter.clone();
    meter.expect(rest.iter().map(|file| file.size).sum());
    let mut lines = Lines::new(first);
    let is_pipe = file.is_none();
    if !is_pipe && rest.is_empty() && is_document(lines.peek(START_BYTES)?) {
        return Ok(Source::new(Document::read(lines, rules)?, meter, fingerprint));
    }
    let file = file.filter(|_| rest.is_empty());
    let lines =
        JsonLines { lines, rules, is_pipe, file, rest, meter: meter.clone(), context: context.clone(), next: 0 };
    Ok(Source::new(lines, meter, fingerprint))
}

/// Whether a `.json` file holds other than one graph.
pub(super) fn holds_many(file: &Member) -> Result<bool, Error> {
    Ok(!document::is_one_graph(&Lines::open(file, &Meter::default())?.take_rest()?))
}

impl Cutter for JsonLines {
    fn cut(&mut self, mut bytes: usize) -> Result<Option<Chunk>, Error> {
        while !self.lines.has_rows()?
            && let Some(file) = self.rest.pop_front()
        {
            self.rules = self.context.rules(&file.name(), Some(&file))?;
            self.lines = Lines::open(&file, &Meter::default())?;
            self.meter.advance(file.size);
        }
        let text = if self.is_pipe { self.lines.peek_pending(bytes) } else { self.lines.peek(bytes)? };
        let mut nodes = 0;
        // Isolated nodes take memory but no text, so a chunk also ends once it has as many nodes as it may have bytes.
        if let Some((at, _)) = claims(text).find(|(_, more)| {
            nodes += more;
            nodes > bytes
        }) {
            bytes = at;
        }
        let Some(block) = self.lines.take_arrived(bytes, self.is_pipe)? else { return Ok(None) };
        let first = self.next;
        let events = self.context.options.events;
        let rules = self.rules.clone();
        self.next += count_rows(&block.text) as u64;
        let size = block.text.len().max(nodes);
        let chunk = Chunk::new(size, move || Ok(Texts::of_block(block, first).with_rules(rules).decode(events)));
        Ok(Some(chunk.marking(BOOKMARK, serde_json::json!([self.lines.bookmark(), self.next]))))
    }

    fn seek(&mut self, cursor: &Cursor, meter: &Meter) -> Result<bool, Error> {
        let noted = cursor.get(BOOKMARK).and_then(|noted| serde::Deserialize::deserialize(noted).ok());
        let Some((file, (bookmark, next))) = self.file.as_ref().zip(noted) else { return Ok(false) };
        let has_moved = self.lines.seek(file, bookmark, meter)?;
        self.next = if has_moved { next } else { 0 };
        Ok(has_moved)
    }
}
