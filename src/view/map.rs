//! A data set as points in the plane, with alike graphs close together.
//!
//! Each graph is drawn towards its nearest neighbours among the embeddings, and away from graphs at random, as in UMAP
//! (McInnes, Healy and Melville 2018).

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::canvas::{Fit, MARGIN, SIDE, TOP, frame, hue};
use super::layout::Point;
use super::markup::clip;
use super::packing::Disc;
use crate::model::Library;

const NEIGHBOURS: usize = 10;
const ROUNDS: u32 = 120;

/// The pushes for each pull, and the longest step of either.
const PUSHES: usize = 4;
const LONGEST_STEP: f64 = 4.0;

/// The commonest classes get a colour each.
const COLOURED: usize = 12;

const LEGEND_WIDTH: f64 = 220.0;
const GREY: &str = "#888";

/// One graph of the map.
pub struct Placed {
    pub id: String,
    pub class: Option<String>,
    pub embedding: Vec<f32>,
}

/// Each graph with each of its nearest neighbours.
fn ties(graphs: &[Placed]) -> Vec<[usize; 2]> {
    let all: Vec<f32> = graphs.iter().flat_map(|graph| &graph.embedding).copied().collect();
    let mut library = Library::new(graphs[0].embedding.len());
    library.extend(&all);
    let found = library.search(&all, NEIGHBOURS + 1).into_iter().enumerate();
    found
        .flat_map(|(graph, near)| near.into_iter().map(move |one| [graph, one.index]))
        .filter(|[a, b]| a != b)
        .collect()
}

/// The first dimension is about the same for all graphs, so the next two give the rough plan.
fn start(graphs: &[Placed], random: &mut ChaCha8Rng) -> Vec<Point> {
    let plan = |graph: &Placed| [1, 2].map(|axis| graph.embedding.get(axis).map_or(0.0, |&value| f64::from(value)));
    let reach = graphs.iter().flat_map(plan).fold(1e-9, |most, value| value.abs().max(most));
    graphs.iter().map(|graph| plan(graph).map(|value| 10.0 * value / reach + random.random_range(0.0..0.01))).collect()
}

fn place(graphs: &[Placed]) -> Vec<Point> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut points = start(graphs, &mut random);
    let ties = ties(graphs);
    for round in 0..ROUNDS {
        let rate = 0.5 * f64::from(ROUNDS - round) / f64::from(ROUNDS);
        let mut nudge = |moved: usize, other: usize, force: fn(f64) -> f64| {
            let offset = [0, 1].map(|axis| points[moved][axis] - points[other][axis]);
            let force = force(offset[0] * offset[0] + offset[1] * offset[1]);
            (0..2).for_each(|axis| {
                points[moved][axis] += rate * (force * offset[axis]).clamp(-LONGEST_STEP, LONGEST_STEP)
            });
        };
        for &[a, b] in &ties {
            let pull = |square: f64| -2.0 / (1.0 + square);
            nudge(a, b, pull);
            nudge(b, a, pull);
            (0..PUSHES).for_each(|_| {
                nudge(a, random.random_range(0..graphs.len()), |square| 2.0 / ((0.01 + square) * (1.0 + square)));
            });
        }
    }
    points
}

/// The commonest classes, each with its number of graphs and its colour.
fn legend(graphs: &[Placed]) -> Vec<(&str, usize, String)> {
    let mut counts = BTreeMap::new();
    graphs.iter().filter_map(|graph| graph.class.as_deref()).for_each(|class| *counts.entry(class).or_default() += 1);
    let mut counts: Vec<(&str, usize)> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let entry = |(number, (class, count))| (class, count, format!("hsl({:.0},70%,45%)", hue(number)));
    (0..).zip(counts).take(COLOURED).map(entry).collect()
}

/// The map of `graphs`, which are not none, and are a sample of the `total` in the data set `name`.
pub fn map(name: &str, graphs: &[Placed], total: u64) -> String {
    let discs: Vec<Disc> = place(graphs).into_iter().map(|centre| Disc { centre, radius: 0.3 }).collect();
    let fit = Fit::around(&discs);
    let radius = (100.0 / (graphs.len() as f64).sqrt()).clamp(2.0, 6.0);
    let legend = legend(graphs);
    let mut body = String::from("<g fill-opacity=\".7\">\n");
    for (graph, &disc) in graphs.iter().zip(&discs) {
        let [x, y] = fit.apply(disc).centre;
        let colour = legend.iter().find(|entry| Some(entry.0) == graph.class.as_deref()).map_or(GREY, |entry| &entry.2);
        let tooltip =
            clip(&graph.id, 80) + &graph.class.as_ref().map_or(String::new(), |class| format!(": {}", clip(class, 40)));
        body += &format!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\" fill=\"{colour}\"><title>{tooltip}</title></circle>\n"
        );
    }
    body += "</g>\n";
    for (row, (class, count, colour)) in (1..).zip(&legend) {
        let (x, y) = (SIDE + 2.0 * MARGIN, TOP + 22.0 * f64::from(row));
        body += &format!("<rect x=\"{x}\" y=\"{}\" width=\"12\" height=\"12\" fill=\"{colour}\"/>\n", y - 11.0);
        body += &format!("<text x=\"{}\" y=\"{y}\" font-size=\"13\">{} ({count})</text>\n", x + 18.0, clip(class, 18));
    }
    let facts =
        format!("{} of {total} graphs. Alike ones are close together; long distances mean little", graphs.len());
    frame(&format!("Map of {}", clip(name, 50)), &facts, &body, if legend.is_empty() { 0.0 } else { LEGEND_WIDTH })
}
