//! One record of an SDF file, in the V2000 or the V3000 layout.

use chematic_core::{AtomIdx, BondOrder, Element, Molecule, MoleculeBuilder};
use sdfrust::{SdfError, SdfParser};

use super::error::MoleculeError;
use super::skeleton::Skeleton;
use super::valence;

/// What stands for any atom or group.
const WILDCARDS: [&str; 5] = ["*", "A", "Q", "R", "R#"];

pub(crate) struct SdfRecord {
    /// The first line, which may be empty.
    pub title: String,
    /// The data items, in the order of their names.
    pub items: Vec<(String, String)>,
    pub skeleton: Result<Skeleton, MoleculeError>,
}

impl SdfRecord {
    pub fn parse(text: &[u8]) -> Result<Self, SdfError> {
        let mut record = SdfParser::new(text).parse_molecule()?.ok_or(SdfError::EmptyFile)?;
        let mut items: Vec<_> = record.properties.drain().collect();
        items.sort();
        let skeleton = molecule(&record).and_then(Skeleton::of);
        Ok(Self { title: record.name, items, skeleton })
    }
}

fn molecule(record: &sdfrust::Molecule) -> Result<Molecule, MoleculeError> {
    let mut builder = MoleculeBuilder::with_capacity(record.atoms.len(), record.bonds.len());
    for (index, atom) in record.atoms.iter().enumerate() {
        let unknown = || MoleculeError::Syntax(format!("atom {index} is {:?}, which is no element", atom.element));
        builder
            .add_atom(chematic_core::Atom { charge: atom.formal_charge, ..bare(&atom.element).ok_or_else(unknown)? });
    }
    for bond in &record.bonds {
        let invalid =
            |cause| MoleculeError::Syntax(format!("the bond of atoms {} and {} {cause}", bond.atom1, bond.atom2));
        let order = match bond.order {
            sdfrust::BondOrder::Single => BondOrder::Single,
            sdfrust::BondOrder::Double => BondOrder::Double,
            sdfrust::BondOrder::Triple => BondOrder::Triple,
            sdfrust::BondOrder::Aromatic => BondOrder::Aromatic,
            sdfrust::BondOrder::Coordination => BondOrder::Dative,
            sdfrust::BondOrder::Any => BondOrder::QueryAny,
            sdfrust::BondOrder::Hydrogen => continue,
            _ => return Err(invalid("is a query, with a choice of orders")),
        };
        if bond.atom1 == bond.atom2 {
            return Err(invalid("joins an atom to itself"));
        }
        let added = builder.add_bond(AtomIdx(bond.atom1 as u32), AtomIdx(bond.atom2 as u32), order);
        added.map_err(|_| invalid("is listed twice"))?;
    }
    let mut molecule = builder.build();
    for (index, atom) in (0..).map(AtomIdx).zip(&record.atoms) {
        if let Some(hydrogens) = stated_hydrogens(&molecule, index, atom) {
            molecule.set_hydrogen_count(index, Some(hydrogens));
        }
    }
    Ok(molecule)
}

fn bare(symbol: &str) -> Option<chematic_core::Atom> {
    let is_numbered_group = symbol.strip_prefix('R').is_some_and(|number| number.parse::<u8>().is_ok());
    if WILDCARDS.contains(&symbol) || is_numbered_group {
        return Some(chematic_core::Atom::wildcard());
    }
    // Older programs write `CL`.
    let (first, rest) = symbol.split_at_checked(1)?;
    let symbol = if ["D", "T"].contains(&symbol) { "H".to_owned() } else { first.to_owned() + &rest.to_lowercase() };
    Element::from_symbol(&symbol).map(chematic_core::Atom::new)
}

/// The hydrogens of an atom that states its valence or is a radical, where the usual valence would give too many.
fn stated_hydrogens(molecule: &Molecule, index: AtomIdx, atom: &sdfrust::Atom) -> Option<u8> {
    /// The valence field's way to say zero.
    const NO_BONDS: u8 = 15;
    const DOUBLET: u8 = 2;

    if atom.valence.is_none() && atom.radical.is_none() && !atom.no_implicit {
        return None;
    }
    let halves = molecule.neighbors(index).map(|(_, bond)| match molecule.bond(bond) {
        bond if bond.order == BondOrder::Aromatic => 3,
        bond if bond.order == BondOrder::Dative && bond.atom1 == index => 0,
        bond => 2 * u32::from(bond.order.order_int()),
    });
    let used = halves.sum::<u32>() / 2;
    let hydrogens = match (atom.valence, atom.radical) {
        (Some(NO_BONDS), _) | (None, None) => 0,
        (Some(valence), _) => u32::from(valence).saturating_sub(used),
        (None, Some(radical)) => {
            let electrons = if radical == DOUBLET { 1 } else { 2 };
            valence::room(molecule.atom(index).element.atomic_number(), atom.formal_charge, used + electrons)
        }
    };
    Some(hydrogens as u8)
}
