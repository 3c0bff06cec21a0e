//! Molecules: a column of SMILES in any table, `.smi` files, and SDF files.
//!
//! Only `id` and `class` have a meaning beside a molecule. Every other column is one of its properties.

mod described;
mod layout;
mod rows;
pub(super) mod sdf;
pub(super) mod smi;

pub(super) use described::{Described, skeleton};
pub(super) use rows::{MoleculeRows, find_column};
