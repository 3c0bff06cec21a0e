//! Makes graphs of the rows of an edge table and of its node table.

use rustc_hash::FxHashMap;

use super::columns::Columns;
use super::listing::{Fault, Listing};
use super::names::{self, NONE};
use super::nodes::{NodeTable, Nodes};
use crate::graph::{EdgeList, Graph, GraphParts, Listed, Record, Repeats};
use crate::source::error::{Error, Place};
use crate::source::groups::Groups;
use crate::source::options::ReadOptions;
use crate::source::tables::Table;

/// An edge table, read to its end.
pub(super) struct Graphs {
    file: String,
    listing: Listing,
    /// By graph, if the table has a column of them.
    edge_rows: Option<Groups>,
    nodes: Option<NodeRows>,
    kinds: Option<[String; 2]>,
    repeats: Repeats,
}

struct NodeRows {
    nodes: Nodes,
    /// Without it, a graph of several has the nodes that its edges name.
    by_graph: Option<Groups>,
}

/// The nodes of one graph, numbered from 0.
#[derive(Default)]
struct Numbering {
    /// By the number of a name in the table, and the kind of node.
    nodes: FxHashMap<(u32, u8), u32>,
    order: Vec<(u32, u8)>,
}

impl Numbering {
    fn node(&mut self, name: u32, kind: u8) -> u32 {
        *self.nodes.entry((name, kind)).or_insert_with(|| {
            self.order.push((name, kind));
            self.order.len() as u32 - 1
        })
    }
}

impl Graphs {
    /// `ids` are those of a graph table, whose graphs come first and need have no edge.
    pub fn read<'a>(
        table: &mut Table,
        columns: &Columns,
        nodes: Option<NodeTable>,
        ids: impl Iterator<Item = &'a str>,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let mut listing = Listing::new(table, columns);
        for id in ids.filter(|_| columns.graph.is_some()) {
            listing.ids.number(id.as_bytes()).map_err(|cause| table.invalid(cause))?;
        }
        // So the names of a node table without graphs are numbered as its rows are.
        let nodes = nodes.map(|nodes| nodes.read(&mut listing.names, &mut listing.ids)).transpose()?;
        listing.read(table, columns)?;
        let count = listing.ids.names.len();
        let with_groups =
            |nodes: Nodes| NodeRows { by_graph: nodes.graphs.as_ref().map(|graphs| Groups::new(count, graphs)), nodes };
        let graphs = Self {
            file: table.head.sample.origin.file.to_string(),
            edge_rows: columns.graph.map(|_| Groups::new(count, &std::mem::take(&mut listing.graphs))),
            nodes: nodes.map(with_groups),
            kinds: columns.kinds.clone(),
            repeats: options.repeats.unwrap_or_default(),
            listing,
        };
        Ok(graphs.with_first_row_checked(table, columns, options))
    }

    /// The first row of a table without a header may be no edge, which shows only in the other rows.
    fn with_first_row_checked(mut self, table: &Table, columns: &Columns, options: &ReadOptions) -> Self {
        let Listing { edges: EdgeList { pairs, .. }, names, faults, .. } = &mut self.listing;
        if !faults.is_empty() || self.nodes.is_some() {
            return self;
        }
        let never_recur = || pairs.len() > 8 && pairs[1..].as_flattened().iter().all(|&node| node > 1);
        let cause = if table.head.may_be_header && never_recur() {
            "this row may be a header or an edge, since its names never recur: pass --header true or --header false"
        } else if options.header.is_none() && columns.is_bare() && is_count_row(pairs, &names.names) {
            "this row may be an edge or the numbers of nodes and edges: pass --header true to skip it, or --header false"
        } else {
            return self;
        };
        faults.insert(0, Fault { row: 0, cause: cause.to_owned() });
        self
    }

    /// The graphs' ids, if the table has a column of them.
    pub fn ids(&self) -> Option<&[String]> {
        self.edge_rows.as_ref().map(|_| &self.listing.ids.names[..])
    }

    /// The rows that a graph has in the edge table, and those in the node table.
    pub fn rows(&self, graph: usize) -> [&[u32]; 2] {
        let of_nodes = self.nodes.as_ref().and_then(|nodes| nodes.by_graph.as_ref());
        [self.edge_rows.as_ref(), of_nodes].map(|groups| groups.map_or(&[][..], |groups| groups.of(graph)))
    }

    pub fn place(&self, row: Option<usize>) -> Place {
        row.and_then(|row| self.listing.places.of(row)).unwrap_or_else(|| Place::file(&self.file))
    }

    fn check(&self, graph: usize) -> Result<(), Error> {
        let fault = self.listing.faults.get(&(graph as u32));
        fault.map_or(Ok(()), |fault| Err(self.place(Some(fault.row)).invalid(&fault.cause)))
    }

    /// One of several graphs, with the id, index and class that are `known`.
    pub fn graph(&self, graph: usize, known: &Record) -> Result<(Record, Listed), Error> {
        self.check(graph)?;
        let [rows, node_rows] = self.rows(graph);
        let row_of = |edge: usize| rows.get(edge).map(|&row| row as usize);
        let (parts, names) = self.renumber(self.listing.edges.select(rows), node_rows, row_of)?;
        self.finish(graph, parts, names, known, row_of)
    }

    /// The graph of a table that holds one.
    pub fn into_only(mut self, known: &Record) -> Result<(Record, Listed), Error> {
        if self.ids().is_some_and(|ids| ids.len() > 1) {
            let second = self.place(self.rows(1)[0].first().map(|&row| row as usize));
            return Err(second
                .invalid("a folder's edge list holds one graph, but this row names another: name the file itself"));
        }
        self.check(0)?;
        let edges = std::mem::take(&mut self.listing.edges);
        let (parts, names) = if self.nodes.is_none() && self.kinds.is_none() {
            let names = std::mem::take(&mut self.listing.names.names);
            (GraphParts { num_nodes: names.len(), edges, ..GraphParts::default() }, names)
        } else {
            let count = self.nodes.as_ref().map_or(0, |rows| rows.nodes.names.len());
            self.renumber(edges, &Vec::from_iter(0..count as u32), Some)?
        };
        self.finish(0, parts, names, known, Some)
    }

    /// Numbers a graph's nodes: those of its `node_rows` first, and then others as `edges` name them.
    fn renumber(
        &self,
        mut edges: EdgeList,
        node_rows: &[u32],
        row_of: impl Fn(usize) -> Option<usize>,
    ) -> Result<(GraphParts, Vec<String>), Error> {
        let mut numbering = Numbering::default();
        numbering.nodes.reserve(edges.pairs.len().min(self.listing.names.names.len()));
        let mut node_rows = node_rows.to_vec();
        for &row in &node_rows {
            numbering.node(self.nodes.as_ref().map_or(NONE, |rows| rows.nodes.names[row as usize]), 0);
        }
        let second_kind = u8::from(self.kinds.is_some());
        for [source, target] in &mut edges.pairs {
            *source = numbering.node(*source, 0);
            *target = numbering.node(*target, second_kind);
        }
        let name = |&(name, kind): &(u32, u8)| match (&self.kinds, &self.listing.names.names[name as usize]) {
            (Some(kinds), name) => format!("{}:{name}", kinds[usize::from(kind)]),
            (None, name) => name.clone(),
        };
        let names: Vec<_> = numbering.order.iter().map(name).collect();
        let mut parts = GraphParts { num_nodes: names.len(), edges, ..GraphParts::default() };
        let Some(NodeRows { nodes, by_graph }) = &self.nodes else { return Ok((parts, names)) };
        for (node, &(name, _)) in numbering.order.iter().enumerate().skip(node_rows.len()) {
            if by_graph.is_some() || name as usize >= nodes.names.len() {
                let cause = format!("the node {:?} is not in the table of nodes", names[node]);
                return Err(self.place(first_edge_of(node, &parts.edges).and_then(row_of)).invalid(cause));
            }
            node_rows.push(name);
        }
        parts.node_labels = nodes.labels.as_ref().map(|labels| labels.select(&node_rows));
        parts.node_attributes = nodes.attributes.as_ref().map(|rows| rows.select(&node_rows));
        Ok((parts, names))
    }

    fn finish(
        &self,
        number: usize,
        parts: GraphParts,
        names: Vec<String>,
        known: &Record,
        row_of: impl Fn(usize) -> Option<usize>,
    ) -> Result<(Record, Listed), Error> {
        let place = |edge: Option<usize>| self.place(row_of(edge.unwrap_or(0)));
        if let Some(node) = names::missing(&names) {
            let cause = format!("a node is missing: {:?} stands among numbers", names[node]);
            return Err(place(first_edge_of(node, &parts.edges)).invalid(cause));
        }
        let listed = Listed::of(&parts.edges);
        let graph = Graph::try_with(parts, self.repeats).map_err(|error| place(error.edge()).invalid(error))?;
        let class = self.listing.classes.get(&(number as u32)).or(known.class.as_ref()).cloned();
        Ok((Record { graph, class, node_names: Some(names), ..known.clone() }, listed))
    }
}

fn first_edge_of(node: usize, edges: &EdgeList) -> Option<usize> {
    edges.pairs.iter().position(|pair| pair.contains(&(node as u32)))
}

/// Whether the first of `pairs` is rather the numbers of nodes and edges, as many programs write them first.
fn is_count_row(pairs: &[[u32; 2]], names: &[String]) -> bool {
    let number = |node: u32| names[node as usize].parse::<usize>().ok();
    let Some([Some(nodes), Some(edges)]) = pairs.first().map(|ends| ends.map(number)) else { return false };
    let last = || pairs[1..].as_flattened().iter().try_fold(0, |last, &node| Some(number(node)?.max(last)));
    edges == pairs.len() - 1 && edges > 4 && last().is_some_and(|last| last == nodes || last + 1 == nodes)
}
