//! The first rounds of colour refinement, by hashing. They settle most graphs far sooner than splitting cells would.

use crate::graph::Graph;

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
    pub fn refine(&mut self, graph: &Graph, weights: &[u32], initial: impl Fn(usize) -> u64) -> bool {
        let nodes = graph.num_nodes();
        self.values.clear();
        self.values.extend((0..nodes).map(initial));
        self.sums.clear();
        self.sums.resize(nodes, 0);
        let mut before = 0;
        for _ in 0..MAX_ROUNDS {
            self.round(graph, weights);
            let count = self.count();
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

    /// The number of different colours.
    fn count(&mut self) -> usize {
        let mask = (4 * self.values.len()).next_power_of_two() - 1;
        self.seen.clear();
        self.seen.resize(mask + 1, 0);
        let mut count = 0;
        for &value in &self.values {
            let mut slot = value as usize & mask;
            while self.seen[slot].min(self.seen[slot] ^ value) != 0 {
                slot = (slot + 1) & mask;
            }
            count += usize::from(self.seen[slot] == 0);
            self.seen[slot] = value;
        }
        count
    }
}

/// An odd hash of a weight; 1 for a weight of 1.
#[inline]
pub(super) fn weight_key(weight: u32) -> u64 {
    (mix(weight.into()) ^ mix(1)) | 1
}
