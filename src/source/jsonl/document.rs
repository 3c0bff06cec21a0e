//! A JSON file that is not one graph a line: a list of graphs, or indented objects.

use std::collections::VecDeque;
use std::ops::Range;

use memchr::memchr_iter;
use serde_json::value::RawValue;

use super::visit::Ignored;
use crate::graph::Record;
use crate::source::chunk::Cutter;
use crate::source::lines::{Block, Lines, lines};
use crate::source::{Chunk, Error};
use crate::table::{Fields, Summary};

/// Whether `text` starts as such a file does. A first line that is merely bad does not.
pub(in crate::source) fn is_document(text: &[u8]) -> bool {
    let mut rows = lines(text).map(<[u8]>::trim_ascii).filter(|row| !row.is_empty());
    match rows.next().unwrap_or_default() {
        [b'[', ..] => text.trim_ascii()[1..].trim_ascii().starts_with(b"{"),
        [b'{', ..] => rows.next().is_some_and(|row| row.starts_with(b"\"")),
        _ => false,
    }
}

/// The line that each graph starts on, and its place in the text.
fn find_graphs(block: &Block) -> Result<VecDeque<(u64, Range<usize>)>, Error> {
    let invalid = |error: serde_json::Error| {
        let row = lines(&block.text).nth(error.line().saturating_sub(1)).unwrap_or_default();
        block.invalid(error.line() as u64, super::explain(&error, row))
    };
    let (mut graphs, mut line, mut counted) = (VecDeque::new(), block.first_line, 0);
    for value in serde_json::Deserializer::from_slice(&block.text).into_iter::<&RawValue>() {
        let value = value.map_err(invalid)?;
        let is_list = value.get().starts_with('[');
        for graph in if is_list { serde_json::from_str(value.get()).map_err(invalid)? } else { vec![value] } {
            let start = graph.get().as_ptr().addr() - block.text.as_ptr().addr();
            line += memchr_iter(b'\n', &block.text[std::mem::replace(&mut counted, start)..start]).count() as u64;
            graphs.push_back((line, start..start + graph.get().len()));
        }
    }
    Ok(graphs)
}

/// Such a file, held in memory.
pub(in crate::source) struct Document {
    block: Block,
    graphs: VecDeque<(u64, Range<usize>)>,
    next: u64,
}

impl Document {
    pub fn read(mut lines: Lines) -> Result<Self, Error> {
        let block = lines.take_rest()?;
        Ok(Self { graphs: find_graphs(&block)?, block, next: 0 })
    }
}

impl Cutter for Document {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let (mut text, mut starts, first, mut nodes) = (Vec::new(), Vec::new(), self.next, 0);
        while text.len() + nodes < bytes
            && let Some((line, span)) = self.graphs.pop_front()
        {
            let graph = &self.block.text[span];
            nodes += super::claims(graph).map(|(_, nodes)| nodes).sum::<usize>();
            text.extend(graph.iter().map(|&byte| if byte == b'\n' { b' ' } else { byte }).chain([b'\n']));
            starts.push(line);
        }
        self.next += starts.len() as u64;
        let block = Block { file: self.block.file.clone(), first_line: 0, text };
        Ok((!starts.is_empty()).then(|| {
            Chunk::new(block.text.len() + nodes, move || {
                let mut decoded = super::Texts::of_block(block, first).decode(false);
                decoded.origin.lines.iter_mut().for_each(|line| *line = starts[*line as usize]);
                for rejection in &mut decoded.rejected {
                    rejection.place.line = rejection.place.line.map(|line| starts[line as usize]);
                    // Many graphs may share a line.
                    rejection.id.get_or_insert_with(|| (rejection.index + 1).to_string());
                    rejection.cause = without_column(&rejection.cause);
                }
                Ok(decoded)
            })
        }))
    }
}

/// A column in a graph's own text is none in the file.
fn without_column(cause: &str) -> String {
    cause.rsplit_once(" (column ").map_or(cause, |(cause, _)| cause).to_owned()
}

/// A folder's file of one graph, and the number of edges listed. What the file does not say comes from `known`.
pub(in crate::source) fn read_graph(
    block: &Block,
    known: &Record,
    summary: &mut Summary,
) -> Result<(Record, usize), Error> {
    let (mut fields, mut ignored) = (Fields::default(), Ignored::default());
    let parsed = super::parse(&block.text, &mut fields, &mut ignored);
    ignored.note(summary);
    fields.id.get_or_insert_with(|| known.id.clone());
    match parsed.and_then(|()| fields.into_record(known.index)) {
        Ok((record, listed)) => Ok((Record { class: record.class.clone().or(known.class.clone()), ..record }, listed)),
        Err(_) if find_graphs(block)?.len() != 1 => {
            Err(block.invalid(1, "a folder's .json file holds one graph: name files of one graph a line .jsonl"))
        }
        Err(cause) => Err(block.invalid(1, without_column(&cause))),
    }
}
