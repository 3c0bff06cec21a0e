//! The one reader of tables. CSV, Parquet and Arrow, in one file or in parts, all give named columns and rows of cells.
//!
//! It says nothing of what a column means. [`Roles`] holds that, and each kind of table fills it in.

mod cells;
mod head;
mod kept;
mod roles;
mod split;
mod table;
mod text;
mod typed;
pub(super) mod words;

pub(super) use cells::{Cells, Origin, Row};
pub(super) use head::{Head, Konect, Subject};
pub(super) use kept::Kept;
pub(super) use roles::Roles;
pub(super) use split::Separator;
pub(super) use table::{Content, Table};
