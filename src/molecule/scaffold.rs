//! Bemis-Murcko scaffolds: a molecule's rings, the chains that link them, and the atoms doubly bonded to either.

use super::atom::{Atom, atoms};
use super::valence;
use crate::graph::{Canoniser, EdgeList, Graph, GraphParts, Labels};

/// An atom while the side chains are taken off.
#[derive(Clone, Copy, Default)]
struct Site {
    neighbours: u32,
    /// The exclusive or of their numbers, which is the number of the last one left.
    links: u32,
    /// The orders of the bonds that it has lost.
    lost_orders: u32,
    /// Once it is taken off: the atom that held it.
    holder: Option<Holder>,
}

#[derive(Clone, Copy)]
struct Holder {
    node: usize,
    order: u32,
}

/// Takes off atoms with one neighbour until none is left. A side chain is a tree, so the order of each bond follows from
/// what its outer end lacks of its valence.
fn prune(graph: &Graph, atoms: &[Atom]) -> Vec<Site> {
    let mut sites = vec![Site::default(); atoms.len()];
    for &[a, b] in graph.edges() {
        for (end, other) in [(a, b), (b, a)] {
            sites[end as usize].neighbours += 1;
            sites[end as usize].links ^= other;
        }
    }
    for start in 0..sites.len() {
        let mut leaf = start;
        while sites[leaf].neighbours == 1 {
            let Atom { element, charge, hydrogens, .. } = atoms[leaf];
            let order = 1 + valence::room(element, charge, u32::from(hydrogens) + sites[leaf].lost_orders + 1);
            let node = sites[leaf].links as usize;
            sites[leaf].neighbours = 0;
            sites[leaf].holder = Some(Holder { node, order });
            sites[node].neighbours -= 1;
            sites[node].links ^= leaf as u32;
            sites[node].lost_orders += order;
            leaf = node;
        }
    }
    sites
}

/// A hash of the Bemis-Murcko scaffold, without stereochemistry. All acyclic molecules share one. `None` for a graph that
/// is no molecule. It takes near-linear time.
///
/// ```
/// # use entrotree::molecule::{from_smiles, scaffold};
/// let of = |smiles| scaffold(&from_smiles(smiles).unwrap());
/// assert_eq!(of("Cc1ccccc1"), of("OC1=CC=C(Cl)C=C1"));
/// assert_ne!(of("Cc1ccccc1"), of("CC1CCCCC1"));
/// assert_eq!(of("CCO"), of("CC(=O)N"));
/// ```
pub fn scaffold(graph: &Graph) -> Option<u128> {
    let atoms = atoms(graph)?;
    let mut sites = prune(graph, &atoms);
    let mut numbers = vec![None; atoms.len()];
    let mut kept = Vec::new();
    for node in 0..sites.len() {
        let double = sites[node].holder.filter(|holder| holder.order == 2 && sites[holder.node].neighbours > 0);
        if let Some(holder) = double {
            sites[holder.node].lost_orders -= holder.order;
        }
        if double.is_some() || sites[node].neighbours > 0 {
            numbers[node] = Some(kept.len() as u32);
            kept.push(node);
        }
    }
    // Hydrogens take the place of what was lost, and so tell where the double bonds are.
    let label = |&node: &usize| {
        let Atom { element, charge, hydrogens, .. } = atoms[node];
        let added = if valence::valences(element, charge).is_empty() { 0 } else { sites[node].lost_orders };
        [i64::from(element), i64::from(charge), i64::from(hydrogens) + i64::from(added)]
    };
    let pairs = graph.edges().iter().filter_map(|&[a, b]| Some([numbers[a as usize]?, numbers[b as usize]?])).collect();
    let parts = GraphParts {
        num_nodes: kept.len(),
        edges: EdgeList { pairs, ..EdgeList::default() },
        node_labels: Some(Labels::Numbers(kept.iter().map(label).collect())),
        node_attributes: None,
    };
    Some(Canoniser::default().fingerprint(&Graph::try_new(parts).expect("a part of a graph is a graph")))
}
