//! Edge lists: one edge a row.

mod classes;
mod columns;
mod graph;
mod grouped;
mod names;
mod split;
mod timed;

use std::path::Path;
use std::sync::Arc;

pub(super) use self::classes::read_classes;
use self::columns::Role;
use self::graph::Table;
pub(super) use self::graph::read_graph;
use self::grouped::Grouped;
use super::chunk::Cutter;
use super::files::{Meter, plain_name, stem};
use super::lines::Lines;
use super::{Chunk, Decoded, Error, ReadOptions, Source};
use crate::graph::Record;

pub(super) const EXTENSIONS: [&str; 7] = [".edges", ".edgelist", ".el", ".txt", ".csv", ".tsv", ".cites"];

pub(super) fn has_extension(path: &Path) -> bool {
    let name = plain_name(path);
    EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}

/// One edge list.
struct Single {
    lines: Option<Lines>,
    grouped: Option<Grouped>,
    id: String,
    options: ReadOptions,
}

/// A pipe has no `fingerprint`.
pub(super) fn open_file(
    mut lines: Lines,
    path: &Path,
    options: ReadOptions,
    meter: Meter,
    fingerprint: Option<u128>,
) -> Result<Source, Error> {
    let (id, is_pipe) = (stem(path), fingerprint.is_none());
    if options.events
        && let Some(layout) = timed::Layout::find(&mut lines, id.clone(), options.clone(), is_pipe)?
    {
        return Ok(Source::new(timed::Timed { lines, layout: Arc::new(layout), is_pipe }, meter, fingerprint));
    }
    Ok(Source::new(Single { lines: Some(lines), grouped: None, id, options }, meter, fingerprint))
}

impl Cutter for Single {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let Some(mut lines) = self.lines.take() else {
            return Ok(self.grouped.as_mut().and_then(|grouped| grouped.cut(bytes)));
        };
        let block = lines.take_rest()?;
        // A file with nothing in it is a failed export, not an empty graph.
        if block.text.trim_ascii().is_empty() {
            return Ok(None);
        }
        let table = Table::find(&block, self.options.clone())?;
        if let Some(column) = table.column(Role::Graph) {
            return Ok(self.grouped.insert(Grouped::new(block, table, column)?).cut(bytes));
        }
        let known = Record { id: self.id.clone(), ..Record::default() };
        Ok(Some(Chunk::new(block.text.len(), move || {
            let (mut decoded, graph) = (Decoded::new(&block.file), table.read(&block, &known));
            decoded.summary = table.notes;
            decoded.add(known, graph).map(|()| decoded)
        })))
    }
}
