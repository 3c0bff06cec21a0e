//! A TU data set in memory, in whatever order its files are.

use std::sync::Arc;

use super::files::{Files, MAX_GAP, read_owners};
use super::tables::Tables;
use crate::source::chunk::{Chunk, Cutter};
use crate::source::error::Error;
use crate::source::meter::Meter;

pub(super) struct Whole {
    tables: Arc<Tables>,
    next: usize,
    meter: Meter,
}

impl Whole {
    pub fn read(mut files: Files, meter: Meter) -> Result<Self, Error> {
        let (indicator, mut owners) = (files.indicator.take_rows(usize::MAX)?.0, Vec::new());
        read_owners(&indicator, &mut owners)?;
        let (row, last) = owners.iter().map(|&owner| owner as usize).enumerate().max_by_key(|one| one.1).unzip();
        let last = last.unwrap_or(0);
        if last > owners.len() + MAX_GAP {
            let cause = format!("graph {last} is out of range: the file has only {} nodes", owners.len());
            return Err(indicator.invalid_row(row.unwrap_or(0), cause));
        }
        let mut has_nodes = vec![false; last];
        owners.iter().for_each(|&owner| has_nodes[owner as usize - 1] = true);
        let graphs = last + files.trailing_graphs(last, has_nodes.contains(&false))?;
        let edges = files.edges.take_rest()?;
        let blocks = files.take(graphs, owners.len(), edges)?;
        files.expect_end()?;
        let tables = Tables::parse(blocks, 0..graphs, 0, &owners, true)?;
        let (tail, habits) = tables.ending();
        if let Some(cause) = habits.fault(&tail, owners.len(), files.counts_edges()) {
            return Err(files.edges.invalid(cause));
        }
        meter.expect(graphs as u64);
        Ok(Self { tables: Arc::new(tables), next: 0, meter })
    }
}

impl Cutter for Whole {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let (tables, first, mut size) = (self.tables.clone(), self.next, 0);
        while size < bytes && self.next < tables.len() {
            size += tables.bytes(self.next);
            self.next += 1;
        }
        let graphs = first..self.next;
        self.meter.advance(graphs.len() as u64);
        Ok((!graphs.is_empty()).then(|| Chunk::new(size, move || tables.decode(graphs))))
    }
}
