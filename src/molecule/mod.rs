//! Molecules as graphs.
//!
//! The nodes are the heavy atoms in the order of the input, and each one's label spells an [`Atom`]. Bonds carry no order
//! and atoms no aromaticity, so the Kekulé and the aromatic spelling of a molecule are the same graph. The labels alone
//! say that a graph is a molecule, so it stays one in shards and in any other format that keeps them.

mod atom;
mod error;
mod scaffold;
mod sdf;
mod skeleton;
mod smiles;
mod valence;

pub use atom::{Atom, atoms};
pub use error::MoleculeError;
pub use scaffold::scaffold;
pub(crate) use sdf::SdfRecord;
pub(crate) use skeleton::Skeleton;
pub use smiles::from_smiles;
