//! What the molecular views work out from a molecule's atoms and bonds.

use std::hint::select_unpredictable;

use crate::graph::Graph;
use crate::molecule::{Atom, atoms};

/// Atoms that are more bonds apart make no pair.
const FARTHEST: u32 = 30;

/// A search from one atom goes no further once it has met so many, which keeps the work linear in any graph.
const MOST_MET: usize = 512;

/// Rings of more atoms count as this size.
const LARGEST_RING: u32 = 8;

const CARBON: u8 = 6;
const NITROGEN: u8 = 7;
const OXYGEN: u8 = 8;

/// What an atom does in a molecule, which many different atoms share. Stored models know roles by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "title_case")]
pub(super) enum Role {
    SaturatedCarbon,
    UnsaturatedRingCarbon,
    UnsaturatedChainCarbon,
    BasicNitrogen,
    DonorNitrogen,
    UnsaturatedNitrogen,
    OtherNitrogen,
    DonorOxygen,
    CarbonylOxygen,
    EtherOxygen,
    Halogen,
    SulphurOrPhosphorus,
    OtherElement,
}

/// Two atoms, or one with itself, and the bonds on a shortest path between them.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub ends: [u32; 2],
    pub bonds: u32,
}

pub(super) struct Molecule {
    pub atoms: Vec<Atom>,
    /// How many more bonds each atom has than neighbours. It is the same for every Kekulé form.
    pub unsaturation: Vec<u8>,
    pub roles: Vec<Role>,
    /// The size of each atom's smallest ring, or 0.
    pub rings: Vec<u32>,
    pub pairs: Vec<Pair>,
}

impl Molecule {
    /// `None` for a graph that is no molecule.
    pub fn new(graph: &Graph) -> Option<Self> {
        let atoms = atoms(graph)?;
        let neighbours = Neighbours::new(graph);
        let unsaturation: Vec<u8> = atoms.iter().map(unsaturation).collect();
        let is_saturated_carbon =
            |&atom: &u32| atoms[atom as usize].element == CARBON && unsaturation[atom as usize] == 0;
        let role = |at: usize| role(atoms[at], unsaturation[at] > 0, neighbours.of(at).iter().all(is_saturated_carbon));
        let roles = (0..atoms.len()).map(role).collect();

        let mut search = Search { neighbours: &neighbours, met: [0; MOST_MET + 1], found: vec![UNMET; atoms.len()] };
        let mut pairs = Vec::with_capacity(atoms.len() * atoms.len().min(64));
        let mut rings = Vec::with_capacity(atoms.len());
        for (start, atom) in (0..).zip(&atoms) {
            let ring = search.run(start, &mut pairs);
            rings.push(if atom.in_ring { ring } else { 0 });
        }
        Some(Self { atoms, unsaturation, roles, rings, pairs })
    }
}

fn unsaturation(atom: &Atom) -> u8 {
    let charge = i32::from(atom.charge);
    let valence = match atom.element {
        NITROGEN => 3 + charge,
        OXYGEN => 2 + charge,
        CARBON => 4 - charge.abs(),
        5 | 15 => 3 - charge.abs(),
        16 => 2 - charge.abs(),
        _ => 0,
    };
    (valence - i32::from(atom.degree) - i32::from(atom.hydrogens)).max(0) as u8
}

fn role(atom: Atom, is_unsaturated: bool, is_on_saturated_carbons: bool) -> Role {
    match atom.element {
        CARBON if is_unsaturated && atom.in_ring => Role::UnsaturatedRingCarbon,
        CARBON if is_unsaturated => Role::UnsaturatedChainCarbon,
        CARBON => Role::SaturatedCarbon,
        NITROGEN if !is_unsaturated && is_on_saturated_carbons => Role::BasicNitrogen,
        NITROGEN if atom.hydrogens > 0 => Role::DonorNitrogen,
        NITROGEN if is_unsaturated => Role::UnsaturatedNitrogen,
        NITROGEN => Role::OtherNitrogen,
        OXYGEN if atom.hydrogens > 0 || atom.charge != 0 => Role::DonorOxygen,
        OXYGEN if is_unsaturated => Role::CarbonylOxygen,
        OXYGEN => Role::EtherOxygen,
        9 | 17 | 35 | 53 => Role::Halogen,
        15 | 16 => Role::SulphurOrPhosphorus,
        _ => Role::OtherElement,
    }
}

struct Neighbours {
    starts: Vec<usize>,
    atoms: Vec<u32>,
}

impl Neighbours {
    fn new(graph: &Graph) -> Self {
        // Each atom's run is filled from its end, which leaves its start.
        let mut starts = vec![0; graph.num_nodes() + 1];
        graph.edges().as_flattened().iter().for_each(|&atom| starts[atom as usize] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut atoms = vec![0; 2 * graph.edges().len()];
        for [own, other] in graph.edges().iter().flat_map(|&[a, b]| [[a, b], [b, a]]) {
            starts[own as usize] -= 1;
            atoms[starts[own as usize]] = other;
        }
        Self { starts, atoms }
    }

    fn of(&self, atom: usize) -> &[u32] {
        &self.atoms[self.starts[atom]..self.starts[atom + 1]]
    }
}

/// A breadth-first search.
struct Search<'a> {
    neighbours: &'a Neighbours,
    met: [u32; MOST_MET + 1],
    found: Vec<Found>,
}

#[derive(Clone, Copy)]
struct Found {
    bonds: u32,
    /// The start's neighbour through which it was reached.
    branch: u32,
}

const UNMET: Found = Found { bonds: u32::MAX, branch: 0 };

impl Search<'_> {
    /// Adds the pairs of `start` with the atoms up to it, and returns the size of its smallest ring.
    ///
    /// Whether an atom is new cannot be foreseen, so each is written down, and only a new one is counted.
    fn run(&mut self, start: u32, pairs: &mut Vec<Pair>) -> u32 {
        self.met[0] = start;
        self.found[start as usize] = Found { bonds: 0, branch: start };
        let mut ring = LARGEST_RING;
        let mut met = 1;
        let mut next = 0;
        while next < met {
            let atom = self.met[next];
            next += 1;
            let Found { bonds, branch } = self.found[atom as usize];
            let neighbours = self.neighbours.of(atom as usize);
            if bonds == FARTHEST || met + neighbours.len() > MOST_MET {
                continue;
            }
            for &other in neighbours {
                let found = &mut self.found[other as usize];
                let is_new = found.bonds == UNMET.bonds;
                let closes_ring = !is_new & (found.branch != branch) & (other != start);
                ring = ring.min(select_unpredictable(closes_ring, found.bonds.wrapping_add(bonds + 1), LARGEST_RING));
                let reached = Found { bonds: bonds + 1, branch: if atom == start { other } else { branch } };
                *found = select_unpredictable(is_new, reached, *found);
                self.met[met] = other;
                met += usize::from(is_new);
            }
        }
        let mut end = pairs.len();
        pairs.resize(end + met, Pair { ends: [start; 2], bonds: 0 });
        for &atom in &self.met[..met] {
            let Found { bonds, .. } = std::mem::replace(&mut self.found[atom as usize], UNMET);
            pairs[end] = Pair { ends: [atom, start], bonds };
            end += usize::from(atom <= start);
        }
        pairs.truncate(end);
        ring
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::molecule::from_smiles;

    #[test]
    fn indole_acetic_acid_has_its_rings_roles_and_distances() {
        let molecule = Molecule::new(&from_smiles("OC(=O)Cc1c[nH]c2ccccc12").unwrap()).unwrap();
        assert_eq!(molecule.rings, [0, 0, 0, 0, 5, 5, 5, 5, 6, 6, 6, 6, 5]);
        let roles = [Role::DonorOxygen, Role::UnsaturatedChainCarbon, Role::CarbonylOxygen, Role::SaturatedCarbon];
        assert_eq!(molecule.roles[..4], roles);
        assert_eq!(molecule.roles[5..7], [Role::UnsaturatedRingCarbon, Role::DonorNitrogen]);
        assert_eq!(molecule.pairs.len(), 13 * 14 / 2);
        assert_eq!(molecule.pairs.iter().find(|pair| pair.ends == [0, 9]).unwrap().bonds, 7);
    }
}
