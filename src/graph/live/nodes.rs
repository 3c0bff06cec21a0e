//! The nodes of a graph that is being edited.

use std::collections::HashMap;

use super::{EditError, Effect, Label, NodeName};
use crate::graph::{Labels, MAX_NODES, Rows};

/// The most nodes that one number can bring into being, however many edges the graph has.
const MAX_GAP: u64 = 1 << 20;

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct Node {
    present: bool,
    label_row: u32,
    attribute_row: u32,
}

/// Nodes keep their numbers, and tables only grow, so that an edit costs O(1). [`Self::compact`] drops what is dead.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Nodes {
    nodes: Vec<Node>,
    count: usize,
    names: Option<(Vec<String>, HashMap<String, u32>)>,
    labels: Option<Labels>,
    attributes: Option<Rows<f64>>,
}

/// The present nodes, numbered without gaps.
pub(super) struct Compact {
    /// The new number of each old one.
    pub numbers: Vec<u32>,
    pub names: Option<Vec<String>>,
    pub labels: Option<Labels>,
    pub attributes: Option<Rows<f64>>,
}

impl Nodes {
    pub fn new(
        count: usize,
        names: Option<Vec<String>>,
        labels: Option<Labels>,
        attributes: Option<Rows<f64>>,
    ) -> Self {
        let nodes = (0..count as u32).map(|row| Node { present: true, label_row: row, attribute_row: row }).collect();
        Self { nodes, count, names: names.map(indexed), labels, attributes }
    }

    /// The number of nodes that are present.
    pub fn count(&self) -> usize {
        self.count
    }

    /// One more than the highest number that a node has had.
    pub fn bound(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_present(&self, node: u32) -> bool {
        self.nodes[node as usize].present
    }

    /// A node keeps its name when it is removed.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_ref().map(|names| &names.0[..])
    }

    pub fn label_key(&self, node: u32) -> Option<u64> {
        self.labels.as_ref().map(|labels| labels.key(self.nodes[node as usize].label_row as usize))
    }

    pub fn find(&self, name: &NodeName) -> Option<u32> {
        match (&self.names, name) {
            (Some((_, numbers)), NodeName::Text(text)) => numbers.get(text).copied(),
            (Some((_, numbers)), number) => numbers.get(&number.to_string()).copied(),
            (None, name) => {
                name.number().filter(|&number| number < self.nodes.len() as u64).map(|number| number as u32)
            }
        }
    }

    /// Whether `name`, which is not there, may be added with or without a label and attributes.
    pub fn check_new(&self, name: &NodeName, label: bool, attributes: bool) -> Result<(), EditError> {
        let described =
            [(self.labels.is_some(), label, "a label"), (self.attributes.is_some(), attributes, "attributes")];
        if let Some((.., what)) = described.into_iter().find(|&(needed, given, _)| needed && !given) {
            return Err(EditError::Bare { node: name.clone(), what });
        }
        let next = self.nodes.len();
        let node = name.number().filter(|_| self.names.is_none()).unwrap_or(next as u64);
        // The nodes in a gap would have no labels.
        let most = if self.labels.is_some() || self.attributes.is_some() { 0 } else { MAX_GAP };
        if node - next as u64 > most {
            return Err(EditError::Gap { node, next });
        }
        // An edge may bring two.
        if node + 2 > MAX_NODES as u64 { Err(EditError::Full) } else { Ok(()) }
    }

    pub fn check_label(&self, label: &Label) -> Result<(), EditError> {
        match (&self.labels, label) {
            (Some(Labels::Numbers(_)), Label::Text(_)) if self.count > 0 => Err(EditError::LabelKind("numbers")),
            (Some(Labels::Text(_)), Label::Numbers(row)) if row.len() != 1 => Err(EditError::LabelKind("text")),
            _ => Ok(()),
        }
    }

    /// The node's number. A new one must have passed [`Self::check_new`].
    pub fn find_or_add(&mut self, name: &NodeName, effects: &mut Vec<Effect>) -> u32 {
        if let Some(node) = self.find(name) {
            return node;
        }
        let next = self.nodes.len() as u32;
        let node = match name.number().filter(|_| self.names.is_none()) {
            Some(number) => number as u32,
            None => {
                let (names, numbers) = self.named(effects);
                names.push(name.to_string());
                numbers.insert(name.to_string(), next);
                next
            }
        };
        self.nodes.resize(node as usize + 1, Node { present: true, label_row: 0, attribute_row: 0 });
        self.count += (node + 1 - next) as usize;
        effects.extend((next..=node).map(Effect::Node));
        node
    }

    pub fn remove(&mut self, node: u32, effects: &mut Vec<Effect>) {
        // The later nodes will move up, and must still answer to their numbers.
        let (names, numbers) = self.named(effects);
        numbers.remove(&names[node as usize]);
        self.nodes[node as usize].present = false;
        self.count -= 1;
        effects.push(Effect::Node(node));
    }

    /// The first label of a graph leaves its other nodes with empty ones.
    pub fn set_label(&mut self, node: u32, label: Label, effects: &mut Vec<Effect>) {
        let row = match (&mut self.labels, label) {
            (Some(Labels::Numbers(rows)), Label::Numbers(row)) => {
                rows.push(row);
                rows.len() - 1
            }
            (Some(Labels::Text(texts)), label) => {
                texts.push(match label {
                    Label::Text(text) => text,
                    Label::Numbers(row) => row[0].to_string(),
                });
                texts.len() - 1
            }
            (labels, label) => {
                *labels = Some(match label {
                    Label::Numbers(row) => Labels::Numbers([Vec::new(), row].into_iter().collect()),
                    Label::Text(text) => Labels::Text(vec![String::new(), text]),
                });
                self.nodes.iter_mut().for_each(|node| node.label_row = 0);
                effects.push(Effect::Everything);
                1
            }
        };
        self.nodes[node as usize].label_row = row as u32;
    }

    pub fn set_attributes(&mut self, node: u32, attributes: Vec<f64>) {
        let rows = self.attributes.get_or_insert_with(|| {
            self.nodes.iter_mut().for_each(|node| node.attribute_row = 0);
            [[]].into_iter().collect()
        });
        self.nodes[node as usize].attribute_row = rows.len() as u32;
        rows.push(attributes);
    }

    pub fn compact(&self) -> Compact {
        let mut next = 0;
        let number = |node: &Node| {
            next += u32::from(node.present);
            next.wrapping_sub(1)
        };
        let present = || self.nodes.iter().filter(|node| node.present);
        let present_names = |names: &[String]| {
            names.iter().zip(&self.nodes).filter(|(_, node)| node.present).map(|(name, _)| name.clone()).collect()
        };
        let rows = |row: fn(&Node) -> u32| present().map(row).collect::<Vec<_>>();
        Compact {
            numbers: self.nodes.iter().map(number).collect(),
            names: self.names().map(present_names),
            labels: self.labels.as_ref().map(|labels| labels.select(&rows(|node| node.label_row))),
            attributes: self.attributes.as_ref().map(|table| table.select(&rows(|node| node.attribute_row))),
        }
    }

    /// The names, which are the numbers if there were none.
    fn named(&mut self, effects: &mut Vec<Effect>) -> &mut (Vec<String>, HashMap<String, u32>) {
        self.names.get_or_insert_with(|| {
            effects.push(Effect::Everything);
            indexed((0..self.nodes.len()).map(|node| node.to_string()).collect())
        })
    }
}

fn indexed(names: Vec<String>) -> (Vec<String>, HashMap<String, u32>) {
    let numbers = names.iter().cloned().zip(0..).collect();
    (names, numbers)
}
