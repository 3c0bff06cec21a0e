//! Several ways to see a graph as counts, for the members of an ensemble.
//!
//! A view *marks* places of the graph with labels. Counting the marks gives features, and following them back gives
//! explanations. As in WL-ET, labels are content hashes that stored models hold: they must never change.

mod measures;
mod patterns;
mod profile;
mod scale;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub use scale::Scale;

use super::labels::hash;
use super::{Count, LabelCounter, Leaves};
use crate::graph::{Graph, Labels};
use crate::tree::Tree;
use profile::Profile;

/// The rounds of the Weisfeiler-Lehman views.
const ROUNDS: u32 = 3;

/// Above this many attributes, they are taken for an embedding or a bag of words, and described more briefly.
const WIDE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// WL-ET's labels.
    Tree,
    /// The Weisfeiler-Lehman subtree labels.
    Wl,
    /// The same with the labels of edges.
    EdgeLabels,
    /// Rough shapes of the nodes' and edges' surroundings, and of the modules.
    Patterns,
    /// How far each measure of the edges and the tree is from the training graphs' median.
    Structure,
    /// The same for the measures of the nodes alone: their number, labels and attributes.
    Contents,
    /// Each attribute's range among the training nodes, with the node's label.
    Attributes,
}

impl View {
    /// Whether its counts depend on a [`Scale`].
    pub fn is_scaled(self) -> bool {
        matches!(self, Self::Structure | Self::Contents | Self::Attributes)
    }

    pub fn reads_attributes(self) -> bool {
        matches!(self, Self::Contents | Self::Attributes)
    }
}

/// What is read of the graphs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// With `Degree`, no view reads node labels.
    pub leaves: Leaves,
    /// The number of attributes of each node, or 0 to read none.
    pub attributes: usize,
}

/// The place that a mark is on.
#[derive(Clone, Copy, Debug)]
pub enum Site {
    /// A node of the tree. Level 0 is the graph's nodes.
    Module {
        level: usize,
        index: usize,
    },
    /// A node and all within so many steps.
    Around {
        node: usize,
        steps: usize,
    },
    Edge([u32; 2]),
    /// A place in the view's [`Scale::named_measures`].
    Measure(usize),
}

/// The numbers that describe a graph whatever the training data, as far as they have been needed.
#[derive(Clone, Default)]
pub struct Measures {
    structure: OnceLock<Vec<f32>>,
    contents: OnceLock<Vec<f32>>,
}

/// One graph, with what several views share.
pub struct Subject<'a> {
    graph: &'a Graph,
    tree: Option<&'a Tree>,
    reading: Reading,
    /// The key of each node's label, or 0.
    keys: Vec<u64>,
    profile: OnceCell<Profile>,
    measures: Cow<'a, Measures>,
}

impl<'a> Subject<'a> {
    /// `graph` has the attributes that `reading` asks for. Without a tree, `Tree`, `Patterns` and `Structure` are empty.
    pub fn new(graph: &'a Graph, tree: Option<&'a Tree>, reading: Reading) -> Self {
        let labels = graph.node_labels().filter(|_| reading.leaves != Leaves::Degree);
        let keys = (0..graph.num_nodes()).map(|node| labels.map_or(0, |labels| labels.key(node))).collect();
        Self { graph, tree, reading, keys, profile: OnceCell::new(), measures: Cow::default() }
    }

    /// Works out all the measures, for [`Self::with_measures`].
    pub fn into_measures(self) -> Measures {
        self.measures(View::Structure);
        self.measures(View::Contents);
        self.measures.into_owned()
    }

    /// Spares working them out again.
    pub fn with_measures(self, measures: &'a Measures) -> Self {
        Self { measures: Cow::Borrowed(measures), ..self }
    }

    fn measures(&self, view: View) -> &[f32] {
        let known = if view == View::Structure { &self.measures.structure } else { &self.measures.contents };
        known.get_or_init(|| {
            let mut values = Vec::new();
            measures::measure(view, self, &mut |_, value| values.push(value));
            values
        })
    }

    /// The view's counts, in ascending order of label.
    pub fn counts(&self, view: View, scale: &Scale) -> Vec<Count> {
        let mut marks = Vec::with_capacity(256);
        self.mark(view, scale, |label, count, _| marks.push((label, count)));
        marks.sort_unstable_by_key(|mark| mark.0);
        let total =
            |run: &[(u64, u32)]| Count { level: 0, label: run[0].0, count: run.iter().map(|mark| mark.1).sum() };
        marks.chunk_by(|a, b| a.0 == b.0).map(total).collect()
    }

    /// Calls `mark` with each label, a count of it, and the place that it is on.
    pub fn mark(&self, view: View, scale: &Scale, mut mark: impl FnMut(u64, u32, Site)) {
        match (view, self.tree) {
            (View::Tree | View::Patterns, None) => {}
            (View::Tree, Some(tree)) => {
                LabelCounter::default().visit(self.graph, tree, self.reading.leaves, |level, all| {
                    let site = |index| Site::Module { level: level as usize, index };
                    all.iter().enumerate().for_each(|(index, &label)| mark(label, 1, site(index)));
                })
            }
            (View::Wl, _) => self.refine(None, mark),
            (View::EdgeLabels, _) => self.refine(self.graph.edge_labels(), mark),
            (View::Patterns, Some(tree)) => {
                patterns::mark(self, self.profile(tree), |label, site| mark(label, 1, site))
            }
            (View::Structure | View::Contents, _) => scale.mark_measures(view, self, mark),
            (View::Attributes, _) => scale.mark_attributes(self, mark),
        }
    }

    fn profile(&self, tree: &Tree) -> &Profile {
        self.profile.get_or_init(|| Profile::new(self.graph, tree))
    }

    /// Colour refinement (Shervashidze et al. 2011), with a sum of hashes for each multiset.
    fn refine(&self, edge_labels: Option<&Labels>, mut mark: impl FnMut(u64, u32, Site)) {
        let mut colours: Vec<u64> = self.keys.iter().map(|&key| hash([key])).collect();
        let mut sums = vec![0_u64; colours.len()];
        for steps in 0..=ROUNDS as usize {
            if steps > 0 {
                for (edge, &[a, b]) in self.graph.edges().iter().enumerate() {
                    for (to, from) in [(a as usize, b as usize), (b as usize, a as usize)] {
                        let told = edge_labels.map_or(colours[from], |labels| hash([colours[from], labels.key(edge)]));
                        sums[to] = sums[to].wrapping_add(told);
                    }
                }
                colours.iter_mut().zip(&mut sums).for_each(|(own, sum)| *own = hash([*own, std::mem::take(sum)]));
            }
            colours.iter().enumerate().for_each(|(node, &colour)| mark(colour, 1, Site::Around { node, steps }));
        }
    }

    /// One attribute of every node.
    fn attribute(&self, column: usize) -> impl Iterator<Item = f32> {
        let rows = self.graph.node_attributes().into_iter().flat_map(|rows| rows.iter());
        rows.map(move |row| finite(row[column]))
    }
}

/// The nearest finite number in single precision, and 0 for NaN and for −0.
fn finite(value: f64) -> f32 {
    if value.is_nan() { 0.0 } else { (value as f32).clamp(f32::MIN, f32::MAX) + 0.0 }
}

/// A label as the source gave it.
pub(crate) fn label_text(labels: &Labels, index: usize) -> String {
    match labels {
        Labels::Numbers(rows) => rows.row(index).iter().map(i64::to_string).collect::<Vec<_>>().join(" "),
        Labels::Text(texts) => texts[index].clone(),
    }
}
