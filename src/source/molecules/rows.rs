//! A table in any format with a column of SMILES.

use std::sync::Arc;

use super::layout::{Layout, MoleculeRow};
use crate::source::chunk::{Chunk, Cutter};
use crate::source::context::Context;
use crate::source::decoded::Decoded;
use crate::source::error::Error;
use crate::source::options::{ReadOptions, Role};
use crate::source::tables::{Cells, Head, Table, words};

/// The column of SMILES, if each row is a molecule.
pub(in crate::source) fn find_column(head: &Head, options: &ReadOptions) -> Result<Option<usize>, String> {
    let named = |role| options.column.iter().filter(move |option| option.role == role);
    if let Some(option) = named(Role::Smiles).next() {
        return head.find(&option.name).map(Some).ok_or_else(|| head.lacks(option));
    }
    let Some(column) = words::smiles_column(head.names.iter().map(String::as_str)) else { return Ok(None) };
    let words = head.words();
    let is_taken = options.column.iter().any(|option| head.find(&option.name) == Some(column));
    let has_ends = named(Role::Source).chain(named(Role::Target)).next().is_some();
    if is_taken || has_ends || words::has_any(&words, words::EDGE_LISTS) {
        return Ok(None);
    }
    if words::name_ends(&words) {
        return Err(format!(
            "each row may be a molecule or an edge. The columns are {}: pass --column smiles={}, or --column \
             source=NAME --column target=NAME",
            head.listed(),
            head.name(column)
        ));
    }
    Ok(Some(column))
}

pub(in crate::source) struct MoleculeRows {
    table: Table,
    layout: Arc<Layout>,
    next: u64,
}

impl MoleculeRows {
    pub fn new(mut table: Table, smiles: usize, context: &Context) -> Result<Self, Error> {
        let layout = Layout::new(&table.head, smiles, None, context)?;
        table.keep_null_rows();
        Ok(Self { table, layout: Arc::new(layout), next: 0 })
    }
}

impl Cutter for MoleculeRows {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let Some(cells) = self.table.next(self.layout.kept.chunk_bytes(bytes))? else { return Ok(None) };
        let layout = self.layout.clone();
        let first = self.next;
        self.next += cells.len() as u64;
        Ok(Some(Chunk::new(cells.bytes, move || Ok(decode(&layout, &cells, first)))))
    }
}

fn decode(layout: &Layout, cells: &Cells, first: u64) -> Decoded {
    let mut decoded = layout.described(&cells.origin.file);
    let mut own = Vec::new();
    for (index, row) in (first..).zip(cells.rows()) {
        own.clear();
        own.extend(row.cells());
        let place = || cells.origin.place(row.line);
        let molecule = MoleculeRow { cells: &own, decimal_comma: cells.decimal_comma, index, place: &place };
        if layout.read(molecule, &mut decoded) {
            let origin = &mut decoded.origin;
            if cells.origin.is_text { &mut origin.lines } else { &mut origin.rows }.push(row.line);
        }
    }
    decoded
}
