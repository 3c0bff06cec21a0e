//! Options in terms that belong to no front end.
//!
//! An option is declared once, in a table, with its help and its range. The command makes its flags from the table, and
//! it and pipeline files both hand their text to serde. A message names an option as `` `name` `` or
//! `` `name = value` ``, which a front end may spell its own way.

mod error;
mod table;
mod value;

pub use error::OptionError;
pub(crate) use error::respell;
pub(crate) use table::{OptionInfo, OptionType, Options, Range, Shape, fields, given, names_of, options};
pub(crate) use value::{Entry, Value, read};
