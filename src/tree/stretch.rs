//! Stretch: merges the most tightly linked clusters first, into a binary tree.
//!
//! The affinity of two clusters is `cut / (volume · volume)`. A merge never raises it, so a cluster's last best affinity
//! bounds its next. Instead of a heap, a threshold falls in steps, and each cluster above it merges if it still can. A
//! hub is then read once a step rather than once a merge, and the whole is O(m) for each step that touches it.

use super::clusters::Clusters;
use super::large::PerThread;
use crate::graph::Link;

/// Threads survey this share of a step's clusters at a time, so that few of their choices are out of date.
const TURNS: usize = 16;

#[derive(Default)]
pub(super) struct Stretcher {
    /// The clusters that may still merge, each with the bound on its affinity.
    waiting: Vec<(u32, f32)>,
    due: Vec<u32>,
}

impl Stretcher {
    /// Merges until no pair is left. The threshold falls by the factor `step`. `factor` scales the affinity of a pair,
    /// and forbids it with 0.
    pub fn stretch(&mut self, clusters: &mut Clusters, step: f32, mut factor: impl FnMut(u32, u32) -> f32) {
        self.in_steps(clusters, step, |clusters, waiting, due, threshold| {
            let before = clusters.branches.len() as u32;
            for &index in due {
                let (cluster, bound) = &mut waiting[index as usize];
                // One that has grown in this step waits for the next, or a hub would be read again for each merge.
                if clusters.branch(*cluster) < before {
                    let volume = clusters.volume(*cluster);
                    let best = clusters
                        .best(*cluster, |link, other| affinity(volume, link, other, factor(*cluster, link.node)));
                    *bound = merge_above(threshold, *cluster, best, clusters);
                }
            }
        });
    }

    /// The same without factors, on the threads of the present pool. They find many clusters' best links at once, and one
    /// thread merges in order, and looks again where a choice has merged meanwhile. So the threads decide nothing.
    pub fn stretch_shared(&mut self, clusters: &mut Clusters, step: f32) {
        let tallies = PerThread::new();
        let score = |volume, link, other| affinity(volume, link, other, 1.0);
        self.in_steps(clusters, step, |clusters, waiting, due, threshold| {
            let before = clusters.branches.len() as u32;
            for turn in due.chunks((due.len() / TURNS).max(TURNS)) {
                let mut turn = turn.to_vec();
                turn.retain(|&index| clusters.branch(waiting[index as usize].0) < before);
                let chosen: Vec<_> = turn.iter().map(|&index| waiting[index as usize].0).collect();
                let surveyed = clusters.branches.len() as u32;
                for (index, mut best) in turn.into_iter().zip(clusters.survey(&chosen, &tallies, score)) {
                    let (cluster, bound) = &mut waiting[index as usize];
                    if clusters.branch(*cluster) >= before {
                        continue;
                    }
                    if best.1 >= threshold && !clusters.is_unchanged(best.0.node, surveyed) {
                        let volume = clusters.volume(*cluster);
                        best = clusters.best(*cluster, |link, other| score(volume, link, other));
                    }
                    *bound = merge_above(threshold, *cluster, best, clusters);
                }
            }
        });
    }

    /// Lowers the threshold until no cluster waits. `take_step` gets all that wait, and the places of those that are due.
    #[inline]
    fn in_steps(
        &mut self,
        clusters: &mut Clusters,
        step: f32,
        mut take_step: impl FnMut(&mut Clusters, &mut [(u32, f32)], &[u32], f32),
    ) {
        self.waiting.clear();
        self.waiting.extend(clusters.alive().map(|cluster| (cluster, f32::INFINITY)));
        self.due.resize(self.waiting.len(), 0);
        let mut threshold = f32::INFINITY;
        while !self.waiting.is_empty() {
            let mut count = 0;
            for (index, &(_, bound)) in (0..).zip(&self.waiting) {
                self.due[count] = index;
                count += usize::from(bound >= threshold);
            }
            take_step(clusters, &mut self.waiting, &self.due[..count], threshold);
            let (mut kept, mut highest) = (0, 0);
            for index in 0..self.waiting.len() {
                let (cluster, bound) = self.waiting[index];
                self.waiting[kept] = (cluster, bound);
                kept += usize::from(bound > 0.0);
                highest = bound.to_bits().max(highest);
            }
            self.waiting.truncate(kept);
            threshold = f32::from_bits(highest).min(threshold) * step;
        }
    }
}

#[inline]
fn affinity(volume: u32, link: Link, other: u32, factor: f32) -> f32 {
    let [volume, other] = [volume as f32, other as f32];
    link.weight as f32 * factor / (volume * other * balance(volume + other))
}

/// Merges `cluster` along its best link if that reaches the `threshold`, and gives its new bound.
#[inline]
fn merge_above(threshold: f32, cluster: u32, (link, affinity): (Link, f32), clusters: &mut Clusters) -> f32 {
    if affinity < threshold {
        return affinity;
    }
    clusters.merge(cluster, link);
    0.0
}

/// About the sixteenth root of `volume`. In a clique all affinities are equal, and this makes small clusters merge first.
#[inline]
fn balance(volume: f32) -> f32 {
    const ONE: u32 = 1.0f32.to_bits();
    f32::from_bits(ONE + ((volume.to_bits() - ONE) >> 4))
}
