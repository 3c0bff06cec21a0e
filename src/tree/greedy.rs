//! HCSE's own stretch and compress, each greedy by the change in entropy.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::clusters::{Branch, Clusters, NONE};
use super::hierarchy::Hierarchy;
use super::logs::Logs;
use super::units::Units;

/// Exact greed is quadratic around a hub, so a merge with a cluster of this many links need only be nearly the best.
const HUB_LINKS: usize = 512;
const NEARLY: f32 = 0.95;

#[derive(Default)]
pub(super) struct Greedy {
    logs: Logs,
    clusters: Clusters,
}

impl Greedy {
    /// Groups sibling units. Returns each unit's group, a number below twice the units', and the groups' volumes.
    pub fn group(&mut self, units: &Units, tree: &Hierarchy) -> (Vec<u32>, impl Fn(u32) -> u32) {
        self.stretch(units, tree);
        (self.compress(units, tree), |group| self.clusters.branches[group as usize].volume)
    }

    /// Merges the pair of siblings whose union as one module saves most, until no linked pair is left.
    fn stretch(&mut self, units: &Units, tree: &Hierarchy) {
        let (clusters, logs, count) = (&mut self.clusters, self.logs, units.volumes.len());
        clusters.start(units.graph, units.volumes);
        let cut = |unit| units.graph.of(unit).iter().map(|link| link.weight).sum::<u32>();
        let mut inner: Vec<_> =
            (0..).zip(units.volumes).map(|(unit, volume)| f64::from((volume - cut(unit)) / 2)).collect();
        // Bounds on each cluster's best score, as bits. An entry of the heap counts only while it agrees.
        let mut bounds = vec![f32::INFINITY.to_bits(); count];
        let mut heap: BinaryHeap<_> = (0..).zip(&bounds).map(|(cluster, &bound)| (bound, Reverse(cluster))).collect();
        while let Some((bound, Reverse(cluster))) = heap.pop() {
            if bound != bounds[cluster as usize] {
                continue;
            }
            let (parent, volume) = (units.parents[cluster as usize], clusters.volume(cluster));
            let above = logs.of(tree.modules[parent as usize].volume);
            let (link, score) = clusters.best(cluster, |link, other| {
                if units.parents[link.node as usize] != parent {
                    return 0.0;
                }
                let log = logs.of(volume + other);
                let lost = inner[cluster as usize] * (log - logs.of(volume))
                    + inner[link.node as usize] * (log - logs.of(other));
                // Scores must be positive, and late merges lose entropy.
                let gain = f64::from(link.weight) * (above - log) - lost;
                (if gain >= 0.0 { 1.0 + gain } else { 1.0 / (1.0 - gain) }) as f32
            });
            bounds[cluster as usize] = 0;
            if score == 0.0 {
                continue;
            }
            let hub = clusters.num_links(cluster) + clusters.num_links(link.node) > HUB_LINKS;
            let (next, bound) = if score >= f32::from_bits(bound) * if hub { NEARLY } else { 1.0 } {
                inner[link.node as usize] += inner[cluster as usize] + f64::from(link.weight);
                clusters.merge(cluster, link);
                (link.node, if hub { score * NEARLY } else { f32::INFINITY })
            } else {
                (cluster, score)
            };
            bounds[next as usize] = bound.to_bits();
            heap.push((bound.to_bits(), Reverse(next)));
        }
    }

    /// Drops the cheapest branch that is above or below another, until none is. Returns each unit's remaining branch,
    /// or the unit itself.
    fn compress(&mut self, units: &Units, tree: &Hierarchy) -> Vec<u32> {
        let (branches, count) = (&mut self.clusters.branches, units.volumes.len());
        let mut above = vec![0; branches.len()];
        let mut below = vec![0; branches.len()];
        for (index, branch) in branches.iter().enumerate() {
            if let Some(&parent) = units.parents.get(index) {
                above[index] = tree.modules[parent as usize].volume;
            }
            if branch.parent != NONE {
                above[branch.parent as usize] = above[index];
                below[branch.parent as usize] += u32::from(index >= count);
            }
        }
        let mut dropped = vec![false; branches.len()];
        // Costs only rise, so a branch's old cost is a bound, and it is priced again when its turn comes.
        let mut heap: BinaryHeap<_> = (count..branches.len()).map(|branch| Reverse((0, branch))).collect();
        while let Some(Reverse((bound, index))) = heap.pop() {
            let parent = kept_parent(branches, &dropped, index);
            if parent == NONE && below[index] == 0 {
                continue;
            }
            let Branch { volume, own, .. } = branches[index];
            let parent_volume = branches.get(parent as usize).map_or(above[index], |parent| parent.volume);
            let cost = (f64::from(own) * (self.logs.of(parent_volume) - self.logs.of(volume))).to_bits();
            if cost > bound {
                heap.push(Reverse((cost, index)));
                continue;
            }
            dropped[index] = true;
            if parent != NONE {
                branches[parent as usize].own += own;
                below[parent as usize] = below[parent as usize] + below[index] - 1;
            }
        }
        let group =
            |unit| Some(kept_parent(branches, &dropped, unit)).filter(|&kept| kept != NONE).unwrap_or(unit as u32);
        (0..count).map(group).collect()
    }
}

/// The nearest ancestor that is not dropped. Shortens the path to it.
fn kept_parent(branches: &mut [Branch], dropped: &[bool], mut index: usize) -> u32 {
    let mut kept = branches[index].parent;
    while dropped.get(kept as usize) == Some(&true) {
        kept = branches[kept as usize].parent;
    }
    while branches[index].parent != kept {
        index = std::mem::replace(&mut branches[index].parent, kept) as usize;
    }
    kept
}
