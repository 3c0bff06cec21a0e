//! An edge list with a time on each row, read as the history of one graph.

use std::sync::Arc;

use super::columns::{Columns, Role, is_comment, rows};
use super::graph::text;
use super::split::Splitter;
use crate::source::chunk::Cutter;
use crate::source::event::{EventOrigin, parse_time};
use crate::source::lines::{Block, Lines};
use crate::source::{Action, Chunk, Decoded, Error, Event, Place, ReadOptions, numbers};
use crate::table::Summary;

/// The bytes of a file that decide its columns. A pipe's first lines must do.
const SAMPLE: usize = 16 << 10;

pub(super) struct Layout {
    id: String,
    separator: u8,
    columns: Columns,
    time: usize,
}

impl Layout {
    /// `None` if no column of `lines` holds times. Nothing is taken from them.
    pub fn find(lines: &mut Lines, id: String, options: ReadOptions, is_pipe: bool) -> Result<Option<Self>, Error> {
        let mut block = Block { file: lines.file().into(), first_line: 1, text: Vec::new() };
        lines.peek(if is_pipe { 0 } else { SAMPLE })?;
        loop {
            block.text = lines.pending().to_vec();
            let is_row = |row: &&[u8]| !is_comment(row);
            let mut splitter = Splitter::fitting(block.rows().map(|(_, row)| row).filter(is_row));
            let columns = Columns::find(&block, &mut splitter, options, &mut Summary::default())?;
            // Until the first edge has come, the columns are open.
            if columns.first_line != u64::MAX || block.text.len() > 64 * SAMPLE || !lines.read_more()? {
                return Ok(columns.time.map(|time| Self { id, separator: splitter.separator, columns, time }));
            }
        }
    }

    fn row(&self, fields: &[&[u8]]) -> Result<(f64, Action), String> {
        let at = |column: usize, what: &str| {
            fields
                .get(column)
                .copied()
                .filter(|field| !field.is_empty())
                .ok_or_else(|| format!("the row has no {what}"))
        };
        let find = |role| self.columns.roles.iter().position(|&other| other == role);
        let end = |role, what| Ok::<_, String>(text(at(find(role).unwrap_or(0), what)?)?.to_owned());
        let weight = find(Role::Weight).map(|column| numbers::real(at(column, "weight")?)).transpose()?;
        let action = Action::Listed { ends: [end(Role::Source, "source")?, end(Role::Target, "target")?], weight };
        if let Some(weight) = weight.filter(|weight| !(weight.is_finite() && *weight > 0.0)) {
            return Err(format!("the weight {weight} is not finite and positive"));
        }
        Ok((parse_time(at(self.time, "time")?)?, action))
    }

    fn decode(&self, block: Block) -> Decoded {
        let (mut decoded, mut splitter) = (Decoded::new(&block.file), Splitter::new(self.separator));
        for (line, row) in
            rows(&block).filter(|&(line, row)| line >= self.columns.first_line && !is_comment(row.trim_ascii()))
        {
            let fields = splitter.split(row);
            if !fields.is_empty() {
                let (time, action) = match self.row(&fields) {
                    Ok((time, action)) => (Some(time), action),
                    Err(cause) => (None, Action::Invalid(cause)),
                };
                let origin = EventOrigin::line(Place::line(&block.file, line), line - self.columns.first_line, row);
                let named = self.columns.roles.iter().zip(&fields).find(|(role, _)| **role == Role::Graph);
                let id = named.map_or_else(|| self.id.clone(), |(_, id)| String::from_utf8_lossy(id).into_owned());
                decoded.events.push(Event { id, time, action, origin });
            }
        }
        let is_unused =
            |&(column, role): &(usize, &Role)| column != self.time && matches!(role, Role::Label | Role::Attribute);
        for (column, _) in self.columns.roles.iter().enumerate().filter(is_unused) {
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
