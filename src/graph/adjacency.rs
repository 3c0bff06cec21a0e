//! Weighted neighbour lists on flat arrays.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::Graph;
use crate::prefetch::{MOST_LINKS, prefetch};

/// Weights are scaled to add up to about this, which leaves every volume room in a `u32`.
const TOTAL_WEIGHT: f64 = (1u32 << 29) as f64;

/// One end of an edge, seen from the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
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

/// Consecutive nodes' part of an [`Adjacency`].
struct Share<'a> {
    nodes: Range<usize>,
    starts: &'a [u32],
    links: &'a mut [Link],
}

impl Adjacency {
    pub fn num_nodes(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether scratch space for this graph is better given back after each stage than kept for the next graph.
    pub fn is_huge(&self) -> bool {
        self.starts.len() + self.links.len() > 1 << 18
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

    /// Sets the number of each node's links, and gives the lists of about equal `shares` of the nodes to fill.
    fn divide(&mut self, degrees: impl Iterator<Item = u32>, shares: usize) -> Vec<Share<'_>> {
        self.clear();
        self.starts.extend(degrees.scan(0, |total, degree| {
            *total += degree;
            Some(*total)
        }));
        let total = self.starts[self.num_nodes()] as usize;
        // Pages of zeros are first touched by the thread that fills them.
        self.links = bytemuck::zeroed_vec(total);
        let starts = &self.starts[..];
        let bound = |share| starts[1..].partition_point(|&end| end as usize <= total * share / shares);
        let mut rest = &mut self.links[..];
        let share = |share| {
            let nodes = if share == 0 { 0 } else { bound(share) }..bound(share + 1);
            let links = rest.split_off_mut(..(starts[nodes.end] - starts[nodes.start]) as usize);
            Share { starts: &starts[nodes.start..=nodes.end], links: links.expect("the shares add up"), nodes }
        };
        (0..shares).map(share).collect()
    }

    /// [`Self::fill`] on the threads of the present pool. Each goes through all edges for the ends that are its own.
    pub(super) fn fill_shared(&mut self, graph: &Graph, weights: &[u32]) {
        let shares = self.divide(graph.degrees().into_iter(), rayon::current_num_threads());
        shares.into_par_iter().for_each(|Share { nodes, starts, links }| {
            let mut next: Vec<_> = starts[..nodes.len()].iter().map(|start| start - starts[0]).collect();
            let own = |node: u32| node.wrapping_sub(nodes.start as u32);
            for (at, (&[a, b], &weight)) in graph.edges().iter().zip(weights).enumerate() {
                if let Some(coming) = graph.edges().get(at + 32) {
                    prefetch(&next, own(coming[1]).min(nodes.len() as u32));
                }
                for (from, node) in [(a, b), (b, a)] {
                    if let Some(next) = next.get_mut(own(from) as usize) {
                        links[*next as usize] = Link { node, weight };
                        *next += 1;
                    }
                }
            }
        });
    }

    /// [`Self::renumber`] on the threads of the present pool.
    pub(super) fn renumber_shared(&mut self, other: &Self, order: &[u32], rank: &[u32]) {
        let degrees: Vec<_> = order.par_iter().map(|&node| other.of(node).len() as u32).collect();
        let shares = self.divide(degrees.into_iter(), 8 * rayon::current_num_threads());
        shares.into_par_iter().for_each(|Share { nodes, mut links, .. }| {
            for at in nodes {
                other.look_ahead(&order[at..], rank);
                let old = other.of(order[at]);
                let new = links.split_off_mut(..old.len()).expect("the degrees add up");
                for (new, old) in new.iter_mut().zip(old) {
                    *new = Link { node: rank[old.node as usize], weight: old.weight };
                }
                new.sort_unstable_by_key(|link| link.node);
            }
        });
    }

    /// The nodes of several parts, one after another, which the threads of the present pool `make`, each with a by-product.
    /// A part has at most as many links as its place in `rooms` says, so it can go straight into the whole.
    pub fn in_parts<T: Send>(rooms: &[usize], make: impl Fn(usize) -> (Self, T) + Sync) -> (Self, Vec<T>) {
        let mut links: Vec<Link> = bytemuck::zeroed_vec(rooms.iter().sum());
        let mut rest = &mut links[..];
        let places: Vec<_> = rooms.iter().flat_map(|&room| rest.split_off_mut(..room)).collect();
        let fill = |(index, place): (usize, &mut [Link])| {
            let (part, by_product) = make(index);
            place[..part.links.len()].copy_from_slice(&part.links);
            (part.starts, by_product)
        };
        let (parts, by_products): (Vec<_>, _) = places.into_par_iter().enumerate().map(fill).unzip();
        let (mut starts, mut place) = (vec![0], 0);
        for (part, room) in parts.iter().zip(rooms) {
            let before = starts[starts.len() - 1];
            links.copy_within(place..place + part[part.len() - 1] as usize, before as usize);
            starts.extend(part[1..].iter().map(|start| before + start));
            place += room;
        }
        links.truncate(starts[starts.len() - 1] as usize);
        (Self { starts, links }, by_products)
    }

    /// Asks for the links of the `coming` nodes, and for the `values` of the nearer ones' neighbours.
    #[inline]
    pub fn look_ahead<T>(&self, coming: &[u32], values: &[T]) {
        let Some(coming) = coming.first_chunk::<17>() else { return };
        prefetch(&self.starts, coming[16]);
        (0..2).for_each(|line| prefetch(&self.links, self.starts[coming[8] as usize] + 8 * line));
        self.of(coming[3]).iter().take(MOST_LINKS).for_each(|link| prefetch(values, link.node));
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
