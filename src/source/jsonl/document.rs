//! A JSON file that is not one graph a line: a list of graphs, indented objects, or an object keyed by the graphs' ids.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use memchr::memchr_iter;
use serde::de::{Deserializer, Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::literal::without_nan;
use super::texts::{Texts, claims, explain, parse, without_column};
use super::values::Ignored;
use crate::graph::Record;
use crate::source::chunk::{Chunk, Cutter};
use crate::source::context::Context;
use crate::source::decoded::Decoded;
use crate::source::error::Error;
use crate::source::lines::{Block, Lines, lines};
use crate::table::{Fields, Rules};

/// Whether `text` starts as such a file does. A first line that is merely bad does not.
pub(in crate::source) fn is_document(text: &[u8]) -> bool {
    let mut rows = lines(text).map(<[u8]>::trim_ascii).filter(|row| !row.is_empty());
    match rows.next().unwrap_or_default() {
        [b'[', ..] => text.trim_ascii()[1..].trim_ascii().starts_with(b"{"),
        first @ [b'{', ..] => match rows.next() {
            Some(second) => second.starts_with(b"\""),
            None => is_keyed(first) || without_nan(first).is_some_and(|json| is_keyed(&json)),
        },
        _ => false,
    }
}

fn is_keyed(json: &[u8]) -> bool {
    str::from_utf8(json).ok().and_then(keyed).is_some()
}

/// The entries of an object, if all are graphs: each a list of edges or an object, under a key that is no graph's field.
fn keyed(json: &str) -> Option<Vec<(String, &RawValue)>> {
    struct Entries;

    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, &'de RawValue)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("graphs by their ids")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut entries = Vec::new();
            while let Some(key) = map.next_key::<String>()? {
                let is_field = ["edges", "edge_index", "links", "nodes", "graph"]
                    .iter()
                    .any(|field| key.eq_ignore_ascii_case(field));
                let value = (!is_field).then(|| map.next_value::<&RawValue>()).transpose()?;
                let graph = value.filter(|value| value.get().starts_with(['[', '{']));
                entries.push((key, graph.ok_or_else(|| A::Error::custom("it is one graph"))?));
            }
            Ok(entries)
        }
    }

    let entries = serde_json::Deserializer::from_str(json).deserialize_map(Entries).ok()?;
    entries.iter().any(|(key, _)| !Fields::is_field(key)).then_some(entries)
}

/// A graph in the text.
struct Entry {
    line: u64,
    span: Range<usize>,
    key: Option<String>,
}

fn find_graphs(block: &Block) -> Result<VecDeque<Entry>, Error> {
    let invalid = |error: serde_json::Error| {
        let row = lines(&block.text).nth(error.line().saturating_sub(1)).unwrap_or_default();
        block.invalid(error.line() as u64, explain(&error, row))
    };
    let mut graphs = VecDeque::new();
    let mut line = block.first_line;
    let mut counted = 0;
    for value in serde_json::Deserializer::from_slice(&block.text).into_iter::<&RawValue>() {
        let value = value.map_err(invalid)?;
        let entries = if value.get().starts_with('[') {
            serde_json::from_str::<Vec<_>>(value.get())
                .map_err(invalid)?
                .into_iter()
                .map(|graph| (None, graph))
                .collect()
        } else if let Some(entries) = keyed(value.get()) {
            entries.into_iter().map(|(key, graph)| (Some(key), graph)).collect()
        } else {
            vec![(None, value)]
        };
        for (key, graph) in entries {
            let start = graph.get().as_ptr().addr() - block.text.as_ptr().addr();
            line += memchr_iter(b'\n', &block.text[std::mem::replace(&mut counted, start)..start]).count() as u64;
            graphs.push_back(Entry { line, span: start..start + graph.get().len(), key });
        }
    }
    Ok(graphs)
}

/// Whether `block` is a graph with a file to itself, or too damaged to tell.
pub(super) fn is_one_graph(block: &Block) -> bool {
    let is_one = |graphs: VecDeque<Entry>| {
        graphs.len() == 1 && graphs[0].key.is_none() && !block.text.trim_ascii().starts_with(b"[")
    };
    let nan_free = || Some(Block { text: without_nan(&block.text)?, ..block.clone() });
    find_graphs(block).ok().or_else(|| find_graphs(&nan_free()?).ok()).is_none_or(is_one)
}

/// Such a file, held in memory.
pub(super) struct Document {
    block: Block,
    graphs: VecDeque<Entry>,
    rules: Arc<Rules>,
    next: u64,
}

impl Document {
    pub fn read(mut lines: Lines, rules: Arc<Rules>) -> Result<Self, Error> {
        let mut block = lines.take_rest()?;
        let graphs = find_graphs(&block).or_else(|error| {
            block.text = without_nan(&block.text).ok_or(error)?;
            find_graphs(&block)
        })?;
        Ok(Self { block, graphs, rules, next: 0 })
    }
}

/// Adds a graph to `text` as one line. Its key becomes its id, unless it has one of its own.
fn write_line(graph: &[u8], key: Option<&str>, text: &mut Vec<u8>) {
    let id = key.map(|key| format!("{{\"id\":{}", serde_json::Value::from(key)));
    let (start, graph, end) = match (id, graph) {
        (None, _) => (String::new(), graph, "\n"),
        (Some(id), [b'{', fields @ ..]) if fields.trim_ascii_start().starts_with(b"}") => (id, fields, "\n"),
        (Some(id), [b'{', fields @ ..]) => (id + ",", fields, "\n"),
        (Some(id), edges) => (id + ",\"edges\":", edges, "}\n"),
    };
    text.extend(start.bytes());
    text.extend(graph.iter().map(|&byte| if byte == b'\n' { b' ' } else { byte }));
    text.extend(end.bytes());
}

impl Cutter for Document {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let mut text = Vec::new();
        let mut starts = Vec::new();
        let mut nodes = 0;
        while text.len() + nodes < bytes
            && let Some(Entry { line, span, key }) = self.graphs.pop_front()
        {
            let graph = &self.block.text[span];
            nodes += claims(graph).map(|(_, nodes)| nodes).sum::<usize>();
            write_line(graph, key.as_deref(), &mut text);
            starts.push(line);
        }
        let first = self.next;
        self.next += starts.len() as u64;
        let block = Block { file: self.block.file.clone(), first_line: 0, text };
        let rules = self.rules.clone();
        Ok((!starts.is_empty()).then(|| {
            Chunk::new(block.text.len() + nodes, move || {
                let mut decoded = Texts::of_block(block, first).with_rules(rules).decode(false);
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

/// Adds a folder's file of one graph. What the file does not say comes from `known`.
pub(in crate::source) fn read_graph(
    block: &Block,
    known: Record,
    context: &Context,
    decoded: &mut Decoded,
) -> Result<(), Error> {
    let rules = context.rules(&block.file, None)?;
    let mut fields = rules.fields();
    let mut ignored = Ignored::default();
    let parsed = parse(&block.text, &rules, &mut fields, &mut ignored);
    ignored.note(&mut decoded.summary);
    fields.id.get_or_insert_with(|| known.id.clone());
    match parsed.and_then(|()| fields.into_record(known.index)) {
        Ok((record, listed)) => {
            decoded.push(Record { class: record.class.clone().or(known.class), ..record }, listed);
            Ok(())
        }
        Err(_) if !is_one_graph(block) => {
            Err(block.invalid(1, "a folder's .json file holds one graph: name files of one graph a line .jsonl"))
        }
        Err(cause) => Err(find_graphs(block).err().unwrap_or_else(|| block.invalid(1, without_column(&cause)))),
    }
}
