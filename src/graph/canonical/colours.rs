//! The first rounds of colour refinement, by hashing. They settle most graphs far sooner than splitting cells would.

use rayon::prelude::*;

use crate::graph::{Adjacency, Graph, Link};

/// Paths and grids need as many rounds as they are long; the partition finishes those in near-linear time.
const MAX_ROUNDS: usize = 12;

/// Spreads a value's bits, so that sums of mixed values identify multisets.
#[inline]
pub(super) fn mix(value: u64) -> u64 {
    let product = u128::from(value ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
    let folded = product as u64 ^ (product >> 64) as u64;
    (folded ^ folded >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
}

#[derive(Default)]
pub(super) struct Colours {
    values: Vec<u64>,
    sums: Vec<u64>,
    seen: Vec<u64>,
}

impl Colours {
    pub fn values(&self) -> &[u64] {
        &self.values
    }

    /// Colours each node by its `initial` colour and its surroundings. Returns whether more rounds would add nothing.
    pub fn refine(
        &mut self,
        graph: &Graph,
        weights: &[u32],
        links: &Adjacency,
        initial: impl Fn(usize) -> u64,
    ) -> bool {
        let nodes = graph.num_nodes();
        self.values.clear();
        self.values.extend((0..nodes).map(initial));
        self.sums.clear();
        self.sums.resize(nodes, 0);
        let mut before = 0;
        for _ in 0..MAX_ROUNDS {
            let count = if graph.is_large() {
                self.shared_round(links)
            } else {
                self.round(graph, weights);
                count(self.values.iter().copied(), nodes, &mut self.seen)
            };
            if count == before || count == nodes {
                return true;
            }
            before = count;
        }
        false
    }

    fn round(&mut self, graph: &Graph, weights: &[u32]) {
        let (values, sums) = (&mut self.values[..], &mut self.sums[..]);
        let mut add = |[a, b]: [u32; 2], factor: u64| {
            sums[a as usize] = sums[a as usize].wrapping_add(values[b as usize].wrapping_mul(factor));
            sums[b as usize] = sums[b as usize].wrapping_add(values[a as usize].wrapping_mul(factor));
        };
        if graph.weights().is_some() {
            graph.edges().iter().zip(weights).for_each(|(&edge, &weight)| add(edge, weight_key(weight)));
        } else {
            graph.edges().iter().for_each(|&edge| add(edge, weight_key(1)));
        }
        for (value, sum) in values.iter_mut().zip(sums) {
            *value = mix(value.rotate_left(17) ^ std::mem::take(sum));
        }
    }

    /// The same round on the threads of the present pool. Returns the number of different colours.
    fn shared_round(&mut self, graph: &Adjacency) -> usize {
        let values = &self.values;
        let term = |link: &Link| {
            values[link.node as usize].wrapping_mul(if link.weight == 1 { 1 } else { weight_key(link.weight) })
        };
        self.sums.par_iter_mut().enumerate().with_min_len(1 << 12).for_each(|(node, next)| {
            let sum = graph.of(node as u32).iter().map(term).fold(0, u64::wrapping_add);
            *next = mix(values[node].rotate_left(17) ^ sum);
        });
        std::mem::swap(&mut self.values, &mut self.sums);

        let shares = rayon::current_num_threads() as u64;
        let in_share = |share| self.values.iter().copied().filter(move |value| ((value >> 32) * shares) >> 32 == share);
        (0..shares)
            .into_par_iter()
            .map(|share| count(in_share(share), in_share(share).count() / 2, &mut Vec::new()))
            .sum()
    }
}

/// The number of different `colours`. They may be up to twice as many as `expected`.
#[inline]
fn count(colours: impl Iterator<Item = u64>, expected: usize, seen: &mut Vec<u64>) -> usize {
    let mask = (4 * expected).max(4).next_power_of_two() - 1;
    seen.clear();
    seen.resize(mask + 1, 0);
    let mut count = 0;
    for colour in colours {
        let mut slot = colour as usize & mask;
        while seen[slot].min(seen[slot] ^ colour) != 0 {
            slot = (slot + 1) & mask;
        }
        count += usize::from(seen[slot] == 0);
        seen[slot] = colour;
    }
    count
}

/// An odd hash of a weight; 1 for a weight of 1.
#[inline]
pub(super) fn weight_key(weight: u32) -> u64 {
    (mix(weight.into()) ^ mix(1)) | 1
}
