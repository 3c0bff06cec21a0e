//! Stretch: merges the most tightly linked clusters first, into a binary tree.
//!
//! The affinity of two clusters is `cut / (volume · volume)`. A merge never raises it, so a cluster's last best affinity
//! bounds its next. Instead of a heap, a threshold falls in steps, and each cluster above it merges if it still can. A
//! hub is then read once a step rather than once a merge, and the whole is O(m) for each step that touches it.

use super::clusters::Clusters;
use crate::prefetch::FROM_NODES;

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
        self.waiting.clear();
        self.waiting.extend(clusters.alive().map(|cluster| (cluster, f32::INFINITY)));
        self.due.resize(self.waiting.len(), 0);
        let (mut threshold, is_large) = (f32::INFINITY, self.waiting.len() >= FROM_NODES);
        while !self.waiting.is_empty() {
            let mut count = 0;
            for (index, &(_, bound)) in (0..).zip(&self.waiting) {
                self.due[count] = index;
                count += usize::from(bound >= threshold);
            }
            let before = clusters.branches.len() as u32;
            for (turn, &index) in self.due[..count].iter().enumerate() {
                if is_large && turn + 8 < count {
                    clusters.prefetch([1, 2, 4, 8].map(|ahead| self.waiting[self.due[turn + ahead] as usize].0));
                }
                let (cluster, bound) = &mut self.waiting[index as usize];
                // One that has grown in this step waits for the next, or a hub would be read again for each merge.
                if clusters.branch(*cluster) >= before {
                    continue;
                }
                let volume = clusters.volume(*cluster) as f32;
                let (link, affinity) = clusters.best(*cluster, |link, other| {
                    let other = other as f32;
                    link.weight as f32 * factor(*cluster, link.node) / (volume * other * balance(volume + other))
                });
                *bound = affinity;
                if affinity >= threshold {
                    clusters.merge(*cluster, link);
                    *bound = 0.0;
                }
            }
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

/// About the sixteenth root of `volume`. In a clique all affinities are equal, and this makes small clusters merge first.
#[inline]
fn balance(volume: f32) -> f32 {
    const ONE: u32 = 1.0f32.to_bits();
    f32::from_bits(ONE + ((volume.to_bits() - ONE) >> 4))
}
