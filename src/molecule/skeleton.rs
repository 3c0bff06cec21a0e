//! From a molecule as a text spelled it to the graph of its heavy atoms, which is the same for every spelling.

use std::fmt::Write;

use chematic_core::{AtomIdx, BondEntry, BondOrder, Molecule, kekulize_with};
use petgraph::graph::UnGraph;
use petgraph::visit::EdgeRef;

use super::atom::Atom;
use super::error::MoleculeError;
use super::valence;
use crate::graph::{EdgeList, Graph, GraphParts, Labels};

const HYDROGEN: u8 = 1;
const CARBON: u8 = 6;
const NITROGEN: u8 = 7;
const OXYGEN: u8 = 8;
const PHOSPHORUS: u8 = 15;
const HEAVY_HALOGENS: [u8; 3] = [17, 35, 53];

/// The heavy atoms of a molecule, and the bonds between them.
#[derive(Debug)]
pub(crate) struct Skeleton {
    pub graph: Graph,
    /// Each node's index among the input's atoms, where a hydrogen before it makes that another number than its own.
    pub node_names: Option<Vec<String>>,
    /// Whether an atom has more bonds than its element allows. Published data sets have such slips, and the graph is
    /// in no doubt.
    pub has_excess_bonds: bool,
}

/// What an atom's bonds add up to.
#[derive(Clone, Copy, Default)]
struct Bonding {
    /// Their orders and the stated hydrogens. An aromatic bond counts as single.
    used: u32,
    has_aromatic: bool,
    has_multiple: bool,
    heavy_neighbours: u32,
    hydrogen_neighbours: u32,
}

fn element(molecule: &Molecule, index: AtomIdx) -> u8 {
    let atom = molecule.atom(index);
    if atom.wildcard { 0 } else { atom.element.atomic_number() }
}

/// How much of the valence of `end` a bond takes up.
fn share(bond: &BondEntry, end: AtomIdx) -> u32 {
    match bond.order {
        BondOrder::Dative => u32::from(bond.atom2 == end),
        BondOrder::QueryAny => 0,
        order => order.order_int().into(),
    }
}

fn bondings(molecule: &Molecule) -> Vec<Bonding> {
    let stated = |(_, atom): (_, &chematic_core::Atom)| u32::from(atom.hydrogen_count.unwrap_or(0));
    let mut bondings: Vec<_> =
        molecule.atoms().map(stated).map(|used| Bonding { used, ..Bonding::default() }).collect();
    for (_, bond) in molecule.bonds() {
        for (end, other) in [(bond.atom1, bond.atom2), (bond.atom2, bond.atom1)] {
            let bonding = &mut bondings[end.0 as usize];
            let is_to_hydrogen = element(molecule, other) == HYDROGEN;
            bonding.used += share(bond, end);
            bonding.has_aromatic |= bond.order == BondOrder::Aromatic;
            bonding.has_multiple |= share(bond, end) > 1;
            bonding.heavy_neighbours += u32::from(!is_to_hydrogen);
            bonding.hydrogen_neighbours += u32::from(is_to_hydrogen);
        }
    }
    bondings
}

/// Respells the groups that are written with charges or without, such as nitro as `[N+](=O)[O-]` or `N(=O)=O`, with them.
/// Says whether there was one.
fn separate_charges(molecule: &mut Molecule, bondings: &[Bonding]) -> bool {
    let mut moves = Vec::new();
    for ((centre, atom), bonding) in molecule.atoms().zip(bondings).filter(|(_, bonding)| bonding.has_multiple) {
        let bonded = |wanted: u8, order: BondOrder| {
            let molecule = &*molecule;
            molecule.neighbors(centre).filter(move |&(other, bond)| {
                element(molecule, other) == wanted
                    && molecule.atom(other).charge == 0
                    && molecule.bond(bond).order == order
            })
        };
        let oxygens = || bonded(OXYGEN, BondOrder::Double);
        let is_ylide = || bonded(CARBON, BondOrder::Double).chain(bonded(NITROGEN, BondOrder::Double)).count() > 0;
        let is_oxide = || molecule.neighbors(centre).all(|(other, _)| element(molecule, other) == OXYGEN);
        let partners: Vec<_> = match (element(molecule, centre), bonding.used + u32::from(bonding.has_aromatic)) {
            _ if atom.charge != 0 => continue,
            (NITROGEN, 5) => oxygens().chain(bonded(NITROGEN, BondOrder::Triple)).take(1).collect(),
            (PHOSPHORUS, 5) if is_ylide() => oxygens().take(1).collect(),
            (halogen, 3 | 5 | 7) if HEAVY_HALOGENS.contains(&halogen) && is_oxide() => oxygens().collect(),
            _ => continue,
        };
        moves.extend(partners.into_iter().map(|(partner, bond)| (centre, partner, bond)));
    }
    for &(centre, partner, bond) in &moves {
        let is_triple = molecule.bond(bond).order == BondOrder::Triple;
        molecule.set_bond_order(bond, if is_triple { BondOrder::Double } else { BondOrder::Single });
        molecule.set_charge(centre, molecule.atom(centre).charge + 1);
        molecule.set_charge(partner, -1);
    }
    !moves.is_empty()
}

/// Whether each node lies on a cycle, which it does if one of its edges is no bridge.
fn ring_members(degrees: impl Iterator<Item = u32>, pairs: &[[u32; 2]]) -> Vec<bool> {
    let mut ring_bonds: Vec<_> = degrees.collect();
    let mut graph = UnGraph::<(), ()>::with_capacity(ring_bonds.len(), pairs.len());
    graph.extend_with_edges(pairs.iter().map(|&[a, b]| (a, b)));
    for bridge in petgraph::algo::bridges(&graph) {
        ring_bonds[bridge.source().index()] -= 1;
        ring_bonds[bridge.target().index()] -= 1;
    }
    ring_bonds.into_iter().map(|bonds| bonds > 0).collect()
}

impl Skeleton {
    pub(super) fn of(mut molecule: Molecule) -> Result<Self, MoleculeError> {
        let mut bonds = bondings(&molecule);
        if separate_charges(&mut molecule, &bonds) {
            bonds = bondings(&molecule);
        }
        let bonding = |index: AtomIdx| bonds[index.0 as usize];
        let room = |index| valence::room(element(&molecule, index), molecule.atom(index).charge, bonding(index).used);
        // Such an atom has one double bond among its aromatic ones in any Kekulé form, so none need be chosen.
        let takes_double = |index| bonding(index).has_aromatic && !bonding(index).has_multiple && room(index) > 0;

        let heavy: Vec<_> =
            molecule.atoms().map(|(index, _)| index).filter(|&index| element(&molecule, index) != HYDROGEN).collect();
        let mut nodes = vec![None; molecule.atom_count()];
        for (node, index) in (0..).zip(&heavy) {
            nodes[index.0 as usize] = Some(node);
        }
        let ends = |bond: &BondEntry| Some([nodes[bond.atom1.0 as usize]?, nodes[bond.atom2.0 as usize]?]);
        let pairs: Vec<_> = molecule.bonds().filter_map(|(_, bond)| ends(bond)).collect();
        let in_ring = ring_members(heavy.iter().map(|&index| bonding(index).heavy_neighbours), &pairs);

        let mut labels = Vec::with_capacity(heavy.len());
        let mut has_excess_bonds = false;
        for (&index, in_ring) in heavy.iter().zip(in_ring) {
            let written = molecule.atom(index);
            if !in_ring && (written.aromatic || bonding(index).has_aromatic) {
                return Err(MoleculeError::AromaticChain(index.0 as usize));
            }
            let own = written.hydrogen_count.map_or_else(|| room(index) - u32::from(takes_double(index)), u32::from);
            let small = |count: u32| u8::try_from(count).map_err(|_| MoleculeError::Crowded(index.0 as usize));
            let atom = Atom {
                element: element(&molecule, index),
                degree: small(bonding(index).heavy_neighbours)?,
                charge: written.charge,
                hydrogens: small(own + bonding(index).hydrogen_neighbours)?,
                in_ring,
            };
            has_excess_bonds |= valence::is_excessive(atom.element, atom.charge, bonding(index).used);
            let mut label = String::with_capacity(16);
            write!(label, "{atom}").expect("text can be written to memory");
            labels.push(label);
        }
        // A wildcard may take a double bond or not.
        if !molecule.atoms().any(|(index, atom)| atom.wildcard && bonding(index).has_aromatic) {
            kekulize_with(&molecule, takes_double).map_err(|_| MoleculeError::NoKekuleForm)?;
        }

        let is_shifted = heavy.last().is_some_and(|last| last.0 as usize >= heavy.len());
        let node_names = is_shifted.then(|| heavy.iter().map(|index| index.0.to_string()).collect());
        let parts = GraphParts {
            num_nodes: heavy.len(),
            edges: EdgeList { pairs, ..EdgeList::default() },
            node_labels: Some(Labels::Text(labels)),
            node_attributes: None,
        };
        let graph = Graph::try_new(parts).map_err(|error| MoleculeError::Syntax(error.to_string()))?;
        Ok(Self { graph, node_names, has_excess_bonds })
    }
}
