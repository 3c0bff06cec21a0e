//! Keeps a large graph's tree good as the graph changes, at a cost that follows the changes.
//!
//! A changed edge updates the two paths from its ends to the root, and pays a little credit to each node on them. A node
//! is offered a move once its credit covers reading its edges, so a hub or a large module is read only after a share of
//! it has changed. Local moves slowly fall behind a fresh build; [`LiveTree::update`] says when one is due.

mod ledger;

use std::collections::VecDeque;

pub(crate) use ledger::Place;
use ledger::{Ledger, Weight};

use super::Tree;
use super::clusters::NONE;
use super::hierarchy::{Module, ROOT};
use super::moves::{Mover, Unit};
use crate::graph::{Effect, Graph, Link, LiveGraph};

/// A fresh build is due when this share of the graph, by count or by weight, has changed.
const REBUILD_SHARE: f64 = 1.0 / 12.0;

/// The edge ends that a change pays for reading: at each node on its paths, and in all, knock-on moves included.
const CREDIT: u32 = 32;
const BUDGET: u64 = 512;

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct LiveTree {
    ledger: Ledger,
    /// Weights are divided by the largest at the last build and then multiplied by `scale`, lest either overflow.
    largest: f64,
    scale: f64,
    /// What may still change before a fresh build: edges, nodes, and scaled weight.
    allowance: [f64; 3],
    budget: u64,
    due: VecDeque<Place>,
    #[serde(skip)]
    mover: Mover,
    /// For the node being offered a move: what is left to read of it, and its edges to the rest.
    unread: Vec<Place>,
    #[serde(skip)]
    links: Vec<Link>,
    exact_weights: Vec<i64>,
}

impl LiveTree {
    /// Starts from a tree of height 2 or more, or 1 where there is nothing to repair. O((n + m) · height).
    pub fn new(graph: &Graph, tree: &Tree) -> Self {
        let weight = |edge: usize| graph.weights().map_or(1.0, |weights| weights[edge]);
        let edges = 0..graph.edges().len();
        let largest = edges.clone().map(weight).fold(f64::MIN_POSITIVE, f64::max);
        let total = edges.clone().map(|edge| weight(edge) / largest).sum::<f64>();
        let scale = (1u64 << 60) as f64 / total.max(f64::EPSILON);
        let mut live = Self {
            ledger: Ledger::default(),
            largest,
            scale,
            allowance: [edges.len() as f64, graph.num_nodes() as f64, total * scale].map(|all| all * REBUILD_SHARE),
            budget: 0,
            due: VecDeque::new(),
            mover: Mover::default(),
            unread: Vec::new(),
            links: Vec::new(),
            exact_weights: Vec::new(),
        };
        let hierarchy = &mut live.ledger.tree;
        hierarchy.reset(tree.height(), 0);
        let mut first_above = ROOT;
        for (below, parents) in tree.parents().iter().enumerate().skip(1).rev() {
            let first = hierarchy.modules.len() as u32;
            let module = |parent| Module { parent: first_above + parent, volume: 0, own: 0, level: below as u32 };
            hierarchy.modules.extend(parents.iter().map(module));
            first_above = first;
        }
        for (leaf, parent) in (0..).zip(&tree.parents()[0]) {
            live.ledger.set_parent((0, leaf), first_above + parent);
        }
        for (edge, &ends) in graph.edges().iter().enumerate() {
            live.ledger.add_edge(ends, Weight::new(live.scaled(weight(edge))), 1);
        }
        live
    }

    pub fn height(&self) -> u32 {
        self.ledger.tree.height()
    }

    /// A node's parent, if the node is in the tree. The root, whose number is 0, is its own.
    pub fn parent(&self, place: Place) -> Option<u32> {
        Some(self.ledger.parent(place)).filter(|&parent| parent != NONE)
    }

    pub fn degree(&mut self, leaf: u32) -> u32 {
        self.ledger.entry((0, leaf)).links
    }

    pub fn entropy(&mut self) -> f64 {
        self.ledger.entropy()
    }

    /// Follows the `effects` that led to `graph`, and adds the nodes that they or the repair touched to `touched`.
    /// Returns false, and changes nothing of use, if a fresh build is due instead.
    pub fn update(&mut self, graph: &LiveGraph, effects: &[Effect], touched: &mut Vec<Place>) -> bool {
        for effect in effects {
            match *effect {
                Effect::Edge { old, new, .. } => {
                    self.allowance[0] -= 1.0;
                    self.allowance[2] -= self.scaled((new - old).abs());
                }
                Effect::Node(_) => self.allowance[1] -= 0.25,
                Effect::Everything => return false,
            }
        }
        if self.allowance.iter().any(|&left| left < 0.0) {
            return false;
        }
        let first = touched.len();
        for effect in effects {
            match *effect {
                Effect::Edge { ends, old, new } => {
                    for (weight, sign) in [(old, -1), (new, 1)].into_iter().filter(|change| change.0 > 0.0) {
                        self.ledger.add_edge(ends, Weight::new(self.scaled(weight)), sign);
                    }
                    touched.extend(ends.map(|end| (0, end)));
                }
                Effect::Node(node) => {
                    if self.parent((0, node)).is_none() {
                        self.isolate(node);
                    }
                    touched.push((0, node));
                }
                Effect::Everything => {}
            }
        }
        for &(_, leaf) in &touched[first..] {
            self.settle_leaf(graph, leaf);
        }
        while let Some(place) = self.due.pop_front() {
            if self.offer_move(graph, place) {
                touched.push(place);
            }
        }
        true
    }

    /// The tree over `graph` as [`LiveGraph::to_record`] numbers it. O(n).
    pub fn present_tree(&mut self) -> Tree {
        let tree = &self.ledger.tree;
        let leaves: Vec<_> = (0..).zip(&tree.leaf_parents).filter(|leaf| *leaf.1 != NONE).map(|leaf| leaf.0).collect();
        Tree { parents: tree.parents(&leaves, &mut Vec::new(), &mut Vec::new()), entropy: self.entropy() }
    }

    fn scaled(&self, weight: f64) -> f64 {
        weight / self.largest * self.scale
    }

    /// Hangs a leaf without edges from the root, as a fresh build would.
    fn isolate(&mut self, leaf: u32) {
        let parent = self.ledger.tree.descend(ROOT, 1, 0);
        self.ledger.set_parent((0, leaf), parent);
    }

    fn settle_leaf(&mut self, graph: &LiveGraph, leaf: u32) {
        if !graph.is_present(leaf) {
            self.ledger.set_parent((0, leaf), NONE);
        } else if self.degree(leaf) > 0 {
            self.budget += BUDGET / 2;
            for level in 0..self.height() - 1 {
                self.pay((level, self.ledger.ancestor(leaf, level)));
            }
        } else if self.height() > 1 {
            let top = (self.height() - 1, self.ledger.ancestor(leaf, self.height() - 1));
            if self.ledger.entry(top).links > 0 {
                self.isolate(leaf);
            }
        }
    }

    fn pay(&mut self, place: Place) {
        let entry = self.ledger.entry(place);
        entry.credit += CREDIT;
        if entry.credit >= entry.links {
            entry.credit = 0;
            self.due.push_back(place);
        }
    }

    /// Returns whether the node moved.
    fn offer_move(&mut self, graph: &LiveGraph, place @ (level, index): Place) -> bool {
        let Some(home) = self.parent(place) else { return false };
        self.budget = self.budget.saturating_sub(self.ledger.entry(place).links.into());
        self.links.clear();
        self.exact_weights.clear();
        let mut volume = 0;
        self.unread.push(place);
        while let Some((below, node)) = self.unread.pop() {
            if below > 0 {
                self.unread.extend(self.ledger.entry((below, node)).children.iter().map(|&child| (below - 1, child)));
                continue;
            }
            for (neighbour, weight) in graph.neighbours(node) {
                let (weight, other) = (Weight::new(self.scaled(weight)), self.ledger.ancestor(neighbour, level));
                volume += weight.search as u32;
                if other != index {
                    self.links.push(Link { node: self.ledger.parent((level, other)), weight: weight.search as u32 });
                    self.exact_weights.push(weight.exact);
                }
            }
        }
        let unit = Unit { links: &self.links, volume, inner: 0, home };
        let parent = self.mover.place(unit, |module| module, 0.0, &mut self.ledger.tree);
        if parent == home {
            return false;
        }
        let links = self.links.iter().map(|link| link.node).zip(self.exact_weights.iter().copied());
        self.ledger.follow(place, parent, links);
        if level == 0 && self.budget > 0 {
            graph.neighbours(index).for_each(|(neighbour, _)| self.pay((0, neighbour)));
        }
        true
    }
}
