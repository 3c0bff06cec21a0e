//! JSON Lines, one graph a line.

mod document;
mod edges;
mod event;
mod literal;
mod molecule;
mod names;
mod property;
mod stripes;
mod texts;
mod values;
mod visit;

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::document::Document;
pub(super) use self::document::{is_document, read_graph};
pub(super) use self::literal::write_literal;
use self::stripes::Stripes;
use self::texts::claims;
pub(crate) use self::texts::read_event;
pub(super) use self::texts::{Texts, read_into, without_column};
use super::chunk::{Chunk, Cursor, Cutter, Source};
use super::context::Context;
use super::error::Error;
use super::files::{self, Member, Opened};
use super::lines::{Block, Lines, count_rows};
use super::meter::Meter;
use super::peers::Peers;
use crate::table::Rules;

/// In the cursor: where the next line is, and its index.
const BOOKMARK: &str = "lines";

/// In the cursor: which of several files that line is in.
const PART: &str = "part";

/// The text that tells a document from lines.
const START_BYTES: usize = 1 << 10;

struct JsonLines {
    lines: Lines,
    rules: Arc<Rules>,
    /// All the files. A pipe has none.
    files: Vec<Member>,
    /// The place among them of the one that is open.
    part: usize,
    meter: Meter,
    context: Context,
    next: u64,
    /// Takes over once a cluster divides the reading.
    stripes: Option<Stripes>,
}

/// Opens `first`, and the files of lines that follow it.
pub(super) fn open(first: Opened, rest: VecDeque<Member>, context: &Context) -> Result<Source, Error> {
    let fingerprint = files::fingerprint_of_parts(&first, &rest);
    let rules = context.rules(&first.name, first.member.as_ref())?;
    let meter = first.meter.clone();
    meter.expect(rest.iter().map(|file| file.size).sum());
    let files: Vec<_> = first.member.iter().cloned().chain(rest).collect();
    let mut lines = Lines::new(first);
    if files.len() == 1 && is_document(lines.peek(START_BYTES)?) {
        return Ok(Source::new(Document::read(lines, rules)?, meter, fingerprint));
    }
    let context = context.clone();
    let lines = JsonLines { lines, rules, files, part: 0, meter: meter.clone(), context, next: 0, stripes: None };
    Ok(Source::new(lines, meter, fingerprint))
}

/// Whether a `.json` file holds other than one graph.
pub(super) fn holds_many(file: &Member) -> Result<bool, Error> {
    Ok(!document::is_one_graph(&Lines::open(file, &Meter::default())?.take_rest()?))
}

/// The lines of one chunk.
#[derive(Serialize, Deserialize)]
struct Piece {
    /// Empty in a process that has only been told of it.
    #[serde(skip)]
    block: Block,
    size: usize,
    rows: u64,
    /// The bookmark after it.
    end: (u64, u64),
}

impl Piece {
    /// From a pipe, it waits for one row and takes what else has arrived.
    fn cut(lines: &mut Lines, mut bytes: usize, is_pipe: bool) -> Result<Option<Self>, Error> {
        if !lines.has_rows()? {
            return Ok(None);
        }
        let text = if is_pipe { lines.peek_pending(bytes) } else { lines.peek(bytes)? };
        let mut nodes = 0;
        // Isolated nodes take memory but no text, so a chunk also ends once it has as many nodes as it may have bytes.
        if let Some((at, _)) = claims(text).find(|(_, more)| {
            nodes += more;
            nodes > bytes
        }) {
            bytes = at;
        }
        Ok(lines.take_arrived(bytes, is_pipe)?.map(|block| Self {
            size: block.text.len().max(nodes),
            rows: count_rows(&block.text) as u64,
            end: lines.bookmark(),
            block,
        }))
    }
}

impl JsonLines {
    fn enter(&mut self, part: usize) -> Result<(), Error> {
        if part != self.part {
            self.rules = self.context.rules(&self.files[part].name(), Some(&self.files[part]))?;
            self.part = part;
        }
        Ok(())
    }

    fn chunk(&mut self, piece: Piece) -> Chunk {
        let first = self.next;
        let events = self.context.options.events;
        let rules = self.rules.clone();
        self.next += piece.rows;
        let decode = move || Ok(Texts::of_block(piece.block, first).with_rules(rules).decode(events));
        let chunk = Chunk::new(piece.size, decode).marking(BOOKMARK, serde_json::json!([piece.end, self.next]));
        if self.files.len() > 1 { chunk.marking(PART, self.part.into()) } else { chunk }
    }
}

impl Cutter for JsonLines {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        if let Some(stripes) = &mut self.stripes {
            let Some(found) = stripes.next_piece()? else { return Ok(None) };
            self.enter(found.part)?;
            let mut chunk = self.chunk(found.piece);
            chunk.owner = Some(found.owner);
            return Ok(Some(chunk));
        }
        while !self.lines.has_rows()? && self.part + 1 < self.files.len() {
            self.enter(self.part + 1)?;
            self.lines = Lines::open(&self.files[self.part], &Meter::default())?;
            self.meter.advance(self.files[self.part].size);
        }
        Ok(Piece::cut(&mut self.lines, bytes, self.files.is_empty())?.map(|piece| self.chunk(piece)))
    }

    fn seek(&mut self, cursor: &Cursor, meter: &Meter) -> Result<bool, Error> {
        let noted = cursor.get(BOOKMARK).and_then(|noted| Deserialize::deserialize(noted).ok());
        // Version 1 did not note the part.
        let part = cursor.get(PART).and_then(|part| part.as_u64()).or((self.files.len() == 1).then_some(0));
        let part = part.map(|part| part as usize).filter(|&part| part < self.files.len());
        let Some((part, (bookmark, next))) = part.zip(noted) else { return Ok(false) };
        self.enter(part)?;
        meter.advance(self.files[..part].iter().map(|file| file.size).sum());
        self.lines = Lines::open_at(&self.files[part], bookmark, meter)?;
        self.next = next;
        Ok(true)
    }

    fn divide(&mut self, peers: &Arc<dyn Peers>) -> Result<bool, Error> {
        // Where an epoch of events ends may depend on where chunks do.
        if !self.context.options.events {
            self.stripes = Stripes::plan(&self.files, self.part, self.lines.bookmark(), peers, &self.meter)?;
        }
        Ok(self.stripes.is_some())
    }
}
