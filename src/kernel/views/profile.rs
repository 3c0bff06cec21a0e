//! The surroundings of every node and edge, and the size of every module. Edge weights play no part.

use crate::graph::Graph;
use crate::tree::Tree;

/// The most levels of modules that are described, from the lowest up.
const LEVELS: usize = 3;

/// The most nodes of a dense graph whose neighbour sets are kept as bits: 128 MiB.
const BIT_ROWS: usize = 1 << 15;

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub degree: u32,
    /// The least and the greatest of the neighbours' degrees, their sum, and the sum of their squares.
    pub least: u32,
    pub greatest: u32,
    sum: u64,
    squares: u64,
    /// Twice the number of triangles.
    wedges_closed: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Module {
    pub size: u32,
    pub volume: u32,
    pub cut: u32,
}

pub(super) struct Profile {
    pub nodes: Vec<Node>,
    /// For each edge, the number of neighbours that its ends share.
    pub shared: Vec<u32>,
    /// The levels from 1 up, without the root's.
    pub levels: Vec<Vec<Module>>,
}

impl Node {
    pub fn mean(&self) -> f64 {
        self.sum as f64 / f64::from(self.degree.max(1))
    }

    pub fn deviation(&self) -> f64 {
        (self.squares as f64 / f64::from(self.degree.max(1)) - self.mean().powi(2)).max(0.0).sqrt()
    }

    /// The share of the pairs of neighbours that are joined.
    pub fn clustering(&self) -> f64 {
        self.wedges_closed as f64 / (f64::from(self.degree) * (f64::from(self.degree) - 1.0)).max(1.0)
    }
}

impl Module {
    /// The share of its volume that leaves it.
    pub fn openness(&self) -> f64 {
        f64::from(self.cut) / f64::from(self.volume.max(1))
    }
}

impl Profile {
    /// O(m √m) time at worst, and linear on sparse graphs, hubs included.
    pub fn new(graph: &Graph, tree: &Tree) -> Self {
        let degrees = graph.degrees();
        let shared = shared_neighbours(graph.edges(), &degrees);
        let lone = |&degree: &u32| Node { degree, least: if degree > 0 { u32::MAX } else { 0 }, ..Node::default() };
        let mut nodes: Vec<Node> = degrees.iter().map(lone).collect();
        for (&[a, b], &shared) in graph.edges().iter().zip(&shared) {
            for (own, other) in [(a, degrees[b as usize]), (b, degrees[a as usize])] {
                let node = &mut nodes[own as usize];
                (node.least, node.greatest) = (node.least.min(other), node.greatest.max(other));
                node.sum += u64::from(other);
                node.squares = node.squares.saturating_add(u64::from(other).pow(2));
                node.wedges_closed += u64::from(shared);
            }
        }

        let mut module_of: Vec<u32> = (0..degrees.len() as u32).collect();
        let level = |pair: &[Vec<u32>]| {
            let mut modules = vec![Module::default(); pair[1].len()];
            for (module, &degree) in module_of.iter_mut().zip(&degrees) {
                *module = pair[0][*module as usize];
                modules[*module as usize].size += 1;
                modules[*module as usize].volume += degree;
            }
            for edge in graph.edges() {
                let [a, b] = edge.map(|end| module_of[end as usize] as usize);
                [a, b].into_iter().for_each(|end| modules[end].cut += u32::from(a != b));
            }
            modules
        };
        Self { nodes, shared, levels: tree.parents().windows(2).take(LEVELS).map(level).collect() }
    }
}

fn shared_neighbours(edges: &[[u32; 2]], degrees: &[u32]) -> Vec<u32> {
    let (nodes, words) = (degrees.len(), degrees.len().div_ceil(64));
    let ends = || edges.iter().map(|edge| edge.map(|end| end as usize));
    if nodes <= BIT_ROWS && words * nodes <= 4 * edges.len() {
        let mut bits = vec![0_u64; nodes * words];
        ends().flat_map(|[a, b]| [(a, b), (b, a)]).for_each(|(a, b)| bits[a * words + b / 64] |= 1 << (b % 64));
        let row = |node: usize| &bits[node * words..][..words];
        return ends().map(|[a, b]| row(a).iter().zip(row(b)).map(|(a, b)| (a & b).count_ones()).sum()).collect();
    }
    // Each edge points at its end of greater degree, so that no node has many edges to follow (Chiba and Nishizeki).
    let arrow = |([a, b], edge): ([usize; 2], u32)| match degrees[a] <= degrees[b] {
        true => [a as u32, b as u32, edge],
        false => [b as u32, a as u32, edge],
    };
    let mut arrows: Vec<[u32; 3]> = ends().zip(0..).map(arrow).collect();
    arrows.sort_unstable_by_key(|arrow| arrow[0]);
    let mut from = vec![&arrows[..0]; nodes];
    arrows.chunk_by(|a, b| a[0] == b[0]).for_each(|run| from[run[0][0] as usize] = run);
    let (mut shared, mut edge_to) = (vec![0; edges.len()], vec![None; nodes]);
    for own in &from {
        own.iter().for_each(|&[_, to, edge]| edge_to[to as usize] = Some(edge));
        for &[_, via, first] in *own {
            for &[_, to, second] in from[via as usize] {
                if let Some(third) = edge_to[to as usize] {
                    [first, second, third].into_iter().for_each(|edge| shared[edge as usize] += 1);
                }
            }
        }
        own.iter().for_each(|&[_, to, _]| edge_to[to as usize] = None);
    }
    shared
}
