//! A text table with one graph a row, whose edges are a list in a cell, as pandas saves a data frame of graphs.
//!
//! The columns are named as the JSON fields are, so each row is put as a JSON object and read as one.

use std::sync::Arc;

use super::chunk::{Chunk, Cutter};
use super::context::Context;
use super::decoded::Decoded;
use super::error::Error;
use super::jsonl::{self, Texts};
use super::tables::words::{self, word};
use super::tables::{Cells, Head, Kept, Row, Table};
use super::values;
use crate::graph::is_missing;
use crate::table::{Fields, Rules};

/// Whether a column holds all of a graph's edges.
pub(super) fn has_graph_rows(head: &Head) -> bool {
    let holds_lists = |column| head.sample.column(column).any(|cell| cell.starts_with(b"["));
    head.names.iter().enumerate().any(|(column, name)| words::EDGE_LISTS.contains(&&*word(name)) && holds_lists(column))
}

pub(super) struct GraphRows {
    table: Table,
    layout: Arc<Layout>,
    next: u64,
}

struct Layout {
    /// Each column's field, or `None` if it has none.
    fields: Vec<Option<String>>,
    kept: Kept,
    description: String,
    rules: Arc<Rules>,
}

impl GraphRows {
    pub fn new(table: Table, context: &Context) -> Result<Self, Error> {
        let head = &table.head;
        context.check_columns(&head.sample.origin.file, head.names.clone(), None)?;
        let rules = context.rules(&head.sample.origin.file, None)?;
        let field = |name: &String| {
            let name = name.to_lowercase();
            let field = rules.field(&name)?.replace([' ', '-'], "_");
            let is_known = Fields::is_field(&field) || ["nodes", "links"].contains(&&*field);
            is_known.then_some(field)
        };
        let mut fields: Vec<_> = head.names.iter().map(field).collect();
        if !fields.iter().flatten().any(|field| field == "id")
            && let Some(column) = head.words().iter().position(|word| words::GRAPHS.contains(&&**word))
        {
            fields[column].get_or_insert_with(|| "id".to_owned());
        }
        let kept = Kept::new(head, |column| {
            let name = head.names[column].to_lowercase();
            fields[column].is_none() && !rules.ignores(&name) && !Fields::is_incidental(&name)
        });
        let each = |(column, field): (usize, &Option<String>)| {
            format!("{}={}", field.as_deref().or(kept.role(column)).unwrap_or("ignore"), head.name(column))
        };
        let description = fields.iter().enumerate().map(each).collect::<Vec<_>>().join(", ");
        let rules = Arc::new(Rules { repeats: rules.repeats, ..Rules::default() });
        Ok(Self { table, layout: Arc::new(Layout { fields, kept, description, rules }), next: 0 })
    }
}

impl Layout {
    fn write_object(&self, cells: &Cells, row: Row, json: &mut Vec<u8>) -> Result<(), String> {
        if row.len() > self.fields.len() {
            let cause = format!("the row has {} columns, not {}", row.len(), self.fields.len());
            return Err(cause + ": a cell that holds a list needs quotes around it");
        }
        let mut separator = "{";
        for (field, cell) in self.fields.iter().zip(row.cells()).filter(|(_, cell)| !cell.is_empty()) {
            let Some(field) = field else { continue };
            json.extend([separator, "\"", field, "\":"].map(str::as_bytes).concat());
            separator = ",";
            let text = values::prose(cell)?;
            let number = cells.real(cell).ok().filter(|number| number.is_finite());
            match (&**field, number) {
                ("id", _) => write_value(values::name(cell)?, json),
                _ if cell.starts_with(b"[") => jsonl::write_literal(cell, json),
                // Such a `y` is a measurement, and any other a class.
                ("y" | "targets", Some(number)) if !text.bytes().all(|byte| b"+-0123456789".contains(&byte)) => {
                    write_value(number, json);
                }
                _ if is_missing(text) => json.extend(b"null"),
                _ => write_value(super::numbers::class(cell)?, json),
            }
        }
        json.extend(if separator == "{" { &b"{}"[..] } else { b"}" });
        Ok(())
    }

    fn decode(&self, cells: &Cells, first: u64) -> Result<Decoded, Error> {
        let mut texts = Texts { file: cells.origin.file.clone(), rules: self.rules.clone(), ..Texts::default() };
        let mut faults = Vec::new();
        let mut properties = Vec::new();
        for (index, row) in (first..).zip(cells.rows()) {
            let start = texts.text.len();
            let kept = self.kept.read(|column| row.cell(column), cells.decimal_comma);
            match self.write_object(cells, row, &mut texts.text).and(kept) {
                Ok(kept) => {
                    texts.rows.push((index, row.line, start..texts.text.len()));
                    properties.push((index, kept));
                }
                Err(cause) => faults.push((index, cells.invalid(row, cause))),
            }
        }
        let mut decoded = texts.decode(false);
        let mut records = decoded.records.iter_mut().peekable();
        for (index, kept) in properties {
            if let Some(record) = records.next_if(|record| record.index == index) {
                record.properties = kept;
            }
        }
        for rejection in &mut decoded.rejected {
            rejection.cause = jsonl::without_column(&rejection.cause);
        }
        faults.into_iter().try_for_each(|(index, error)| decoded.reject(index, None, error))?;
        decoded.rejected.sort_by_key(|rejection| rejection.index);
        decoded.summary.describe_columns(&self.description);
        Ok(decoded)
    }
}

fn write_value(value: impl serde::Serialize, json: &mut Vec<u8>) {
    serde_json::to_writer(json, &value).expect("text and numbers can be written to memory");
}

impl Cutter for GraphRows {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let Some(cells) = self.table.next(self.layout.kept.chunk_bytes(bytes))? else { return Ok(None) };
        let (layout, first) = (self.layout.clone(), self.next);
        self.next += cells.len() as u64;
        Ok(Some(Chunk::new(cells.bytes, move || layout.decode(&cells, first))))
    }
}
