//! A heavy atom, and the node label that spells it.

use std::fmt;

use chematic_core::Element;

use crate::graph::{Graph, Labels};

/// A heavy atom. As a node's label it reads `CH3 D1`, `NH2+ D2 ring` or `Cu-3 D4 ring`, which stored models depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Atom {
    /// The atomic number, or 0 for the wildcard `*`.
    pub element: u8,
    /// The number of heavy atoms that it is bonded to.
    pub degree: u8,
    /// The formal charge.
    pub charge: i8,
    /// The hydrogens on it, whether the input wrote them or implied them.
    pub hydrogens: u8,
    /// Whether it lies on a cycle.
    pub in_ring: bool,
}

impl Atom {
    /// The element's symbol, or `*`.
    pub fn symbol(&self) -> &'static str {
        Element::from_atomic_number(self.element).map_or("*", Element::symbol)
    }

    pub(crate) fn from_label(label: &str) -> Option<Self> {
        let (formula, rest) = label.split_once(" D")?;
        let degree = rest.strip_suffix(" ring").unwrap_or(rest);
        let (formula, charge) = formula.split_at(formula.find(['+', '-']).unwrap_or(formula.len()));
        // The H of `Hg` and `He` comes first, and that of a hydrogen never does.
        let (symbol, hydrogens) = formula.split_at(formula.rfind('H').filter(|&at| at > 0).unwrap_or(formula.len()));
        Some(Self {
            element: if symbol == "*" { 0 } else { Element::from_symbol(symbol)?.atomic_number() },
            degree: degree.parse().ok()?,
            charge: match charge {
                "" => 0,
                "+" => 1,
                "-" => -1,
                _ => charge.parse().ok()?,
            },
            hydrogens: match hydrogens {
                "" => 0,
                "H" => 1,
                _ => hydrogens[1..].parse().ok()?,
            },
            in_ring: degree.len() < rest.len(),
        })
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.symbol())?;
        match self.hydrogens {
            0 => {}
            1 => f.write_str("H")?,
            count => write!(f, "H{count}")?,
        }
        match self.charge {
            0 => {}
            1 => f.write_str("+")?,
            -1 => f.write_str("-")?,
            charge => write!(f, "{charge:+}")?,
        }
        write!(f, " D{}", self.degree)?;
        f.write_str(if self.in_ring { " ring" } else { "" })
    }
}

/// The atom that each node stands for. `None` for a graph that is no molecule.
///
/// ```
/// # use entrotree::molecule::{atoms, from_smiles};
/// let atoms = atoms(&from_smiles("c1ccccc1[NH3+]")?).unwrap();
/// assert_eq!(atoms[0].to_string(), "CH D2 ring");
/// assert_eq!((atoms[6].symbol(), atoms[6].charge, atoms[6].hydrogens), ("N", 1, 3));
/// # Ok::<(), entrotree::molecule::MoleculeError>(())
/// ```
pub fn atoms(graph: &Graph) -> Option<Vec<Atom>> {
    let Labels::Text(labels) = graph.node_labels()? else { return None };
    labels.iter().map(|label| Atom::from_label(label)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_gives_back_its_atom() {
        for element in (0..=118).filter(|&element| element != 1) {
            for (hydrogens, charge) in [(0, 0), (1, 1), (3, -1), (12, -3), (0, 2)] {
                let atom = Atom { element, degree: hydrogens + 1, charge, hydrogens, in_ring: charge < 0 };
                assert_eq!(Atom::from_label(&atom.to_string()), Some(atom));
            }
        }
        for label in ["", "C", "Vitamin D3", "C D", "CHx D1", " D1"] {
            assert_eq!(Atom::from_label(label), None, "{label}");
        }
    }
}
