//! The published baseline: HCSE (Pan, Zheng and Fan, 2021), as the encoding-tree paper applies it.
//!
//! Each component starts as a root over its leaves. A new level is proposed above the leaves and another below the root,
//! by stretching each module's children into a binary tree and compressing that to two levels. The one that saves more
//! entropy for each node, the sparsest, is inserted, until the tree is high enough. The components' roots then merge.

use std::ops::Range;

use super::clusters::NONE;
use super::greedy::Greedy;
use super::hierarchy::{Hierarchy, Module, ROOT};
use super::logs::Logs;
use super::units::{Contraction, Units};
use crate::graph::{Adjacency, Link};

/// A new level between the nodes of `level` and their parents.
#[derive(Default)]
struct Proposal {
    level: u32,
    sparsity: f64,
    /// The nodes, as modules; empty for the leaves.
    modules: Vec<u32>,
    /// For each node, a name that it shares with its new siblings.
    groups: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Hcse {
    component: Adjacency,
    tree: Hierarchy,
    levels: [Contraction; 2],
    proposer: Proposer,
}

impl Hcse {
    /// Fills `whole`. Each component of `graph` is a range of nodes, as in canonical order.
    pub fn build(&mut self, graph: &Adjacency, volumes: &[u32], height: u32, whole: &mut Hierarchy) {
        whole.reset(height, volumes.iter().sum());
        while whole.leaf_parents.len() < volumes.len() {
            let volumes = &volumes[self.take_component(graph, whole.leaf_parents.len() as u32)];
            self.tree.reset_flat(volumes);
            while self.tree.height() < height {
                let proposal = self.sparsest_level(volumes);
                insert(&proposal, volumes, &mut self.tree);
            }
            let offset = whole.modules.len() as u32 - 1;
            let moved = |module: u32| if module == ROOT { ROOT } else { module + offset };
            whole.leaf_parents.extend(self.tree.leaf_parents.iter().map(|&parent| moved(parent)));
            whole.modules.extend(self.tree.modules[1..].iter().map(|old| Module { parent: moved(old.parent), ..*old }));
        }
    }

    fn take_component(&mut self, graph: &Adjacency, first: u32) -> Range<usize> {
        self.component.clear();
        let (mut node, mut last) = (first, first);
        while node <= last {
            let links = graph.of(node);
            last = links.last().map_or(last, |link| link.node.max(last));
            self.component.push(links.iter().map(|link| Link { node: link.node - first, weight: link.weight }));
            node += 1;
        }
        first as usize..node as usize
    }

    fn sparsest_level(&mut self, volumes: &[u32]) -> Proposal {
        let mut parents = self.tree.leaf_parents.clone();
        let leaves = Units { graph: &self.component, volumes, inner: &[], parents: &mut parents, level: 0 };
        let bottom = self.proposer.propose(&leaves, &self.tree);
        if self.tree.height() == 1 {
            return bottom;
        }
        let [mut here, mut below] = self.levels.each_mut();
        here.level_above(&leaves, &self.tree);
        for _ in 2..self.tree.height() {
            std::mem::swap(&mut here, &mut below);
            here.level_above(&below.units(), &self.tree);
        }
        let top = self.proposer.propose(&here.units(), &self.tree);
        if top.sparsity > bottom.sparsity { Proposal { modules: here.names.clone(), ..top } } else { bottom }
    }
}

#[derive(Default)]
struct Proposer {
    logs: Logs,
    greedy: Greedy,
}

impl Proposer {
    fn propose(&mut self, units: &Units, tree: &Hierarchy) -> Proposal {
        let (groups, volumes) = self.greedy.group(units, tree);
        let mut saved = 0.0;
        for (unit, (&parent, &group)) in (0..).zip(units.parents.iter().zip(&groups)) {
            let within = units.graph.of(unit).iter().filter(|link| groups[link.node as usize] == group);
            let bits = self.logs.of(tree.modules[parent as usize].volume) - self.logs.of(volumes(group));
            saved += f64::from(within.map(|link| link.weight).sum::<u32>()) * bits;
        }
        Proposal { level: units.level, sparsity: saved / groups.len() as f64, modules: Vec::new(), groups }
    }
}

/// Keeps volumes current but not own weights, which only the refined method reads.
fn insert(proposal: &Proposal, leaf_volumes: &[u32], tree: &mut Hierarchy) {
    tree.modules.iter_mut().for_each(|module| module.level += u32::from(module.level > proposal.level));
    let mut made = vec![NONE; 2 * proposal.groups.len()];
    for (node, &group) in proposal.groups.iter().enumerate() {
        let next = tree.modules.len() as u32;
        let (parent, volume) = match proposal.modules.get(node).map(|&module| &mut tree.modules[module as usize]) {
            Some(module) => (&mut module.parent, module.volume),
            None => (&mut tree.leaf_parents[node], leaf_volumes[node]),
        };
        let module = made[group as usize].min(next);
        made[group as usize] = module;
        let parent = std::mem::replace(parent, module);
        if module == next {
            tree.modules.push(Module { parent, volume: 0, own: 0, level: proposal.level + 1 });
        }
        tree.modules[module as usize].volume += volume;
    }
}
