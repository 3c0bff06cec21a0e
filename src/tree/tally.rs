//! Sums of weights by node, at a cost that follows the nodes touched rather than all of them.

use crate::graph::Link;
use crate::prefetch::prefetch;

#[derive(Default)]
pub(super) struct Tally {
    /// All zero between uses.
    sums: Vec<u32>,
    touched: Vec<u32>,
    count: usize,
}

impl Tally {
    /// Makes room for nodes below `nodes`.
    pub fn reserve(&mut self, nodes: usize) {
        if self.sums.len() < nodes {
            self.sums.resize(nodes, 0);
            self.touched.resize(nodes + 1, 0);
        }
    }

    /// Adds each link's weight to the node that `target` gives for it.
    #[inline]
    pub fn add(&mut self, links: &[Link], mut target: impl FnMut(u32) -> u32) {
        let (sums, touched, mut count) = (&mut self.sums[..], &mut self.touched[..], self.count);
        for link in links {
            let node = target(link.node);
            let sum = &mut sums[node as usize];
            // Written always and kept only if new: a branch here would be mispredicted half the time.
            touched[count] = node;
            count += usize::from(*sum == 0);
            *sum += link.weight;
        }
        self.count = count;
    }

    #[inline]
    pub fn prefetch(&self, node: u32) {
        prefetch(&self.sums, node);
    }

    pub fn sum(&self, node: u32) -> u32 {
        self.sums[node as usize]
    }

    /// Gives the sums in order of first touch, but for that of `skipped`. Must be run to its end.
    #[inline]
    pub fn drain(&mut self, skipped: u32) -> impl Iterator<Item = Link> {
        let touched = &self.touched[..std::mem::take(&mut self.count)];
        let sums = &mut self.sums[..];
        touched
            .iter()
            .map(move |&node| Link { node, weight: std::mem::take(&mut sums[node as usize]) })
            .filter(move |link| link.node != skipped)
    }
}
