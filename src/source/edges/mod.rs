//! Edge lists: one graph a file, one edge a row.

mod classes;
mod columns;
mod graph;
mod names;
mod split;
mod timed;

use std::path::Path;
use std::sync::Arc;

pub(super) use self::classes::read_classes;
pub(super) use self::graph::read_graph;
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
        && let Some(layout) = timed::Layout::find(&mut lines, id.clone(), options, is_pipe)?
    {
        return Ok(Source::new(timed::Timed { lines, layout: Arc::new(layout), is_pipe }, meter, fingerprint));
    }
    Ok(Source::new(Single { lines: Some(lines), id, options }, meter, fingerprint))
}

impl Cutter for Single {
    fn cut(&mut self, _: usize) -> Result<Option<Chunk>, Error> {
        let Some(mut lines) = self.lines.take() else { return Ok(None) };
        let (block, options) = (lines.take_rest()?, self.options);
        let known = Record { id: self.id.clone(), ..Record::default() };
        // A file with nothing in it is a failed export, not an empty graph.
        Ok((!block.text.trim_ascii().is_empty()).then(|| {
            Chunk::new(block.text.len(), move || {
                let mut decoded = Decoded::new(&block.file);
                let graph = read_graph(&block, &known, options, &mut decoded.summary);
                decoded.add(known, graph).map(|()| decoded)
            })
        }))
    }
}
