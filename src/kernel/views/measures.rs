//! The numbers that describe a whole graph. Stored models know them by their order.
//!
//! Values are sorted before they are added up, so that the numbering of the nodes cannot change a last digit.

use std::fmt::Arguments;

use petgraph::unionfind::UnionFind;

use super::profile::{Module, Node, Profile};
use super::subject::{Measures, Subject, finite};
use super::view::{View, WIDE};
use crate::graph::Graph;

/// Takes a measure's name and value.
type Each<'a> = &'a mut dyn FnMut(Arguments, f32);

pub(super) fn measure(view: View, subject: &Subject, each: Each) {
    match (view, subject.tree) {
        (View::Contents, _) => contents(subject, each),
        (View::Structure, Some(tree)) => {
            let (graph, profile) = (subject.graph, subject.profile(tree));
            each(format_args!("entropy"), tree.entropy() as f32);
            surroundings(graph, profile, each);
            components(graph, each);
            modules(graph, profile, tree.parents(), each);
        }
        (View::Descriptors, _) => subject.molecule().into_iter().for_each(|molecule| molecule.measure(each)),
        _ => {}
    }
}

fn contents(subject: &Subject, each: Each) {
    let (graph, width) = (subject.graph, subject.reading.attributes);
    each(format_args!("nodes"), graph.num_nodes() as f32);
    for column in 0..width {
        let values = subject.attribute(column).map(f64::from);
        let mean = match width {
            ..=WIDE => summarise(format_args!("attribute {column}"), values, each),
            _ => mean(&sorted(values)),
        };
        let (name, factor) = if width <= WIDE { ("sum", graph.num_nodes() as f64) } else { ("mean", 1.0) };
        each(format_args!("attribute {column}, {name}"), finite(mean * factor));
    }
}

fn surroundings(graph: &Graph, profile: &Profile, each: Each) {
    let (nodes, edges) = (graph.num_nodes().max(1) as f32, graph.edges().len() as f32);
    each(format_args!("edges"), edges);
    each(format_args!("density"), 2.0 * edges / (nodes * (nodes - 1.0)).max(1.0));
    type Value = fn(&Node) -> f64;
    let of_nodes: [(_, Value); _] = [
        ("degree", |node| node.degree.into()),
        ("least degree of a neighbour", |node| node.least.into()),
        ("greatest degree of a neighbour", |node| node.greatest.into()),
        ("mean degree of the neighbours", Node::mean),
        ("deviation of the neighbours' degrees", Node::deviation),
        ("clustering", Node::clustering),
    ];
    for (name, value) in of_nodes {
        summarise(format_args!("{name}"), profile.nodes.iter().map(value), each);
    }
    let edges = graph
        .edges()
        .iter()
        .zip(&profile.shared)
        .map(|(edge, &shared)| (edge.map(|end| f64::from(profile.nodes[end as usize].degree)), f64::from(shared)));
    summarise(format_args!("triangles on an edge"), edges.clone().map(|edge| edge.1), each);
    summarise(
        format_args!("Jaccard index of an edge"),
        edges.clone().map(|([a, b], both)| both / (a + b - both)),
        each,
    );
    summarise(format_args!("ratio of an edge's degrees"), edges.map(|([a, b], _)| a.min(b) / a.max(b)), each);
    summarise(format_args!("edge weight"), graph.weights().unwrap_or(&[1.0]).iter().copied(), each);
}

fn components(graph: &Graph, each: Each) {
    let mut sets = UnionFind::<u32>::new(graph.num_nodes());
    let joining = graph.edges().iter().filter(|&&[a, b]| sets.union(a, b)).count();
    let mut sizes = vec![0_u32; graph.num_nodes()];
    sets.into_labeling().into_iter().for_each(|set| sizes[set as usize] += 1);
    let largest = sizes.iter().max().map_or(0.0, |&size| size as f32 / sizes.len() as f32);
    each(format_args!("components"), (graph.num_nodes() - joining) as f32);
    each(format_args!("share of the largest component"), largest);
    each(format_args!("independent cycles"), (graph.edges().len() - joining) as f32);
}

fn modules(graph: &Graph, profile: &Profile, parents: &[Vec<u32>], each: Each) {
    let total = 2.0 * graph.edges().len().max(1) as f64;
    let leaves: Vec<Module> =
        profile.nodes.iter().map(|node| Module { size: 1, volume: node.degree, cut: node.degree }).collect();
    let mut below = &leaves;
    for ((level, modules), parents) in (1..).zip(&profile.levels).zip(parents) {
        let terms = below.iter().zip(parents).filter(|(child, _)| child.cut > 0).map(|(child, &parent)| {
            f64::from(child.cut) * libm::log2(f64::from(modules[parent as usize].volume) / f64::from(child.volume))
        });
        let entropy = sorted(terms).into_iter().map(f64::from).sum::<f64>() / total;
        each(format_args!("level {level}, entropy within the modules"), finite(entropy));
        each(format_args!("level {level}, modules"), modules.len() as f32);
        let all = || modules.iter();
        summarise(format_args!("level {level}, module size"), all().map(|module| module.size.into()), each);
        summarise(format_args!("level {level}, share of the volume"), all().map(|m| f64::from(m.volume) / total), each);
        summarise(format_args!("level {level}, cut over volume"), all().map(Module::openness), each);
        below = modules;
    }
}

/// Gives seven measures of a distribution, all 0 if it is empty, and returns its mean.
fn summarise(name: Arguments, values: impl Iterator<Item = f64>, each: Each) -> f64 {
    let values = sorted(values);
    let mean = mean(&values);
    let squares: f64 = values.iter().map(|&value| (f64::from(value) - mean).powi(2)).sum();
    each(format_args!("{name}, mean"), finite(mean));
    each(format_args!("{name}, deviation"), finite((squares / values.len() as f64).sqrt()));
    for (quarter, part) in ["minimum", "lower quartile", "median", "upper quartile", "maximum"].iter().enumerate() {
        let value = values.get(values.len().saturating_sub(1) * quarter / 4);
        each(format_args!("{name}, {part}"), value.copied().unwrap_or(0.0));
    }
    mean
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f32> {
    let mut values: Vec<f32> = values.map(finite).collect();
    values.sort_unstable_by(f32::total_cmp);
    values
}

fn mean(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len().max(1) as f64
}

impl Subject<'_> {
    /// Works out the measures of the structure and the contents, for [`Self::with_measures`].
    pub fn into_measures(self) -> Measures {
        self.measures(View::Structure);
        self.measures(View::Contents);
        self.measures.into_owned()
    }

    pub(super) fn measures(&self, view: View) -> &[f32] {
        let known = match view {
            View::Structure => &self.measures.structure,
            View::Descriptors => &self.measures.descriptors,
            _ => &self.measures.contents,
        };
        known.get_or_init(|| {
            let mut values = Vec::new();
            measure(view, self, &mut |_, value| values.push(value));
            values
        })
    }
}
