//! A table with a row for each graph, which gives the graphs of any source their class, properties or number of nodes.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decoded::Decoded;
use super::error::Error;
use super::files::{Member, graph_id};
use super::options::{ColumnRole, ReadOptions, Role};
use super::tables::{Kept, Roles, Row, Subject, Table, words};
use super::{numbers, values};
use crate::graph::{MAX_UNLISTED_NODES, Properties, Property, Record, check_stated_nodes};

const OWN_ROLES: [Role; 4] = [Role::Id, Role::Graph, Role::Class, Role::Ignore];

#[derive(Clone, PartialEq)]
pub(super) struct GraphRow {
    pub id: String,
    pub class: Option<String>,
    pub num_nodes: Option<usize>,
    properties: Properties,
}

pub(super) struct GraphTable {
    pub file: String,
    pub rows: Vec<GraphRow>,
    by_id: FxHashMap<String, usize>,
    /// Whether the column that would be the class holds measurements.
    has_targets: bool,
    /// The options that name its columns.
    taken: Vec<ColumnRole>,
    description: String,
}

/// How a table's rows name their graphs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keys {
    Ids,
    /// By the files of a folder, with or without their extensions. Such a table needs no header.
    Files,
}

struct Columns {
    id: usize,
    class: Option<usize>,
    num_nodes: Option<usize>,
    kept: Kept,
    width: usize,
}

impl Columns {
    fn find(roles: &mut Roles, keys: Keys) -> Result<Self, String> {
        let head = roles.head;
        if !head.has_header && keys == Keys::Files && roles.free().count() == head.names.len() {
            roles.set(0, Role::Id);
            roles.set(1, Role::Class);
            return Ok(Self { id: 0, class: Some(1), num_nodes: None, kept: Kept::new(head, |_| false), width: 2 });
        }
        if roles.column(Role::Graph).is_none() {
            roles.give(Role::Id, words::GRAPH_IDS);
        }
        roles.give(Role::Class, words::CLASSES);
        let class = roles.column(Role::Class);
        let num_nodes = roles.named(words::NODE_COUNTS);
        // The rows must name files that are there, so a wrong column cannot pass.
        let first = roles.free().next().filter(|_| keys == Keys::Files || head.names.len() == 2 && class.is_some());
        let Some(id) = roles.column(Role::Graph).or(roles.column(Role::Id)).or(first) else {
            return Err(format!(
                "it is unclear which column names the graphs. The columns are {}: pass --column id=NAME",
                head.listed()
            ));
        };
        roles.set(id, Role::Id);
        // The class's column can then be asked for by its own name.
        let is_renamed = |column| Some(column) == class && head.names[column] != "class";
        let is_free = |column| roles.get(column).is_none() && Some(column) != num_nodes;
        let kept = Kept::new(head, |column| head.has_header && (is_free(column) || is_renamed(column)));
        Ok(Self { id, class, num_nodes, kept, width: if head.has_header { head.names.len() } else { usize::MAX } })
    }

    fn read(&self, row: Row, keys: Keys, decimal_comma: bool) -> Result<GraphRow, String> {
        if row.cell(self.id).is_empty() || row.len() > self.width {
            return Err(
                "a row is a graph's name and its class; more columns need a header with `id` and `class`".into()
            );
        }
        let id = match keys {
            Keys::Ids => values::name(row.cell(self.id))?,
            Keys::Files => values::composed(&graph_id(Path::new(values::text(row.cell(self.id))?))).into_owned(),
        };
        let class = self.class.map(|column| numbers::class(values::text(row.cell(column))?.as_bytes()));
        let count = self.num_nodes.map(|column| row.cell(column)).filter(|cell| !cell.is_empty());
        Ok(GraphRow {
            id,
            class: class.transpose()?.flatten(),
            num_nodes: count.map(numbers::count).transpose()?,
            properties: self.kept.read(|column| row.cell(column), decimal_comma)?,
        })
    }
}

impl GraphTable {
    pub fn read(parts: &[Member], keys: Keys, options: &ReadOptions) -> Result<Self, Error> {
        let mut table = Table::beside(parts, Subject::Graphs, options)?;
        let invalid = |cause| table.invalid(cause);
        let (mut roles, unused) = Roles::new(&table.head, &options.column, &OWN_ROLES).map_err(invalid)?;
        let columns = Columns::find(&mut roles, keys).map_err(invalid)?;
        let may_be_targets =
            columns.class.and_then(|class| roles.words.get(class)).is_some_and(|word| word == "y" || word == "target")
                && !options.column.iter().any(|option| option.role == Role::Class);
        let described = roles.describe_with(|column| match Some(column) {
            own if own == columns.num_nodes => Some("num_nodes"),
            own if own == columns.class => None,
            _ => columns.kept.role(column),
        });
        let mut graphs = Self {
            file: parts[0].name(),
            rows: Vec::new(),
            by_id: FxHashMap::default(),
            has_targets: false,
            taken: options.column.iter().filter(|option| !unused.contains(option)).cloned().collect(),
            description: format!("of graphs: {described}"),
        };
        let mut held = 0;
        while let Some(cells) = table.next_batch()? {
            for row in cells.rows() {
                let added = columns.read(row, keys, cells.decimal_comma).and_then(|mut graph| {
                    // A class is text, in which a decimal comma would stay.
                    let number = graph.class.as_ref().and_then(|class| cells.real(class.as_bytes()).ok());
                    graph.class = number.filter(|_| may_be_targets).map(|value| value.to_string()).or(graph.class);
                    held += row.cells().map(<[u8]>::len).sum::<usize>() + columns.kept.len() * size_of::<Property>();
                    table.allowance.check(held).and_then(|()| graphs.add(graph))
                });
                added.map_err(|cause| cells.invalid(row, cause))?;
            }
        }
        let numbers = graphs.rows.iter().filter_map(|row| row.class.as_ref()).map(|class| class.parse::<f64>().ok());
        let numbers = numbers.collect::<Option<Vec<_>>>().filter(|_| may_be_targets);
        graphs.has_targets = numbers.is_some_and(|numbers| numbers.iter().any(|number| number.fract() != 0.0));
        if graphs.has_targets {
            graphs.description = graphs.description.replace("class=", "targets=");
        }
        Ok(graphs)
    }

    fn add(&mut self, row: GraphRow) -> Result<(), String> {
        let at = *self.by_id.entry(row.id.clone()).or_insert(self.rows.len());
        match self.rows.get(at) {
            Some(before) if *before != row => {
                return Err("the graph has another class, size or property on an earlier row".into());
            }
            Some(_) => {}
            None => self.rows.push(row),
        }
        Ok(())
    }

    pub fn takes(&self, option: &ColumnRole) -> bool {
        self.taken.contains(option)
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().map(|row| row.id.as_str())
    }

    pub fn row(&self, id: &str) -> Option<&GraphRow> {
        self.by_id.get(&*values::composed(id)).map(|&at| &self.rows[at])
    }

    /// Gives each graph what its row says. One without a row is rejected, since its id may be spelled otherwise there.
    pub fn describe(&self, decoded: &mut Decoded) {
        let lacking = || format!("{} has no row for it", self.file);
        self.describe_by(decoded, |record| self.row(&record.id).ok_or_else(lacking).map(Some));
    }

    pub fn describe_by<'a>(
        &self,
        decoded: &mut Decoded,
        row_of: impl Fn(&Record) -> Result<Option<&'a GraphRow>, String>,
    ) {
        decoded.summary.describe_columns(&self.description);
        // Each node that is added gets a name, which a few short rows must not cost gigabytes of.
        let mut added = 0;
        decoded.amend(|record| {
            let Some(row) = row_of(record)? else { return Ok(()) };
            record.properties.overlay(&row.properties);
            match &row.class {
                Some(value) if self.has_targets => record.targets = value.parse().ok().map(|target| vec![target]),
                Some(class) => record.class = Some(class.clone()),
                None => {}
            }
            let Some(stated) = row.num_nodes.filter(|&stated| stated != record.graph.num_nodes()) else {
                return Ok(());
            };
            let has = record.graph.num_nodes();
            if stated < has || record.graph.node_labels().is_some() || record.graph.node_attributes().is_some() {
                return Err(format!("it has {has} nodes, but {} gives it {stated}", self.file));
            }
            check_stated_nodes(stated, record.graph.edges().len()).map_err(|error| error.to_string())?;
            added += stated - has;
            if added > 2 * MAX_UNLISTED_NODES {
                return Err(super::decoded::TOO_MANY_UNLISTED.to_owned());
            }
            record.graph.add_isolated_nodes(stated - has);
            record.node_names.iter_mut().for_each(|names| name_the_rest(names, stated));
            Ok(())
        });
    }
}

/// Names nodes without edges by the numbers that `names` leave out, from 1 if those count so and else from 0.
fn name_the_rest(names: &mut Vec<String>, count: usize) {
    let taken: FxHashSet<usize> = names.iter().filter_map(|name| name.parse().ok()).collect();
    let first = usize::from(!taken.contains(&0) && taken.contains(&count));
    let missing = count - names.len();
    names.extend((first..).filter(|number| !taken.contains(number)).take(missing).map(|number| number.to_string()));
}
