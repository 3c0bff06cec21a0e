//! An edge list with a time on each row, read as the history of one graph.

use std::sync::Arc;

use super::columns::{Role, rows};
use super::graph::{Table, name, real};
use super::split::Splitter;
use crate::source::chunk::Cutter;
use crate::source::event::{EventOrigin, parse_time};
use crate::source::lines::{Block, Lines};
use crate::source::{Action, Chunk, Decoded, Error, Event, Place, ReadOptions};

/// The bytes of a file that decide its columns. A pipe's first lines must do.
const SAMPLE: usize = 16 << 10;

pub(super) struct Layout {
    id: String,
    table: Table,
    time: usize,
}

impl Layout {
    /// `None` if no column of `lines` holds times. Nothing is taken from them.
    pub fn find(lines: &mut Lines, id: String, options: ReadOptions, is_pipe: bool) -> Result<Option<Self>, Error> {
        let mut block = Block { file: lines.file().into(), first_line: 1, text: Vec::new() };
        lines.peek(if is_pipe { 0 } else { SAMPLE })?;
        loop {
            block.text = lines.pending().to_vec();
            let table = Table::find(&block, options.clone())?;
            let first = rows(&block).find(|&(line, _)| line == table.columns.first_line);
            // Until the first edge has come, the columns are open.
            if first.is_some() || block.text.len() > 64 * SAMPLE || !lines.read_more()? {
                let named = first
                    .zip(table.column(Role::Graph))
                    .and_then(|((_, row), column)| name(Splitter::new(table.separator).split(row).get(column)?).ok());
                return Ok(table.columns.time.map(|time| Self { id: named.unwrap_or(id), table, time }));
            }
        }
    }

    fn row(&self, fields: &[&[u8]]) -> Result<(f64, Action), String> {
        let at = |column: usize, what: &str| {
            let field = fields.get(column).copied().filter(|field| !field.is_empty());
            field.ok_or_else(|| format!("the row has no {what}"))
        };
        let Table { separator, .. } = self.table;
        let field = |role, what| self.table.column(role).map(|column| at(column, what)).transpose();
        if let Some(other) = field(Role::Graph, "graph")?.map(name).transpose()?.filter(|id| *id != self.id) {
            return Err(format!("a timed edge list holds one graph, {:?}, but this row names {other:?}", self.id));
        }
        let end = |role, what| name(field(role, what)?.unwrap_or_default());
        let ends = [end(Role::Source, "source")?, end(Role::Target, "target")?];
        let weight = field(Role::Weight, "weight")?.map(|weight| real(weight, separator)).transpose()?;
        if let Some(weight) = weight.filter(|weight| !(weight.is_finite() && *weight > 0.0)) {
            return Err(format!("the weight {weight} is not finite and positive"));
        }
        let time = at(self.time, "time")?;
        let number = real(time, separator).ok().filter(|time| time.is_finite());
        Ok((number.map_or_else(|| parse_time(time), Ok)?, Action::Listed { ends, weight }))
    }

    fn decode(&self, block: Block) -> Decoded {
        let (mut decoded, mut splitter) = (Decoded::new(&block.file), Splitter::new(self.table.separator));
        let columns = &self.table.columns;
        for (line, row) in rows(&block).filter(|&(line, row)| !self.table.skips(line, row)) {
            let fields = splitter.split(row);
            if !fields.is_empty() {
                let (time, action) = match self.row(&fields) {
                    Ok((time, action)) => (Some(time), action),
                    Err(cause) => (None, Action::Invalid(cause)),
                };
                let origin = EventOrigin::line(Place::line(&block.file, line), line - columns.first_line, row);
                decoded.events.push(Event { id: self.id.clone(), time, action, origin });
            }
        }
        let is_unused =
            |&(column, role): &(usize, &Role)| column != self.time && matches!(role, Role::Label | Role::Attribute);
        for (column, _) in columns.roles.iter().enumerate().filter(is_unused) {
            decoded.summary.note(format!("ignored column {}", column + 1));
        }
        decoded
    }
}

pub(super) struct Timed {
    pub lines: Lines,
    pub layout: Arc<Layout>,
    pub is_pipe: bool,
}

impl Cutter for Timed {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let Some(block) = self.lines.take_arrived(bytes, self.is_pipe)? else { return Ok(None) };
        let layout = self.layout.clone();
        Ok(Some(Chunk::new(block.text.len(), move || Ok(layout.decode(block)))))
    }
}
