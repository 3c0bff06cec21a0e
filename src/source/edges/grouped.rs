//! An edge list of many graphs, with a column that says which graph each row belongs to.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::columns::rows;
use super::graph::Table;
use super::split::Splitter;
use crate::graph::Record;
use crate::source::lines::Block;
use crate::source::numbers::line_at;
use crate::source::{Chunk, Decoded, Error};

/// A graph, and each of its rows' line and place in the text.
type Group = (Record, Vec<(u64, usize)>);

/// The graphs in order of first appearance. Their rows need not be together.
pub(super) struct Grouped {
    file: Arc<(Block, Table)>,
    groups: VecDeque<Group>,
}

impl Grouped {
    pub fn new(block: Block, table: Table, column: usize) -> Result<Self, Error> {
        let (mut groups, mut places) = (VecDeque::<Group>::new(), FxHashMap::<Box<[u8]>, usize>::default());
        let mut splitter = Splitter::new(table.separator);
        for (line, row) in rows(&block).filter(|&(line, row)| !table.skips(line, row)) {
            let fields = splitter.split(row);
            let name = match fields.get(column) {
                _ if fields.is_empty() => continue,
                Some(name) if !name.is_empty() => *name,
                _ => return Err(block.invalid(line, "the row names no graph")),
            };
            if !places.contains_key(name) {
                let id = super::graph::name(name).map_err(|cause| block.invalid(line, cause))?;
                let place = *places.entry(id.as_bytes().into()).or_insert(groups.len());
                places.insert(name.into(), place);
                if place == groups.len() {
                    groups.push_back((Record { id, index: place as u64, ..Record::default() }, Vec::new()));
                }
            }
            groups[places[name]].1.push((line, row.as_ptr().addr() - block.text.as_ptr().addr()));
        }
        Ok(Self { file: Arc::new((block, table)), groups })
    }

    pub fn cut(&mut self, bytes: usize) -> Option<Chunk> {
        let (file, mut groups, mut size) = (self.file.clone(), Vec::new(), 0);
        while size < bytes
            && let Some(group) = self.groups.pop_front()
        {
            size += 12 * group.1.len();
            groups.push(group);
        }
        (size > 0).then(|| Chunk::new(size, move || decode(&file.0, &file.1, groups)))
    }
}

fn decode(whole: &Block, table: &Table, groups: Vec<Group>) -> Result<Decoded, Error> {
    let (mut decoded, first_line) = (Decoded::new(&whole.file), table.columns.first_line);
    decoded.summary = table.notes.clone();
    for (known, rows) in groups {
        let mut block = Block { file: whole.file.clone(), first_line, text: Vec::new() };
        for &(_, start) in &rows {
            block.text.extend_from_slice(line_at(&whole.text, start));
            block.text.push(b'\n');
        }
        let mut graph = table.read(&block, &known);
        match &mut graph {
            Err(Error::Invalid { place, .. }) => place.line = place.line.map(|at| rows[(at - first_line) as usize].0),
            _ => decoded.origin.lines.push(rows[0].0),
        }
        decoded.add(known, graph)?;
    }
    Ok(decoded)
}
