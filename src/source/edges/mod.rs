//! Edge tables: one edge a row, of one graph or of many, with or without a table of their nodes.

mod columns;
mod graphs;
mod listing;
mod names;
mod nodes;
mod timed;

use std::sync::Arc;

use self::columns::Columns;
use self::graphs::Graphs;
use self::nodes::NodeTable;
use self::timed::Timed;
use super::chunk::{Chunk, Cutter};
use super::context::Context;
use super::decoded::Decoded;
use super::error::Error;
use super::graph_table::GraphTable;
use super::options::Role;
use super::tables::Table;
use crate::graph::Record;

/// About the text of a row, by which graphs are cut into chunks. Stored cursors count on it.
const ROW_BYTES: usize = 12;

/// An edge table whose columns have their roles.
struct EdgeTable {
    table: Table,
    columns: Columns,
    nodes: Option<NodeTable>,
    context: Context,
}

impl EdgeTable {
    fn new(table: Table, context: &Context) -> Result<Self, Error> {
        let mut options = context.options_for(&table.head);
        let mut nodes = None;
        if !context.nodes.is_empty() {
            let (node_table, unused) = NodeTable::open(&context.nodes, &context.options)?;
            // An option may name a column of both tables.
            options.column.retain(|option| {
                unused.contains(option) || option.role != Role::Id && table.head.has_name(&option.name)
            });
            nodes = Some(node_table);
        }
        let columns = Columns::find(&table.head, &options)?;
        match &nodes {
            Some(nodes) if columns.kinds.is_some() => Err(nodes
                .invalid("it cannot say which kind each node of a bipartite graph is: give the kinds different names")),
            Some(nodes) if nodes.has_graphs() && columns.graph.is_none() => {
                Err(nodes
                    .invalid("it names each node's graph, but the edges do not: pass --column graph=NAME for them"))
            }
            _ => Ok(Self { table, columns, nodes, context: context.clone() }),
        }
    }

    /// No graphs yet, and what the summary says of the columns.
    fn described(&self) -> Decoded {
        let mut decoded = Decoded::new(&self.table.head.sample.origin.file);
        let of_nodes = self.nodes.as_ref().map(|nodes| &nodes.description);
        self.columns.description.iter().chain(of_nodes).for_each(|roles| decoded.summary.describe_columns(roles));
        decoded
    }

    /// The graphs that are `listed` come first, even those without an edge.
    fn read(&mut self, listed: Option<&GraphTable>) -> Result<Graphs, Error> {
        let ids = listed.into_iter().flat_map(|graphs| graphs.ids());
        Graphs::read(&mut self.table, &self.columns, self.nodes.take(), ids, &self.context.options)
    }
}

/// The graphs of `table`, or its rows as events. `id` is that of a graph that no column names.
pub(super) fn open(table: Table, id: String, context: &Context) -> Result<Box<dyn Cutter>, Error> {
    let edges = EdgeTable::new(table, context)?;
    if context.options.events && edges.columns.time.is_some() {
        return Ok(Box::new(Timed::new(edges.table, edges.columns, id, context)?));
    }
    Ok(Box::new(Cut::Unread(Box::new(edges), id)))
}

/// Adds a folder's file of one graph, with the id, index and class that are `known`.
pub(super) fn read_graph(table: Table, known: Record, context: &Context, decoded: &mut Decoded) -> Result<(), Error> {
    let graph = EdgeTable::new(table, context).and_then(|mut edges| {
        if edges.columns.description.is_some() || edges.nodes.is_some() {
            decoded.summary.add(&edges.described().summary);
        }
        // The graph table lists the files of the folder, not the graphs in this one.
        edges.read(None)?.into_only(&known)
    });
    decoded.add(known, graph)
}

/// The rows of a graph need not stand together, so the whole table is read before the first chunk is cut.
enum Cut {
    Unread(Box<EdgeTable>, String),
    Grouped(Grouped),
    Done,
}

impl Cutter for Cut {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let (mut edges, id) = match std::mem::replace(self, Self::Done) {
            Self::Unread(edges, id) => (edges, id),
            Self::Grouped(mut grouped) => {
                let chunk = grouped.cut(bytes);
                *self = Self::Grouped(grouped);
                return Ok(chunk);
            }
            Self::Done => return Ok(None),
        };
        let mut decoded = edges.described();
        let table = edges.context.graphs.clone();
        let graphs = edges.read(table.as_deref())?;
        if graphs.ids().is_some() {
            *self = Self::Grouped(Grouped { graphs: Arc::new(graphs), table, described: Arc::new(decoded), next: 0 });
            return self.cut(bytes);
        }
        Ok(Some(Chunk::new(edges.table.bytes_taken(), move || {
            let known = Record { id, ..Record::default() };
            let graph = graphs.into_only(&known);
            decoded.add(known, graph).map(|()| decoded)
        })))
    }
}

/// The graphs of a table with a column of them, in order of first appearance.
struct Grouped {
    graphs: Arc<Graphs>,
    table: Option<Arc<GraphTable>>,
    described: Arc<Decoded>,
    next: usize,
}

impl Grouped {
    fn cut(&mut self, bytes: usize) -> Option<Chunk> {
        let ids = self.graphs.ids()?;
        let first = self.next;
        let mut size = 0;
        while size < bytes && self.next < ids.len() {
            let rows: usize = self.graphs.rows(self.next).map(<[u32]>::len).iter().sum();
            let stated = self.table.as_ref().and_then(|table| table.row(&ids[self.next])?.num_nodes);
            size += (ROW_BYTES * rows.max(1)).max(stated.unwrap_or(0));
            self.next += 1;
        }
        let numbers = first..self.next;
        let graphs = self.graphs.clone();
        let described = self.described.clone();
        (size > 0).then(|| Chunk::new(size, move || decode(&graphs, numbers, &described)))
    }
}

fn decode(graphs: &Graphs, numbers: std::ops::Range<usize>, described: &Decoded) -> Result<Decoded, Error> {
    let mut decoded = Decoded::new(&described.origin.file);
    decoded.summary = described.summary.clone();
    for number in numbers {
        let id = graphs.ids().unwrap_or_default()[number].clone();
        let known = Record { id, index: number as u64, ..Record::default() };
        let graph = graphs.graph(number, &known);
        if graph.is_ok() {
            decoded.origin.places.push(graphs.place(graphs.rows(number)[0].first().map(|&row| row as usize)));
        }
        decoded.add(known, graph)?;
    }
    Ok(decoded)
}
