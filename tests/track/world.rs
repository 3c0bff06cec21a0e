//! The plainest way to hold changing graphs, and random events for them.

use std::collections::BTreeMap;

use entrotree::graph::{EdgeList, Graph, GraphParts, Labels, Rows};
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

#[derive(Clone, Default)]
pub struct Plain {
    /// Each node's name and label, in order.
    pub nodes: Vec<(u32, i64)>,
    pub edges: BTreeMap<[u32; 2], f64>,
    next: u32,
}

impl Plain {
    /// Neighbours are mostly close in number, so there are modules to find. Node 0 is a hub.
    pub fn random(nodes: u32, edges: usize, random: &mut ChaCha8Rng) -> Self {
        let labelled = (0..nodes).map(|node| (node, random.random_range(0..3))).collect();
        let mut plain = Self { nodes: labelled, next: nodes, ..Self::default() };
        for _ in 0..edges {
            plain.edges.extend(plain.pair(random).map(|ends| (ends, 1.0)));
        }
        plain
    }

    fn pair(&self, random: &mut ChaCha8Rng) -> Option<[u32; 2]> {
        let a = (0..self.nodes.len()).choose(random)?;
        let b = if random.random_bool(0.1) { 0 } else { (a + random.random_range(0..12)) % self.nodes.len() };
        Some([a.min(b), a.max(b)].map(|at| self.nodes[at].0))
    }

    pub fn graph(&self) -> Graph {
        let place = |name| self.nodes.binary_search_by_key(&name, |node| node.0).unwrap() as u32;
        let weights = self.edges.values().any(|&weight| weight != 1.0).then(|| self.edges.values().copied().collect());
        Graph::try_new(GraphParts {
            num_nodes: self.nodes.len(),
            edges: EdgeList {
                pairs: self.edges.keys().map(|ends| ends.map(place)).collect(),
                weights,
                ..EdgeList::default()
            },
            node_labels: Some(Labels::Numbers(Rows::from_column(self.nodes.iter().map(|node| node.1).collect()))),
            node_attributes: None,
        })
        .unwrap()
    }

    pub fn line(&self, id: &str) -> Value {
        let labels: Vec<_> = self.nodes.iter().map(|node| node.1).collect();
        json!({"id": id, "num_nodes": labels.len(), "edges": self.edges.keys().collect::<Vec<_>>(), "node_labels": labels})
    }

    /// Makes a random change, and returns its event and whether that is valid.
    pub fn change(&mut self, id: &str, random: &mut ChaCha8Rng) -> (Value, bool) {
        let edge = |op: &str, [a, b]: [u32; 2]| json!({"op": op, "id": id, "source": b, "target": a});
        let set = |node: (u32, i64)| json!({"op": "set_node", "id": id, "node": node.0, "label": node.1});
        let near = self.pair(random);
        let present = near.and_then(|near| self.edges.range(near..).next()).map(|edge| *edge.0);
        match (random.random_range(0..100), near, present) {
            (0..40, Some(ends), _) => {
                self.edges.entry(ends).or_insert(1.0);
                (edge("add_edge", ends), true)
            }
            (40..70, _, Some(ends)) | (70..75, Some(ends), _) => {
                (edge("remove_edge", ends), self.edges.remove(&ends).is_some())
            }
            (75..83, _, Some(ends)) => {
                let (mut event, weight) = (edge("set_weight", ends), *[0.25, 1.5, 3.0].choose(random).unwrap());
                event["weight"] = weight.into();
                self.edges.insert(ends, weight);
                (event, true)
            }
            (83..91, Some(_), _) => {
                let at = random.random_range(0..self.nodes.len());
                self.nodes[at].1 = random.random_range(0..3);
                (set(self.nodes[at]), true)
            }
            (91..94, Some([_, node]), _) => {
                self.nodes.retain(|other| other.0 != node);
                self.edges.retain(|ends, _| !ends.contains(&node));
                (json!({"op": "remove_node", "id": id, "node": node}), true)
            }
            _ => {
                self.nodes.push((self.next, random.random_range(0..3)));
                self.next += 1;
                (set(self.nodes[self.nodes.len() - 1]), true)
            }
        }
    }
}

pub type World = BTreeMap<String, Plain>;

/// A sequence of events, and the graphs after each epoch.
#[derive(Default)]
pub struct History {
    pub text: String,
    pub epochs: Vec<World>,
    pub invalid_lines: Vec<u64>,
}

impl History {
    pub fn new(events: u64, epoch: u64, mut next: impl FnMut(&mut World) -> (Value, bool)) -> Self {
        let (mut history, mut world) = (Self::default(), World::new());
        for line in 1..=events {
            let (event, is_valid) = next(&mut world);
            history.text += &format!("{event}\n");
            history.invalid_lines.extend((!is_valid).then_some(line));
            history.epochs.extend((line % epoch == 0 || line == events).then(|| world.clone()));
        }
        history
    }
}

pub fn insert(world: &mut World, id: &str, plain: Plain) -> (Value, bool) {
    let line = plain.line(id);
    world.insert(id.to_owned(), plain);
    (line, true)
}

/// Any event for one of a few small graphs, which need not exist.
pub fn small_event(world: &mut World, random: &mut ChaCha8Rng) -> (Value, bool) {
    let id = format!("g{}", random.random_range(0..8));
    match (random.random_range(0..20), world.get_mut(&id)) {
        (0, _) => (json!({"op": "delete", "id": id}), world.remove(&id).is_some()),
        (1, _) | (2..12, None) => {
            let nodes = random.random_range(1..20);
            insert(world, &id, Plain::random(nodes, random.random_range(0..30), random))
        }
        (_, None) => (json!({"op": "add_edge", "id": id, "source": 0, "target": 1}), false),
        (_, Some(plain)) => plain.change(&id, random),
    }
}
