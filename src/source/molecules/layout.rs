//! What each column holds in a table with one molecule a row.

use super::described::{record, skeleton};
use crate::graph::Record;
use crate::source::context::{Context, Setting};
use crate::source::decoded::Decoded;
use crate::source::error::{Error, Place, Rejection};
use crate::source::options::Role;
use crate::source::tables::{Head, Kept, Roles};
use crate::source::{numbers, values};

const OWN_ROLES: [Role; 5] = [Role::Smiles, Role::Id, Role::Graph, Role::Class, Role::Ignore];

pub(super) struct Layout {
    smiles: usize,
    id: Option<usize>,
    class: Option<usize>,
    pub kept: Kept,
    pub width: usize,
    description: String,
}

/// One row, and where it is.
pub(super) struct MoleculeRow<'a> {
    pub cells: &'a [&'a [u8]],
    pub decimal_comma: bool,
    pub index: u64,
    pub place: &'a dyn Fn() -> Place,
}

impl Layout {
    /// `smiles` and `id` are the columns that have those roles unless an option says otherwise.
    pub fn new(head: &Head, smiles: usize, id: Option<usize>, context: &Context) -> Result<Self, Error> {
        let file = &head.sample.origin.file;
        let invalid = |cause| Place::file(file).invalid(cause);
        context.refuse(file, &[Setting::Nodes, Setting::Repeats, Setting::Bipartite])?;
        let (mut roles, unused) = Roles::new(head, &context.columns_of(head), &OWN_ROLES).map_err(invalid)?;
        if let Some(option) = unused.first() {
            return Err(invalid(match head.find(&option.name) {
                Some(_) => format!("--column {option} has no use beside molecules: they take id, class and ignore"),
                None => head.lacks(option),
            }));
        }
        if roles.column(Role::Smiles).is_none() {
            roles.set(smiles, Role::Smiles);
        }
        if let Some(column) = roles.column(Role::Graph) {
            roles.set(column, Role::Id);
        }
        roles.give(Role::Id, &["id"]);
        roles.give(Role::Class, &["class"]);
        if let Some(column) = id.filter(|&column| roles.get(column).is_none() && roles.column(Role::Id).is_none()) {
            roles.set(column, Role::Id);
        }
        let class = roles.column(Role::Class);
        let kept = Kept::new(head, |column| roles.get(column).is_none() || Some(column) == class);
        Ok(Self {
            smiles: roles.column(Role::Smiles).expect("the role has been given"),
            id: roles.column(Role::Id),
            class,
            width: head.names.len(),
            description: roles.describe_with(|column| kept.role(column).filter(|_| Some(column) != class)),
            kept,
        })
    }

    /// No molecules yet, and what the summary says of the columns.
    pub fn described(&self, file: &str) -> Decoded {
        let mut decoded = Decoded::new(file);
        decoded.summary.describe_columns(&self.description);
        decoded
    }

    /// Adds the molecule in `row` and says so, or adds its rejection.
    pub fn read(&self, row: MoleculeRow, decoded: &mut Decoded) -> bool {
        let cell = |column: usize| row.cells.get(column).copied().unwrap_or_default();
        let id = self.id.map(cell).filter(|id| !id.is_empty()).map(values::name).transpose();
        let read = id.clone().and_then(|id| {
            if row.cells.len() > self.width {
                return Err(format!("the row has {} columns, not {}", row.cells.len(), self.width));
            }
            let known = Record {
                id: id.unwrap_or_else(|| (row.index + 1).to_string()),
                index: row.index,
                class: self.class.map(cell).map(numbers::class).transpose()?.flatten(),
                properties: self.kept.read(cell, row.decimal_comma)?,
                ..Record::default()
            };
            record(known, skeleton(cell(self.smiles))?)
        });
        match read {
            Ok((record, listed)) => {
                decoded.push(record, listed);
                true
            }
            Err(cause) => {
                let rejection = Rejection {
                    place: (row.place)(),
                    index: row.index,
                    id: id.ok().flatten(),
                    cause,
                    text: Some(cell(self.smiles).to_vec()),
                };
                decoded.rejected.push(rejection);
                false
            }
        }
    }
}
