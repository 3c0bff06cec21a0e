//! SMILES.

use super::error::MoleculeError;
use super::skeleton::Skeleton;
use crate::graph::Graph;

/// About a protein of 3,000 residues. Finding a Kekulé form takes more than linear time.
const MAX_BYTES: usize = 64 << 10;

/// The graph of a molecule's heavy atoms, in the order in which `smiles` has them.
///
/// ```
/// # use entrotree::molecule::from_smiles;
/// assert_eq!(from_smiles("c1ccccc1O")?, from_smiles("C1=CC=CC=C1O[H]")?);
/// assert!(from_smiles("C1CC").is_err());
/// # Ok::<(), entrotree::molecule::MoleculeError>(())
/// ```
pub fn from_smiles(smiles: &str) -> Result<Graph, MoleculeError> {
    Skeleton::from_smiles(smiles).map(|skeleton| skeleton.graph)
}

impl Skeleton {
    pub fn from_smiles(smiles: &str) -> Result<Self, MoleculeError> {
        if smiles.len() > MAX_BYTES {
            return Err(MoleculeError::TooLong { bytes: smiles.len(), limit: MAX_BYTES });
        }
        // What ChemAxon's extension adds between bars changes no atom or bond.
        let extended = smiles.trim().strip_suffix('|').and_then(|smiles| smiles.split_once(" |"));
        let smiles = extended.map_or(smiles, |(plain, _)| plain);
        // `parse` reads the same syntax, but goes on to perceive aromaticity, which is of no use here.
        let molecule = chematic_smiles::parse_template(smiles);
        let molecule = molecule.map_err(|error| MoleculeError::Syntax(error.to_string()))?;
        if molecule.atom_count() == 0 {
            return Err(MoleculeError::Syntax("it has no atoms".to_owned()));
        }
        Self::of(molecule)
    }
}
