//! Which column of a table has which role: first by the user's options, then by well-known names.

use super::head::Head;
use crate::choice::Choice;
use crate::source::options::{ColumnRole, Role};

/// The most columns that a summary lists.
const SHOWN: usize = 12;

/// The roles of a table's columns, as they are being found.
pub(in crate::source) struct Roles<'a> {
    pub head: &'a Head,
    /// Each column's name as a [`word`](super::words::word).
    pub words: Vec<String>,
    roles: Vec<Option<Role>>,
}

impl<'a> Roles<'a> {
    /// Gives the columns that `wanted` names their roles, where those are among the table's `own`. Also returns the
    /// options that it had no use for.
    pub fn new(head: &'a Head, wanted: &[ColumnRole], own: &[Role]) -> Result<(Self, Vec<ColumnRole>), String> {
        let mut roles = Self { head, words: head.words(), roles: vec![None; head.names.len()] };
        let mut unused = Vec::new();
        for option in wanted {
            let Some(column) = head.find(&option.name).filter(|_| own.contains(&option.role)) else {
                unused.push(option.clone());
                continue;
            };
            if let Some(other) = roles.get(column).filter(|&other| other != option.role) {
                let (name, other, role) = (head.name(column), other.name(), option.role.name());
                return Err(format!("--column gives the column {name} two roles, {other} and {role}"));
            }
            let is_repeatable = matches!(option.role, Role::Label | Role::Attribute | Role::Ignore);
            if !is_repeatable && roles.column(option.role).is_some_and(|other| other != column) {
                return Err(format!("--column gives the role {} to two columns", option.role.name()));
            }
            roles.set(column, option.role);
        }
        // pandas and R write their row numbers in a column of their own.
        let is_row_number = |column: usize| match roles.words[column].as_str() {
            "" => column == head.keys && head.has_header && head.names.len() > head.keys + 2,
            word => ["unnamed0", "indexlevel0"].contains(&word),
        };
        let numbers: Vec<_> = roles.free().filter(|&column| is_row_number(column)).collect();
        numbers.into_iter().for_each(|column| roles.set(column, Role::Ignore));
        Ok((roles, unused))
    }

    pub fn get(&self, column: usize) -> Option<Role> {
        self.roles.get(column).copied().flatten()
    }

    pub fn width(&self) -> usize {
        self.roles.len()
    }

    pub fn set(&mut self, column: usize, role: Role) {
        self.roles.resize(self.roles.len().max(column + 1), None);
        self.roles[column] = Some(role);
    }

    pub fn column(&self, role: Role) -> Option<usize> {
        self.columns(role).first().copied()
    }

    pub fn columns(&self, role: Role) -> Vec<usize> {
        (0..self.roles.len()).filter(|&column| self.get(column) == Some(role)).collect()
    }

    /// The columns that have no role yet.
    pub fn free(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.roles.len()).filter(|&column| self.roles[column].is_none())
    }

    /// The free column with the strongest of the `known` names.
    pub fn named(&self, known: &[&str]) -> Option<usize> {
        known.iter().find_map(|&word| self.free().find(|&column| self.words[column] == word))
    }

    /// Gives `role` to that column, unless another has it.
    pub fn give(&mut self, role: Role, known: &[&str]) {
        if let Some(column) = self.named(known).filter(|_| self.column(role).is_none()) {
            self.set(column, role);
        }
    }

    /// The roles as `--column` would give them, for the summary. A free column is ignored.
    pub fn describe(&self) -> String {
        self.describe_with(|_| None)
    }

    /// The same, where `other` names what some columns hold.
    pub fn describe_with(&self, other: impl Fn(usize) -> Option<&'static str>) -> String {
        let role = |column| other(column).unwrap_or(self.get(column).unwrap_or(Role::Ignore).name());
        let each = |column| format!("{}={}", role(column), self.head.name(column));
        let more = (self.roles.len() > SHOWN).then(|| format!("and {} more", self.roles.len() - SHOWN));
        (0..self.roles.len().min(SHOWN)).map(each).chain(more).collect::<Vec<_>>().join(", ")
    }
}
