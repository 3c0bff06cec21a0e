//! An edge table with a time on each row, read as the history of its graphs.

use std::sync::Arc;

use super::columns::Columns;
use super::listing;
use crate::graph::Repeats;
use crate::source::chunk::{Chunk, Cutter};
use crate::source::context::Context;
use crate::source::decoded::Decoded;
use crate::source::error::{Error, quote};
use crate::source::event::{Action, Event, EventOrigin};
use crate::source::tables::{Cells, Row, Table};
use crate::source::values;

struct Layout {
    /// That of a graph that no column names.
    id: String,
    columns: Columns,
    time: usize,
    /// Whether times such as `20240131` are dates. They are if the first rows have no others.
    has_compact_dates: bool,
}

impl Layout {
    fn id(&self, row: Row) -> Result<String, String> {
        self.columns.graph.map_or_else(|| Ok(self.id.clone()), |column| values::name(filled(row, column, "graph")?))
    }

    fn time(&self, cells: &Cells, row: Row) -> Result<f64, String> {
        let cell = filled(row, self.time, "time")?;
        if self.has_compact_dates {
            let is_other = || format!("the time {} is not a date such as 20240131, as those above are", quote(cell));
            return values::compact_date(cell).ok_or_else(is_other);
        }
        cells.real(cell).ok().filter(|time| time.is_finite()).map_or_else(|| values::time(cell), Ok)
    }

    fn edge(&self, cells: &Cells, row: Row) -> Result<Action, String> {
        let columns = &self.columns;
        let end = |side: usize, what| {
            let name = values::name(filled(row, columns.ends[side], what)?)?;
            Ok::<_, String>(columns.kinds.as_ref().map(|kinds| format!("{}:{name}", kinds[side])).unwrap_or(name))
        };
        let ends = [end(0, "source")?, end(1, "target")?];
        columns.check_width(row)?;
        let weight = columns.weight.map(|column| listing::weight(cells, row.cell(column), columns.has_dictionary));
        match weight.transpose()?.flatten() {
            Some(weight) if !(weight.is_finite() && weight >= 0.0) => {
                Err(format!("the weight {weight} is not finite and positive"))
            }
            weight => Ok(Action::Listed { ends, weight }),
        }
    }

    /// The events of `cells`, the first of which has the index `first`.
    fn decode(&self, cells: &Cells, first: u64) -> Decoded {
        let mut decoded = Decoded::new(&cells.origin.file);
        for (at, row) in cells.rows().enumerate() {
            let place = cells.origin.place(row.line);
            let origin = EventOrigin { place, index: first + at as u64, text: cells.written(at).map(<[u8]>::to_vec) };
            let id = self.id(row);
            let read = id.clone().and_then(|_| Ok((self.edge(cells, row)?, self.time(cells, row)?)));
            let (action, time) = match read {
                Ok((action, time)) => (action, Some(time)),
                Err(cause) => (Action::Invalid(cause), None),
            };
            decoded.events.push(Event { id: id.unwrap_or_default(), time, action, origin });
        }
        let Columns { labels, attributes, class, description, .. } = &self.columns;
        description.iter().for_each(|roles| decoded.summary.describe_columns(roles));
        for column in labels.iter().chain(attributes).chain(class).filter(|&&column| column != self.time) {
            decoded.summary.note(format!("ignored column {}", column + 1));
        }
        if self.has_compact_dates {
            decoded.summary.note("read times such as 20240131 as dates, which count in seconds".to_owned());
        }
        decoded
    }
}

fn filled<'a>(row: Row<'a>, column: usize, what: &str) -> Result<&'a [u8], String> {
    Some(row.cell(column)).filter(|cell| !cell.is_empty()).ok_or_else(|| format!("the row has no {what}"))
}

pub(super) struct Timed {
    table: Table,
    layout: Arc<Layout>,
    next: u64,
}

impl Timed {
    pub fn new(table: Table, columns: Columns, id: String, context: &Context) -> Result<Self, Error> {
        if !context.nodes.is_empty() || context.graphs.is_some() {
            return Err(
                table.invalid("a timed edge table is replayed without tables of nodes or graphs: name it alone")
            );
        }
        if context.options.repeats.is_some_and(|repeats| repeats != Repeats::Error) {
            return Err(table.invalid("--repeats has no use in a timed edge table, where a later row sets the weight"));
        }
        let time = columns.time.expect("a timed table has times");
        let mut times = table.head.sample.column(time).filter(|cell| !cell.is_empty()).peekable();
        let has_compact_dates = times.peek().is_some() && times.all(|cell| values::compact_date(cell).is_some());
        drop(times);
        Ok(Self { table, layout: Arc::new(Layout { id, columns, time, has_compact_dates }), next: 0 })
    }
}

impl Cutter for Timed {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let Some(cells) = self.table.next(bytes)? else { return Ok(None) };
        let (layout, first) = (self.layout.clone(), self.next);
        self.next += cells.len() as u64;
        Ok(Some(Chunk::new(cells.bytes, move || Ok(layout.decode(&cells, first)))))
    }
}
