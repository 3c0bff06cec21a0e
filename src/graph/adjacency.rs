//! Weighted neighbour lists on flat arrays.

use super::Graph;

/// Weights are scaled to add up to about this, which leaves every volume room in a `u32`.
const TOTAL_WEIGHT: f64 = (1u32 << 29) as f64;

/// One end of an edge, seen from the other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Link {
    pub node: u32,
    pub weight: u32,
}

/// Every node's links, end to end, so that each edge appears twice.
///
/// Weights are whole numbers. Sums of them are then exact in any order, which trees need both to be reproducible and
/// to survive any number of moves without drift.
#[derive(Clone, Debug, Default)]
pub(crate) struct Adjacency {
    starts: Vec<u32>,
    links: Vec<Link>,
}

impl Adjacency {
    pub fn num_nodes(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether scratch space for this graph is better given back after each stage than kept for the next graph.
    pub fn is_huge(&self) -> bool {
        self.starts.len() + self.links.len() > 1 << 18
    }

    /// Where each node's links start.
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    /// All nodes' links.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    #[inline]
    pub fn of(&self, node: u32) -> &[Link] {
        &self.links[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    /// Starts a graph without nodes.
    pub fn clear(&mut self) {
        self.links.clear();
        self.starts.clear();
        self.starts.push(0);
    }

    /// Adds a node. The caller also lists each of these edges at its other end.
    pub fn push(&mut self, links: impl IntoIterator<Item = Link>) {
        self.links.extend(links);
        self.starts.push(self.links.len() as u32);
    }

    /// Becomes `graph`, whose edges have the given whole weights.
    pub(super) fn fill(&mut self, graph: &Graph, weights: impl Iterator<Item = u32>) {
        // Counts sit two places on, so that filling moves each start to where it belongs.
        self.starts.clear();
        self.starts.resize(graph.num_nodes() + 2, 0);
        for &node in graph.edges().as_flattened() {
            self.starts[node as usize + 2] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.links.resize(total as usize, Link::default());
        for (&[a, b], weight) in graph.edges().iter().zip(weights) {
            self.append(a, Link { node: b, weight });
            self.append(b, Link { node: a, weight });
        }
        self.starts.pop();
    }

    /// Becomes `other` with node `order[i]` renamed to `i`, and every list ascending. `rank` is the inverse of `order`.
    pub(super) fn renumber(&mut self, other: &Self, order: &[u32], rank: &[u32]) {
        let mut total = 0;
        self.clear();
        self.starts.extend(order.iter().map(|&node| {
            let start = total;
            total += other.of(node).len() as u32;
            start
        }));
        self.links.resize(total as usize, Link::default());
        for (node, &old) in (0..).zip(order) {
            for link in other.of(old) {
                self.append(rank[link.node as usize], Link { node, weight: link.weight });
            }
        }
    }

    #[inline]
    fn append(&mut self, node: u32, link: Link) {
        let next = &mut self.starts[node as usize + 1];
        self.links[*next as usize] = link;
        *next += 1;
    }
}

/// The graph's weights as positive whole numbers in nearly the same proportions; all 1 if they are equal.
pub(super) fn whole_weights(graph: &Graph, whole: &mut Vec<u32>) {
    whole.clear();
    match graph.weights() {
        Some(weights) if weights.iter().any(|&weight| weight != weights[0]) => {
            let largest = weights.iter().copied().fold(0.0, f64::max);
            // Summed in fixed point, because the order of the edges must not matter.
            let unit = f64::from(u32::MAX);
            let sum: u64 = weights.iter().map(|weight| (weight / largest * unit).ceil() as u64).sum();
            let scale = (TOTAL_WEIGHT * unit / sum as f64).floor();
            whole.extend(weights.iter().map(|weight| ((weight / largest * scale).round() as u32).max(1)));
        }
        _ => whole.resize(graph.edges().len(), 1),
    }
}
