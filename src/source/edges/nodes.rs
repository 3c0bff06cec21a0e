//! A table with a row for each node, as Gephi exports one beside its edges.

use super::names::Names;
use crate::graph::{Labels, Rows};
use crate::source::error::Error;
use crate::source::files::Member;
use crate::source::options::{ColumnRole, ReadOptions, Role};
use crate::source::tables::{Cells, Roles, Row, Subject, Table, words};
use crate::source::values;

const OWN_ROLES: [Role; 5] = [Role::Id, Role::Graph, Role::Label, Role::Attribute, Role::Ignore];

/// A node table that is open.
pub(super) struct NodeTable {
    table: Table,
    id: usize,
    graph: Option<usize>,
    labels: Vec<usize>,
    attributes: Vec<usize>,
    pub description: String,
}

/// Its rows.
#[derive(Default)]
pub(super) struct Nodes {
    /// Each row's node, by the number of its name.
    pub names: Vec<u32>,
    /// Each row's graph, if the table says it.
    pub graphs: Option<Vec<u32>>,
    pub labels: Option<Labels>,
    pub attributes: Option<Rows<f64>>,
}

impl NodeTable {
    /// Says which of the columns in `options` it has no use for.
    pub fn open(parts: &[Member], options: &ReadOptions) -> Result<(Self, Vec<ColumnRole>), Error> {
        let table = Table::beside(parts, Subject::Nodes, options)?;
        let head = &table.head;
        let (mut roles, unused) =
            Roles::new(head, &options.column, &OWN_ROLES).map_err(|cause| table.invalid(cause))?;
        roles.give(Role::Graph, words::GRAPHS);
        roles.give(Role::Id, words::NODE_IDS);
        let Some(id) = roles.column(Role::Id) else {
            let columns = head.listed();
            return Err(table.invalid(format!(
                "it is unclear which column names the nodes. The columns are {columns}: pass --column id=NAME"
            )));
        };
        // Other text is mostly names and addresses, which as labels would make all nodes differ.
        roles.give(Role::Label, words::LABELS);
        for column in roles.free().collect::<Vec<_>>() {
            let has_numbers = head.sample.is_numeric(column) && head.sample.column(column).any(|cell| !cell.is_empty());
            roles.set(column, if has_numbers && column >= head.keys { Role::Attribute } else { Role::Ignore });
        }
        let graph = roles.column(Role::Graph);
        let labels = roles.columns(Role::Label);
        let attributes = roles.columns(Role::Attribute);
        let description = format!("of nodes: {}", roles.describe());
        Ok((Self { table, id, graph, labels, attributes, description }, unused))
    }

    pub fn has_graphs(&self) -> bool {
        self.graph.is_some()
    }

    pub fn invalid(&self, cause: &str) -> Error {
        self.table.invalid(cause)
    }

    /// Numbers the nodes' names in `names`, and their graphs' in `ids`.
    pub fn read(mut self, names: &mut Names, ids: &mut Names) -> Result<Nodes, Error> {
        let mut nodes = Nodes { graphs: self.graph.map(|_| Vec::new()), ..Nodes::default() };
        let mut labels = Vec::new();
        let mut attributes = Rows::default();
        let mut seen = rustc_hash::FxHashSet::default();
        let mut label_bytes = 0;
        let width = self.table.head.names.len();
        while let Some(cells) = self.table.next_batch()? {
            let mut read = |cells: &Cells, row: Row| -> Result<(), String> {
                if row.len() > width {
                    return Err(format!("the row has {} columns, not {width}", row.len()));
                }
                let node = names.number(row.cell(self.id))?;
                let graph = self.graph.map(|column| super::names::graph(ids, row.cell(column))).transpose()?;
                if !seen.insert((graph, node)) {
                    return Err(format!("the node {:?} is listed twice", names.names[node as usize]));
                }
                nodes.names.push(node);
                nodes.graphs.iter_mut().zip(graph).for_each(|(graphs, graph)| graphs.push(graph));
                if !self.labels.is_empty() {
                    let label = values::label(self.labels.iter().map(|&column| row.cell(column)))?;
                    label_bytes += label.len();
                    labels.push(label);
                }
                for &column in &self.attributes {
                    attributes.push_value(cells.attribute(row.cell(column))?);
                }
                attributes.end_row();
                self.table.allowance.check(names.bytes + label_bytes + size_of_val(attributes.values()))
            };
            cells.rows().try_for_each(|row| read(&cells, row).map_err(|cause| cells.invalid(row, cause)))?;
        }
        nodes.attributes = (!self.attributes.is_empty()).then_some(attributes);
        nodes.labels = values::as_labels(labels);
        Ok(nodes)
    }
}
