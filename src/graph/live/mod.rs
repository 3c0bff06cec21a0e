//! A graph that takes edits, each at a cost that follows the edit and not the graph.

mod edit;
mod nodes;

pub(crate) use edit::{Edit, EditError, Effect, Label, NodeName};
use rustc_hash::FxHashMap;

use super::{EdgeList, Graph, GraphError, GraphParts, Labels, Record};
use nodes::Nodes;

/// A node's number brings all lower ones into being. So that a short event cannot fill the memory, it may skip numbers only
/// while the graph then has at most this many nodes, and this many more for each edge.
const SPARE_NODES: u64 = 10_000;
const SPARE_NODES_AN_EDGE: u64 = 4;

/// The row of an edge that an edit added.
const ADDED: u32 = u32::MAX;

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct Edge {
    /// Where it is in the neighbours of its smaller and its larger end.
    places: [u32; 2],
    /// Its label and attributes, as a row of `listed`.
    row: u32,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct LiveGraph {
    /// What was said of the graph as a whole.
    record: Record,
    nodes: Nodes,
    /// With weights. A self loop is listed once.
    neighbours: Vec<Vec<(u32, f64)>>,
    edges: FxHashMap<[u32; 2], Edge>,
    weighted: bool,
    /// The edges as the source listed them, if it gave them labels or attributes.
    listed: Option<EdgeList>,
}

impl LiveGraph {
    pub fn new(mut record: Record) -> Self {
        let Graph { num_nodes, mut edges, extra_edges, node_labels, node_attributes } =
            std::mem::take(&mut record.graph);
        let nodes = Nodes::new(num_nodes as usize, record.node_names.take(), node_labels, node_attributes);
        extra_edges.into_iter().for_each(|extra| edges.append(*extra));
        let mut degrees = vec![0; num_nodes as usize];
        edges.pairs.as_flattened().iter().for_each(|&end| degrees[end as usize] += 1);
        let mut live = Self {
            record,
            nodes,
            neighbours: degrees.into_iter().map(Vec::with_capacity).collect(),
            edges: FxHashMap::with_capacity_and_hasher(edges.pairs.len(), Default::default()),
            weighted: edges.weights.is_some(),
            listed: None,
        };
        for (row, &ends) in edges.pairs.iter().enumerate() {
            if !live.edges.contains_key(&sorted(ends)) {
                live.link(sorted(ends), edges.weights.as_ref().map_or(1.0, |weights| weights[row]), row as u32);
            }
        }
        live.listed = (edges.labels.is_some() || edges.attributes.is_some()).then_some(edges);
        live
    }

    pub fn num_nodes(&self) -> usize {
        self.nodes.count()
    }

    /// Self loops included.
    pub fn num_edges(&self) -> usize {
        self.edges.len()
    }

    pub fn is_present(&self, node: u32) -> bool {
        self.nodes.is_present(node)
    }

    /// By number, those of removed nodes included.
    pub fn node_names(&self) -> Option<&[String]> {
        self.nodes.names()
    }

    pub fn label_key(&self, node: u32) -> Option<u64> {
        self.nodes.label_key(node)
    }

    /// A node's neighbours, with the weights.
    pub fn neighbours(&self, node: u32) -> impl Iterator<Item = (u32, f64)> {
        self.neighbours[node as usize].iter().copied().filter(move |&(other, _)| other != node)
    }

    /// Refuses an edit that would bring far more nodes into being than the graph's edges account for.
    pub fn check_growth(&self, edit: &Edit) -> Result<(), EditError> {
        let named = match edit {
            Edit::AddEdge { ends, .. } => &ends[..],
            Edit::SetNode { node, .. } => std::slice::from_ref(node),
            _ => &[],
        };
        let next = self.nodes.bound();
        let most = (SPARE_NODES + SPARE_NODES_AN_EDGE * self.num_edges() as u64).max(next as u64 + 1);
        match named.iter().filter_map(NodeName::number).max().filter(|_| self.node_names().is_none()) {
            Some(node) if node > most => Err(EditError::Sparse { node, next, most }),
            _ => Ok(()),
        }
    }

    /// Applies an edit wholly or not at all, and adds what it did to `effects`. Returns whether anything changed.
    pub fn apply(&mut self, edit: Edit, effects: &mut Vec<Effect>) -> Result<bool, EditError> {
        match edit {
            Edit::AddEdge { ends, weight } => {
                let asked = check_weight(weight.unwrap_or(1.0))?;
                if let Some(present) = self.find_edge(&ends).map(|ends| self.weight(ends)) {
                    let agrees = weight.is_none() || asked == present;
                    return if agrees { Ok(false) } else { Err(EditError::OtherWeight { present, asked }) };
                }
                for end in ends.iter().filter(|end| self.nodes.find(end).is_none()) {
                    self.nodes.check_new(end, false, false)?;
                }
                let ends = sorted(ends.map(|end| self.find_or_add(&end, effects)));
                self.weighted |= weight.is_some();
                self.link(ends, asked, ADDED);
                report(ends, 0.0, asked, effects);
            }
            Edit::SetWeight { ends, weight } => {
                let ends = self.find_edge(&ends).ok_or(EditError::NoEdge(ends))?;
                if self.weight(ends) == check_weight(weight)? {
                    return Ok(false);
                }
                let (old, row) = self.unlink(ends);
                self.weighted = true;
                self.link(ends, weight, row);
                report(ends, old, weight, effects);
            }
            Edit::RemoveEdge { ends } => {
                let ends = self.find_edge(&ends).ok_or(EditError::NoEdge(ends))?;
                report(ends, self.unlink(ends).0, 0.0, effects);
            }
            Edit::SetNode { node, label, attributes } => {
                label.as_ref().map_or(Ok(()), |label| self.nodes.check_label(label))?;
                if self.nodes.find(&node).is_none() {
                    self.nodes.check_new(&node, label.is_some(), attributes.is_some())?;
                }
                let node = self.find_or_add(&node, effects);
                label.into_iter().for_each(|label| self.nodes.set_label(node, label, effects));
                attributes.into_iter().for_each(|attributes| self.nodes.set_attributes(node, attributes));
                effects.push(Effect::Node(node));
            }
            Edit::RemoveNode { node } => {
                let node = self.nodes.find(&node).ok_or(EditError::NoNode(node))?;
                while let Some(&(other, _)) = self.neighbours[node as usize].last() {
                    let ends = sorted([node, other]);
                    report(ends, self.unlink(ends).0, 0.0, effects);
                }
                self.nodes.remove(node, effects);
            }
        }
        Ok(true)
    }

    /// The graph as it is now, its nodes numbered without gaps in their present order. O(n + m log m).
    pub fn to_record(&self) -> Record {
        let nodes = self.nodes.compact();
        let mut listings = Vec::with_capacity(self.edges.len());
        for (node, neighbours) in (0..).zip(&self.neighbours) {
            let first = listings.len();
            listings
                .extend(neighbours.iter().filter(|end| end.0 >= node).map(|&(other, weight)| ([node, other], weight)));
            listings[first..].sort_unstable_by_key(|listing| listing.0[1]);
        }
        let mut edges = self.describe(&mut listings);
        edges.pairs = listings.iter().map(|listing| listing.0.map(|end| nodes.numbers[end as usize])).collect();
        edges.weights = self.weighted.then(|| listings.iter().map(|listing| listing.1).collect());
        let (node_labels, node_attributes) = (nodes.labels, nodes.attributes);
        let parts = GraphParts { num_nodes: self.num_nodes(), edges, node_labels, node_attributes };
        let graph = Graph::try_new(parts).expect("every edit keeps the graph valid");
        Record { graph, node_names: nodes.names, ..self.record.clone() }
    }

    /// The labels and attributes of `listings`, empty for added edges. Appends the repeats that the source gave others.
    fn describe(&self, listings: &mut Vec<([u32; 2], f64)>) -> EdgeList {
        let Some(listed) = &self.listed else { return EdgeList::default() };
        let mut rows: Vec<_> = listings.iter().map(|listing| self.edges[&listing.0].row).collect();
        for (row, ends) in (0..).zip(listed.pairs.iter().map(|&ends| sorted(ends))) {
            if self.edges.get(&ends).is_some_and(|edge| edge.row < row) {
                listings.push((ends, self.weight(ends)));
                rows.push(row);
            }
        }
        let rows = || rows.iter().map(|&row| (row != ADDED).then_some(row as usize));
        let labels = listed.labels.as_ref().map(|labels| match labels {
            Labels::Numbers(all) => {
                Labels::Numbers(rows().map(|row| row.map_or(&[][..], |row| all.row(row)).to_vec()).collect())
            }
            Labels::Text(all) => {
                Labels::Text(rows().map(|row| row.map_or_else(String::new, |row| all[row].clone())).collect())
            }
        });
        let attributes = listed
            .attributes
            .as_ref()
            .map(|all| rows().map(|row| row.map_or(&[][..], |row| all.row(row)).to_vec()).collect());
        EdgeList { labels, attributes, ..EdgeList::default() }
    }

    fn find_or_add(&mut self, name: &NodeName, effects: &mut Vec<Effect>) -> u32 {
        let node = self.nodes.find_or_add(name, effects);
        self.neighbours.resize_with(self.nodes.bound(), Vec::new);
        node
    }

    fn find_edge(&self, [a, b]: &[NodeName; 2]) -> Option<[u32; 2]> {
        Some(sorted([self.nodes.find(a)?, self.nodes.find(b)?])).filter(|ends| self.edges.contains_key(ends))
    }

    fn weight(&self, ends: [u32; 2]) -> f64 {
        self.neighbours[ends[0] as usize][self.edges[&ends].places[0] as usize].1
    }

    fn link(&mut self, [a, b]: [u32; 2], weight: f64, row: u32) {
        let places = [a, b].map(|end| self.neighbours[end as usize].len() as u32);
        self.edges.insert([a, b], Edge { places, row });
        self.neighbours[a as usize].push((b, weight));
        if a != b {
            self.neighbours[b as usize].push((a, weight));
        }
    }

    /// Returns the edge's weight and row.
    fn unlink(&mut self, ends: [u32; 2]) -> (f64, u32) {
        let weight = self.weight(ends);
        let Edge { places, row } = self.edges.remove(&ends).expect("its weight was just read");
        for (end, place) in ends.into_iter().zip(places).take(if ends[0] == ends[1] { 1 } else { 2 }) {
            let neighbours = &mut self.neighbours[end as usize];
            neighbours.swap_remove(place as usize);
            if let Some(&(other, _)) = neighbours.get(place as usize) {
                self.edges
                    .entry(sorted([end, other]))
                    .and_modify(|moved| moved.places[usize::from(end > other)] = place);
            }
        }
        (weight, row)
    }
}

fn sorted([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

fn check_weight(weight: f64) -> Result<f64, GraphError> {
    if weight.is_finite() && weight > 0.0 { Ok(weight) } else { Err(GraphError::Weight { edge: 0, weight }) }
}

fn report(ends: [u32; 2], old: f64, new: f64, effects: &mut Vec<Effect>) {
    if ends[0] != ends[1] {
        effects.push(Effect::Edge { ends, old, new });
    }
}
