//! Places for a small graph's nodes: stress minimisation by stochastic gradient descent (Zheng, Pawar and Goodman 2019).

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::graph::Graph;
use crate::tree::Tree;

pub type Point = [f64; 2];

const ROUNDS: i32 = 60;

/// How much longer an edge is drawn for each level of the tree that parts its ends.
const STRETCH: f64 = 0.2;

/// Points whose distances follow those in the graph, with 1 for an edge within a module. Time is cubic in the nodes.
pub fn spread(graph: &Graph, tree: Option<&Tree>) -> Vec<Point> {
    fit(&distances(graph, tree.map_or(&[], Tree::parents)), 2)
}

/// Points that are about these `distances` apart. A pair counts by one over its distance to this `power`.
pub fn fit(distances: &[Vec<f64>], power: i32) -> Vec<Point> {
    let longest = distances.iter().flatten().copied().filter(|distance| distance.is_finite()).fold(1.0, f64::max);
    let nodes = distances.len();
    let apart = 1.0 + (longest / 2.0).max((nodes as f64).sqrt() / 2.0);
    let pairs = (0..nodes).flat_map(|a| (0..a).map(move |b| (a, b)));
    let mut pairs: Vec<_> =
        pairs.map(|(a, b)| (a, b, if distances[a][b].is_finite() { distances[a][b] } else { apart })).collect();

    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut points: Vec<Point> = (0..nodes).map(|_| [random.random(), random.random()]).collect();
    let first_rate = longest.max(apart).powi(power);
    for round in 0..ROUNDS {
        let rate = first_rate * (0.02 / first_rate).powf(f64::from(round) / f64::from(ROUNDS - 1));
        pairs.shuffle(&mut random);
        for &(a, b, wanted) in &pairs {
            let offset = [0, 1].map(|axis| points[a][axis] - points[b][axis]);
            let length = offset[0].hypot(offset[1]).max(1e-9);
            let step = (rate / wanted.powi(power)).min(1.0) * (length - wanted) / (2.0 * length);
            for axis in 0..2 {
                points[a][axis] -= step * offset[axis];
                points[b][axis] += step * offset[axis];
            }
        }
    }
    points
}

/// Floyd and Warshall's shortest paths.
fn distances(graph: &Graph, parents: &[Vec<u32>]) -> Vec<Vec<f64>> {
    let mut distances = vec![vec![f64::INFINITY; graph.num_nodes()]; graph.num_nodes()];
    for &[a, b] in graph.edges() {
        let (mut ends, mut length) = ([a, b], 1.0);
        for parents in parents.iter().take(4) {
            ends = ends.map(|end| parents[end as usize]);
            length += STRETCH * f64::from(ends[0] != ends[1]);
        }
        (distances[a as usize][b as usize], distances[b as usize][a as usize]) = (length, length);
    }
    for via in 0..distances.len() {
        distances[via][via] = 0.0;
        let onward = distances[via].clone();
        for row in &mut distances {
            let start = row[via];
            row.iter_mut().zip(&onward).for_each(|(known, rest)| *known = known.min(start + rest));
        }
    }
    distances
}
