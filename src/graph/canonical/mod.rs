//! An order of the nodes that does not depend on their numbering.
//!
//! Colour refinement sorts the nodes by label, weights and neighbourhood. Nodes that it leaves tied are nearly always
//! symmetric, so any one of them can be put first, and refinement goes on. This is individualisation without
//! backtracking: it is near-linear, and fails only on rare, highly regular graphs, such as strongly regular ones.

mod colours;
mod partition;
mod ties;

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64_with_seed};

use super::adjacency::whole_weights;
use super::{Adjacency, Graph};
use colours::{Colours, mix};
use partition::Partition;
use ties::TieBreaker;

const UNSEEN: u32 = u32::MAX;

/// Finds canonical orders, reusing its scratch space from graph to graph.
#[derive(Default)]
pub struct Canoniser {
    weights: Vec<u32>,
    source: Adjacency,
    colours: Colours,
    partition: Partition,
    ties: TieBreaker,
    preference: Vec<u32>,
    order: Vec<u32>,
    rank: Vec<u32>,
    canonical: Adjacency,
}

impl Canoniser {
    /// A hash that two graphs share only if they are isomorphic, node labels and relative weights included.
    pub fn fingerprint(&mut self, graph: &Graph) -> u128 {
        if graph.is_large() {
            crate::cores::share(|| self.canonise(graph))
        } else {
            self.canonise(graph)
        };
        let mut hash = Xxh3Default::new();
        for (node, &old) in (0..).zip(&self.order) {
            let links = self.canonical.of(node);
            hash.update(bytemuck::bytes_of(&[label(graph, old as usize), links.len() as u64]));
            links.iter().for_each(|link| hash.update(bytemuck::bytes_of(&[link.node, link.weight])));
        }
        hash.digest128()
    }

    /// The graph in canonical order, and each of its nodes' place in that order.
    ///
    /// A large graph takes the threads of the present pool, and gets the same order.
    pub(crate) fn canonise(&mut self, graph: &Graph) -> (&Adjacency, &[u32]) {
        whole_weights(graph, &mut self.weights);
        if graph.is_large() {
            self.source.fill_shared(graph, &std::mem::take(&mut self.weights));
        } else {
            self.source.fill(graph, self.weights.iter().copied());
        }

        // Attributes only choose among nodes that are otherwise symmetric, so that a graph has the same labelled
        // tree with them and without.
        self.preference.clear();
        if let Some(attributes) = graph.node_attributes() {
            self.sort(graph, |node| xxh3_64_with_seed(bytemuck::cast_slice(attributes.row(node)), label(graph, node)));
            self.preference.extend(self.partition.positions());
        }
        self.sort(graph, |node| label(graph, node));

        self.walk(graph.is_large());
        if graph.is_large() {
            (self.colours, self.partition, self.ties) = Default::default();
            self.canonical.renumber_shared(&self.source, &self.order, &self.rank);
        } else {
            self.canonical.renumber(&self.source, &self.order, &self.rank);
        }
        if self.canonical.is_huge() {
            (self.weights, self.source, self.colours, self.partition, self.ties) = Default::default();
        }
        (&self.canonical, &self.rank)
    }

    fn sort(&mut self, graph: &Graph, colour: impl Fn(usize) -> u64) {
        let stable = self.colours.refine(graph, &self.weights, &self.source, colour);
        self.partition.start(&self.source, self.colours.values(), stable);
        self.ties.break_all(&self.source, &mut self.partition, &self.preference);
    }

    /// Turns the sorted order into a breadth-first one. Neighbours end up close together, which suits both the cache
    /// and the greedy merges that break ties by order.
    fn walk(&mut self, is_large: bool) {
        self.order.clear();
        self.rank.clear();
        self.rank.resize(self.source.num_nodes(), UNSEEN);
        let mut next = 0;
        for &start in self.partition.order() {
            if self.rank[start as usize] != UNSEEN {
                continue;
            }
            self.rank[start as usize] = 0;
            self.order.push(start);
            while let Some(&node) = self.order.get(next) {
                if is_large {
                    self.source.look_ahead(&self.order[next..], &self.rank);
                }
                self.rank[node as usize] = next as u32;
                next += 1;
                let first = self.order.len();
                for link in self.source.of(node) {
                    if self.rank[link.node as usize] == UNSEEN {
                        self.rank[link.node as usize] = 0;
                        self.order.push(link.node);
                    }
                }
                self.order[first..].sort_unstable_by_key(|&node| self.partition.position(node));
            }
        }
    }
}

fn label(graph: &Graph, node: usize) -> u64 {
    graph.node_labels().map_or(mix(1), |labels| labels.key(node))
}
