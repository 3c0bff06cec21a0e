//! What a reader is given besides its files: the options, and the tables that stand beside the input.

use std::sync::Arc;

use super::error::{Error, Place};
use super::files::Member;
use super::graph_table::GraphTable;
use super::hive;
use super::options::{ColumnRole, ReadOptions, Role};
use super::tables::Head;
use crate::graph::Repeats;
use crate::table::Rules;

#[derive(Clone, Default)]
pub(super) struct Context {
    pub options: Arc<ReadOptions>,
    /// The parts of the node table.
    pub nodes: Vec<Member>,
    pub graphs: Option<Arc<GraphTable>>,
    /// The id of a graph that is a whole folder.
    pub id: Option<String>,
}

impl Context {
    /// The options, without the columns that are the graph table's alone.
    pub fn options_for(&self, head: &Head) -> ReadOptions {
        let mut options = ReadOptions::clone(&self.options);
        let is_shared = |role| !matches!(role, Role::Id | Role::Class);
        options.column.retain(|option| !self.is_taken(option) || is_shared(option.role) && head.has_name(&option.name));
        options
    }

    /// The columns that the options name in a table with a graph a row, whose ids the graph table may name alike.
    pub fn columns_of(&self, head: &Head) -> Vec<ColumnRole> {
        let is_own = |option: &&ColumnRole| !self.is_taken(option) || head.has_name(&option.name);
        self.options.column.iter().filter(is_own).cloned().collect()
    }

    /// The columns that the options name in the input itself.
    pub fn own_columns(&self) -> impl Iterator<Item = &ColumnRole> {
        self.options.column.iter().filter(|option| !self.is_taken(option))
    }

    /// Fails if an option names neither one of the `columns` of the file `name`, nor a key of its partition.
    pub fn check_columns(&self, name: &str, mut columns: Vec<String>, file: Option<&Member>) -> Result<(), Error> {
        columns.extend(file.map(hive::keys).unwrap_or_default().into_iter().map(|key| key.name));
        let head = Head { names: columns, ..Head::default() };
        let unknown = self.own_columns().find(|option| !head.has_name(&option.name));
        unknown.map_or(Ok(()), |option| Err(Place::file(name).invalid(head.lacks(option))))
    }

    fn is_taken(&self, option: &ColumnRole) -> bool {
        self.graphs.as_ref().is_some_and(|graphs| graphs.takes(option))
    }

    /// How the rows or lines of `file` are read, each of which is a whole graph. Refuses options that have no use there.
    pub fn rules(&self, name: &str, file: Option<&Member>) -> Result<Arc<Rules>, Error> {
        self.refuse(name, &[Setting::Nodes, Setting::Bipartite])?;
        let mut rules = Rules { repeats: self.options.repeats.unwrap_or_default(), ..Rules::default() };
        for option in self.own_columns() {
            let field = match option.role {
                Role::Id | Role::Graph => Some("id"),
                Role::Class => Some("class"),
                Role::Smiles => Some("smiles"),
                Role::Ignore => None,
                _ => {
                    let cause = format!(
                        "--column {option} has no use where a row is a whole graph: it takes id, class, smiles and ignore"
                    );
                    return Err(Place::file(name).invalid(cause));
                }
            };
            rules.rename(&option.name, field);
        }
        rules.keys = file.map(hive::keys).unwrap_or_default().into_iter().map(|key| (key.name, key.value)).collect();
        Ok(Arc::new(rules))
    }

    /// Fails if one of `settings` is given, which the format of the file `name` has no use for.
    pub fn refuse(&self, name: &str, settings: &[Setting]) -> Result<(), Error> {
        let options = &self.options;
        let given = |setting: &Setting| match setting {
            Setting::Column => self.own_columns().next().map(|_| "--column"),
            Setting::Nodes => (!self.nodes.is_empty()).then_some("a table of nodes"),
            Setting::Repeats => options.repeats.is_some_and(|rule| rule != Repeats::Error).then_some("--repeats"),
            Setting::Bipartite => options.bipartite.then_some("--bipartite"),
        };
        match settings.iter().find_map(given) {
            Some(given) => Err(Place::file(name).invalid(format!("{given} is for tables of edges, and this is none"))),
            None => Ok(()),
        }
    }
}

/// The options that only some formats take.
pub(super) enum Setting {
    Column,
    Nodes,
    Repeats,
    Bipartite,
}

impl Setting {
    pub const ALL: &[Self] = &[Self::Column, Self::Nodes, Self::Repeats, Self::Bipartite];
}
