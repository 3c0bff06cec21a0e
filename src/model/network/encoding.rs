//! How a node becomes a row of numbers: its standardised attributes, then a one-hot column for each category.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::graph::{Graph, Labels};
use crate::model::Needs;
use crate::molecule::Atom;

/// The most standard deviations that an attribute counts for, which keeps every sum finite.
const ATTRIBUTE_LIMIT: f64 = 1e6;

/// Something that a node either has or has not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Category {
    Degree(u32),
    /// A column of a numeric label, and the value there.
    Label(u32, i64),
    Text(String),
    Atom(Trait),
}

/// A part of an atom's label. Atoms that are rare or new as a whole still share these with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Trait {
    Element(u8),
    Charge(i8),
    Hydrogens(u8),
    Ring,
}

impl Trait {
    /// The traits of the atom that a label spells, if it spells one. Its degree is a category of every node.
    pub fn of(label: &str) -> Option<impl Iterator<Item = Self> + use<>> {
        let atom = Atom::from_label(label)?;
        let charge = (atom.charge != 0).then_some(Self::Charge(atom.charge));
        let hydrogens = (atom.hydrogens > 0).then_some(Self::Hydrogens(atom.hydrogens));
        Some(
            [Some(Self::Element(atom.element)), charge, hydrogens, atom.in_ring.then_some(Self::Ring)]
                .into_iter()
                .flatten(),
        )
    }
}

/// An attribute's mean and standard deviation over the training nodes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Scaling {
    pub mean: f64,
    pub deviation: f64,
}

/// The stored form of an encoding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Columns {
    pub attributes: Vec<Scaling>,
    /// The most frequent first.
    pub categories: Vec<Category>,
    /// How many of the categories have a column in the dense input. The others make a sparse matrix.
    pub dense_categories: usize,
}

/// The inputs that a network was trained with.
///
/// A label that training never saw sets no column, but for those of an atom's traits. A degree that it never saw
/// counts as the nearest that it did, or the lower of two. A missing attribute counts as the mean.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Columns", into = "Columns")]
pub struct Encoding {
    columns: Columns,
    /// Each known degree and its category, in ascending order.
    degrees: Vec<(u32, u32)>,
    /// The category of each low degree, which saves most nodes the search.
    low_degrees: Vec<u32>,
    labels: FxHashMap<(u32, i64), u32>,
    /// The categories of each known text: its own, and those of its traits.
    texts: FxHashMap<String, Vec<u32>>,
    traits: FxHashMap<Trait, u32>,
}

impl TryFrom<Columns> for Encoding {
    type Error = &'static str;

    fn try_from(columns: Columns) -> Result<Self, Self::Error> {
        if columns.dense_categories > columns.categories.len()
            || columns.attributes.len() + columns.dense_categories == 0
        {
            return Err("the encoding's columns do not add up");
        }
        let mut degrees = Vec::new();
        let mut labels = FxHashMap::default();
        let mut texts = FxHashMap::default();
        let mut traits = FxHashMap::default();
        for (category, place) in columns.categories.iter().zip(0..) {
            match category {
                Category::Degree(degree) => degrees.push((*degree, place)),
                Category::Label(column, value) => _ = labels.insert((*column, *value), place),
                Category::Text(text) => _ = texts.insert(text.clone(), vec![place]),
                Category::Atom(part) => _ = traits.insert(*part, place),
            }
        }
        texts.iter_mut().for_each(|(text, categories)| categories.extend(known_traits(&traits, text)));
        degrees.sort_unstable();
        let low_degrees = (0..256).map_while(|degree| nearest(&degrees, degree)).collect();
        Ok(Self { columns, degrees, low_degrees, labels, texts, traits })
    }
}

/// The categories of those of a label's traits that are `known`.
fn known_traits(known: &FxHashMap<Trait, u32>, label: &str) -> impl Iterator<Item = u32> {
    Trait::of(label).into_iter().flatten().filter_map(|part| known.get(&part).copied())
}

/// The category of the nearest of the known degrees, or of the lower of two.
fn nearest(known: &[(u32, u32)], degree: u32) -> Option<u32> {
    let above = known.partition_point(|entry| entry.0 < degree);
    let around = &known[above.saturating_sub(1)..known.len().min(above + 1)];
    around.iter().min_by_key(|entry| entry.0.abs_diff(degree)).map(|entry| entry.1)
}

impl From<Encoding> for Columns {
    fn from(encoding: Encoding) -> Self {
        encoding.columns
    }
}

impl Encoding {
    /// The encoding of the node labels from 0 up to `labels` and the degrees from 0 up to `degrees`, not both 0.
    pub fn numbered(labels: u32, degrees: u32) -> Option<Self> {
        let labels = (0..labels).map(|value| Category::Label(0, value.into()));
        Self::new(Vec::new(), labels.chain((0..degrees).map(Category::Degree)).collect())
    }

    /// An encoding, unless it would have no columns.
    pub(super) fn new(attributes: Vec<Scaling>, categories: Vec<Category>) -> Option<Self> {
        // The sparse input has a fixed cost, which pays only when it saves many columns.
        let dense_categories = if categories.len() <= 128 { categories.len() } else { 64 };
        Columns { attributes, categories, dense_categories }.try_into().ok()
    }

    pub fn needs(&self) -> Needs {
        let node_labels = !self.labels.is_empty() || !self.texts.is_empty() || self.has_atoms();
        Needs { node_labels, node_attributes: self.attributes() }
    }

    pub(super) fn has_atoms(&self) -> bool {
        !self.traits.is_empty()
    }

    pub fn attributes(&self) -> usize {
        self.columns.attributes.len()
    }

    pub fn categories(&self) -> usize {
        self.columns.categories.len()
    }

    pub(super) fn dense_categories(&self) -> usize {
        self.columns.dense_categories
    }

    /// Calls `visit` with each node and each category that it has.
    pub(super) fn visit_categories(&self, graph: &Graph, mut visit: impl FnMut(usize, u32)) {
        if !self.degrees.is_empty() {
            for (node, degree) in graph.degrees().into_iter().enumerate() {
                let category =
                    self.low_degrees.get(degree as usize).copied().or_else(|| nearest(&self.degrees, degree));
                visit(node, category.expect("there is a known degree"));
            }
        }
        match graph.node_labels() {
            Some(Labels::Numbers(rows)) => {
                for (node, row) in rows.iter().enumerate() {
                    let known = (0..).zip(row).filter_map(|(column, &value)| self.labels.get(&(column, value)));
                    known.for_each(|&category| visit(node, category));
                }
            }
            Some(Labels::Text(texts)) => {
                for (node, text) in texts.iter().enumerate() {
                    match self.texts.get(text) {
                        Some(categories) => categories.iter().for_each(|&category| visit(node, category)),
                        None => known_traits(&self.traits, text).for_each(|category| visit(node, category)),
                    }
                }
            }
            None => {}
        }
    }

    /// A node's standardised attributes.
    pub(super) fn standardise<'a>(&'a self, values: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        self.columns.attributes.iter().zip(values).map(|(scaling, value)| {
            let scaled = (value - scaling.mean) / scaling.deviation;
            if scaled.is_nan() { 0.0 } else { scaled.clamp(-ATTRIBUTE_LIMIT, ATTRIBUTE_LIMIT) }
        })
    }
}
