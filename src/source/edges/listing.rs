//! All rows of an edge table, parsed. The text is not kept, and names are numbered across the table.

use std::collections::BTreeMap;

use super::columns::{Columns, weight_in};
use super::names::{self, NONE, Names};
use crate::graph::{EdgeList, Labels, MAX_EDGES, Rows};
use crate::source::error::{Error, Place};
use crate::source::meter::Allowance;
use crate::source::tables::{Cells, Origin, Row, Table};
use crate::source::{numbers, values};

/// From its first row on, the rows of a run stand on consecutive lines.
struct Run {
    first: usize,
    origin: Origin,
    line: u64,
}

/// Where each row stood.
#[derive(Default)]
pub(super) struct Places(Vec<Run>);

impl Places {
    fn add(&mut self, first: usize, cells: &Cells) {
        let last = self.0.last().filter(|run| run.origin == cells.origin);
        let mut expected = last.map(|run| run.line + (first - run.first) as u64);
        for (row, Row { line, .. }) in (first..).zip(cells.rows()) {
            if expected != Some(line) {
                self.0.push(Run { first: row, origin: cells.origin.clone(), line });
            }
            expected = Some(line + 1);
        }
    }

    pub fn of(&self, row: usize) -> Option<Place> {
        let run = &self.0[self.0.partition_point(|run| run.first <= row).checked_sub(1)?];
        Some(run.origin.place(run.line + (row - run.first) as u64))
    }
}

/// The first thing wrong with a graph.
pub(super) struct Fault {
    pub row: usize,
    pub cause: String,
}

pub(super) struct Listing {
    pub names: Names,
    /// The graphs' ids, if the table has a column of them.
    pub ids: Names,
    /// A graph with a fault has anything in these.
    pub edges: EdgeList,
    /// Each row's graph, if the table has a column of them.
    pub graphs: Vec<u32>,
    pub classes: BTreeMap<u32, String>,
    pub faults: BTreeMap<u32, Fault>,
    pub places: Places,
    /// Whether any edge has a weight of its own.
    has_weights: bool,
    label_bytes: usize,
}

impl Listing {
    pub fn new(table: &Table, columns: &Columns) -> Self {
        let edges = EdgeList {
            pairs: Vec::with_capacity(table.size.unwrap_or(0).min(1 << 26) as usize / 12),
            weights: columns.weight.map(|_| Vec::new()),
            labels: (!columns.labels.is_empty()).then(|| Labels::Text(Vec::new())),
            attributes: (!columns.attributes.is_empty()).then(Rows::default),
        };
        Self {
            names: Names::new(table.size),
            ids: Names::new(table.size),
            edges,
            graphs: Vec::new(),
            classes: BTreeMap::new(),
            faults: BTreeMap::new(),
            places: Places::default(),
            has_weights: !columns.has_dictionary,
            label_bytes: 0,
        }
    }

    pub fn read(&mut self, table: &mut Table, columns: &Columns) -> Result<(), Error> {
        let allowance = table.allowance.clone();
        table.for_each_batch(|cells| self.take(&cells, columns, &allowance))?;
        self.edges.weights.take_if(|_| !self.has_weights);
        self.check_last_row();
        Ok(())
    }

    fn take(&mut self, cells: &Cells, columns: &Columns, allowance: &Allowance) -> Result<(), Error> {
        let first = self.edges.pairs.len();
        self.places.add(first, cells);
        if let Some(column) = columns.graph {
            self.add_graphs(cells, column)?;
        }
        let mut faults = Vec::new();
        self.add(cells, columns, |row, cause| faults.push(Fault { row: first + row, cause }));
        faults.sort_by_key(|fault| fault.row);
        for fault in faults {
            self.faults.entry(self.graph_of(fault.row)).or_insert(fault);
        }
        let last = cells.rows().next_back();
        last.map_or(Ok(()), |last| self.check_size(allowance).map_err(|cause| cells.invalid(last, cause)))
    }

    /// Spreadsheets end with a row of sums, which would pass for a graph of one edge.
    fn check_last_row(&mut self) {
        let Some((&last, others)) = self.graphs.split_last() else { return };
        let id = &self.ids.names[last as usize];
        let is_total =
            ["total", "totals", "grand total", "sum"].contains(&id.trim_end_matches(':').to_lowercase().as_str());
        if is_total && !others.is_empty() && !others.contains(&last) {
            let cause =
                format!("the last row, {id:?}, may be a graph or the sums of the others: remove it or rename it");
            self.faults.insert(last, Fault { row: others.len(), cause });
        }
    }

    fn graph_of(&self, row: usize) -> u32 {
        self.graphs.get(row).copied().unwrap_or(0)
    }

    fn check_size(&self, allowance: &Allowance) -> Result<(), String> {
        let EdgeList { pairs, weights, attributes, .. } = &self.edges;
        if pairs.len() > MAX_EDGES {
            return Err(format!("the table has more than the limit of {MAX_EDGES} rows"));
        }
        let held = [
            size_of_val(&pairs[..]),
            size_of_val(&self.graphs[..]),
            size_of_val(&self.places.0[..]),
            weights.as_deref().map_or(0, size_of_val),
            attributes.as_ref().map_or(0, |rows| size_of_val(rows.values())),
            self.label_bytes,
            self.names.bytes,
            self.ids.bytes,
        ];
        allowance.check(held.iter().sum())
    }

    fn add_graphs(&mut self, cells: &Cells, column: usize) -> Result<(), Error> {
        // A graph's rows mostly stand together.
        let mut last = (&[][..], NONE);
        for row in cells.rows() {
            let cell = row.cell(column);
            if cell != last.0 || last.1 == NONE {
                last = (cell, names::graph(&mut self.ids, cell).map_err(|cause| cells.invalid(row, cause))?);
            }
            self.graphs.push(last.1);
        }
        Ok(())
    }

    /// Adds a value for each row to each column, and tells `fail` of the rows that are wrong.
    fn add(&mut self, cells: &Cells, columns: &Columns, mut fail: impl FnMut(usize, String)) {
        let first = self.edges.pairs.len();
        let rows = || cells.rows().enumerate();
        for (at, row) in rows() {
            columns.check_width(row).unwrap_or_else(|cause| fail(at, cause));
        }
        if let Some((column, weights)) = columns.weight.zip(self.edges.weights.as_mut()) {
            for (at, row) in rows() {
                let weight = weight(cells, row.cell(column), columns.has_dictionary);
                let weight = weight.map_err(|cause| fail(at, cause)).unwrap_or_default();
                self.has_weights |= weight.is_some();
                weights.push(weight.unwrap_or(1.0));
            }
        }
        if let Some(attributes) = &mut self.edges.attributes {
            for (at, row) in rows() {
                let values = columns.attributes.iter().map(|&column| cells.attribute(row.cell(column)));
                attributes.push(values.map(|value| value.map_err(|cause| fail(at, cause)).unwrap_or_default()));
            }
        }
        if let Some(Labels::Text(labels)) = &mut self.edges.labels {
            for (at, row) in rows() {
                let label = values::label(columns.labels.iter().map(|&column| row.cell(column)));
                let label = label.map_err(|cause| fail(at, cause)).unwrap_or_default();
                self.label_bytes += label.len() + size_of::<String>();
                labels.push(label);
            }
        }
        if let Some(column) = columns.class {
            for (at, row) in rows() {
                self.set_class(self.graph_of(first + at), row.cell(column)).unwrap_or_else(|cause| fail(at, cause));
            }
        }
        self.names.of_columns(cells, columns.ends, &mut self.edges.pairs, fail);
    }

    fn set_class(&mut self, graph: u32, cell: &[u8]) -> Result<(), String> {
        if self.classes.get(&graph).is_some_and(|class| class.as_bytes() == cell) {
            return Ok(());
        }
        let Some(class) = numbers::class(cell)? else { return Ok(()) };
        match *self.classes.entry(graph).or_insert_with(|| class.clone()) == class {
            true => Ok(()),
            false => Err("the graph has another class on an earlier row".to_owned()),
        }
    }
}

/// `None` if NetworkX's dictionary has no weight.
#[inline]
pub(super) fn weight(cells: &Cells, cell: &[u8], is_dictionary: bool) -> Result<Option<f64>, String> {
    match cell {
        _ if is_dictionary => weight_in(cell).map(numbers::real).transpose(),
        [] => Err("the weight is missing".to_owned()),
        _ => cells.real(cell).map(Some),
    }
}
