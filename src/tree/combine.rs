//! Takes the better parts of two trees.
//!
//! Where some top modules of one tree cover the same nodes as some of the other, either set can stand in for the other
//! with no effect on the rest. On a large graph a new attempt is better in some such regions and worse in others.

use petgraph::unionfind::UnionFind;

use super::clusters::NONE;
use super::hierarchy::{Hierarchy, Module, ROOT};
use super::logs::Logs;

/// Gives `best` the modules of `other` in each region where they cost less. O(n · height).
pub(super) fn combine(best: &mut Hierarchy, other: &Hierarchy, logs: Logs) {
    // The other tree's modules are numbered after the best's.
    let offset = best.modules.len() as u32;
    let mut regions = UnionFind::<u32>::new(best.modules.len() + other.modules.len());
    for (tree, offset) in [(&*best, 0), (other, offset)] {
        for (index, module) in (offset..).zip(&tree.modules).filter(|(_, module)| module.parent != ROOT) {
            regions.union(index, module.parent + offset);
        }
    }
    for (&ours, &theirs) in best.leaf_parents.iter().zip(&other.leaf_parents) {
        regions.union(ours, theirs + offset);
    }
    let regions = regions.into_labeling();
    let (our_regions, their_regions) = regions.split_at(offset as usize);

    // An edge costs its weight times log₂ of the volume of its lowest common ancestor: a module saves the rest.
    let root_log = logs.of(best.modules[ROOT as usize].volume);
    let saved = |module: &Module| f64::from(module.own) * (root_log - logs.of(module.volume));
    let mut savings = vec![(0.0, 0.0); regions.len()];
    best.modules.iter().zip(our_regions).for_each(|(module, &region)| savings[region as usize].0 += saved(module));
    other.modules.iter().zip(their_regions).for_each(|(module, &region)| savings[region as usize].1 += saved(module));
    let taken = |region: u32| savings[region as usize].1 > savings[region as usize].0 * (1.0 + 1e-12);

    let mut root_own = best.modules[ROOT as usize].own;
    for (module, _) in best.modules.iter_mut().zip(our_regions).filter(|&(_, &region)| taken(region)) {
        root_own += std::mem::take(&mut module.own);
        module.volume = 0;
    }
    let mut numbers = vec![NONE; other.modules.len()];
    numbers[ROOT as usize] = ROOT;
    for (index, &module) in other.modules.iter().enumerate().filter(|&(index, _)| taken(their_regions[index])) {
        root_own -= module.own;
        numbers[index] = best.modules.len() as u32;
        best.modules.push(module);
    }
    best.modules[ROOT as usize].own = root_own;
    best.modules[offset as usize..].iter_mut().for_each(|module| module.parent = numbers[module.parent as usize]);
    for (ours, &theirs) in best.leaf_parents.iter_mut().zip(&other.leaf_parents) {
        if numbers[theirs as usize] != NONE {
            *ours = numbers[theirs as usize];
        }
    }
}
