//! Seeded graphs: small classification sets to try the commands on, and shapes to time them on.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::graph::{Graph, GraphError, GraphParts, Labels, MAX_EDGES, MAX_NODES, Record, Rows};

/// The kinds of graph that can be generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Shape {
    /// Chains and rings of labelled atoms. The class `toxic` has nitro groups, and `safe` the same atoms apart
    Molecules,
    /// Three classes (a ring lattice, clusters, hubs), with node labels and two attributes
    Shapes,
    /// Planted communities of many sizes
    Communities,
    Star,
    Clique,
    Path,
    Grid,
}

impl Shape {
    /// The classes, which the graphs take in turns.
    pub fn classes(self) -> &'static [&'static str] {
        match self {
            Self::Molecules => &["safe", "toxic"],
            Self::Shapes => &["1", "2", "3"],
            _ => &[],
        }
    }
}

/// A data set in which each graph depends only on these settings and its index.
#[derive(Clone, Copy, Debug)]
pub struct Generator {
    pub shape: Shape,
    /// The number of nodes, or its mean where graphs have classes.
    pub nodes: usize,
    /// The mean degree of [`Shape::Communities`].
    pub degree: usize,
    /// Whether sizes have a heavy tail: most graphs smaller than `nodes`, and a few up to 500 times larger.
    pub skewed: bool,
    pub seed: u64,
}

impl Generator {
    pub fn record(&self, index: u64) -> Result<Record, GraphError> {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(index);
        let classes = self.shape.classes();
        let class = (index % classes.len().max(1) as u64) as usize;
        let factor = match (self.skewed, classes.is_empty()) {
            (true, _) => 0.25 / random.random_range(0.0005..1.0),
            (false, false) => random.random_range(0.6..1.4),
            (false, true) => 1.0,
        };
        let nodes = (self.nodes as f64 * factor).round() as usize;
        if nodes > MAX_NODES {
            return Err(GraphError::TooManyNodes(nodes));
        }
        let edges = match self.shape {
            Shape::Clique => nodes * nodes / 2,
            Shape::Communities => nodes.saturating_mul(self.degree) / 2,
            _ => 0,
        };
        if edges > MAX_EDGES {
            return Err(GraphError::TooManyEdges(edges));
        }
        let nodes = nodes as u32;
        let parts = match self.shape {
            Shape::Molecules => molecule(nodes, class == 1, &mut random),
            Shape::Shapes => shape(nodes.max(8), class, &mut random),
            Shape::Communities => bare(nodes, communities(nodes, edges, &mut random)),
            Shape::Star => bare(nodes, (1..nodes).map(|leaf| [0, leaf]).collect()),
            Shape::Clique => bare(nodes, (0..nodes).flat_map(|a| (a + 1..nodes).map(move |b| [a, b])).collect()),
            Shape::Path => bare(nodes, (1..nodes).map(|node| [node - 1, node]).collect()),
            Shape::Grid => bare(nodes, grid(nodes)),
        };
        let (id, class) = (format!("g{}", index + 1), classes.get(class).map(|&class| class.to_owned()));
        Ok(Record { id, index, class, graph: Graph::try_new(parts)?, ..Record::default() })
    }
}

fn bare(nodes: u32, pairs: Vec<[u32; 2]>) -> GraphParts {
    let mut parts = GraphParts { num_nodes: nodes as usize, ..GraphParts::default() };
    parts.edges.pairs = pairs;
    parts
}

fn grid(nodes: u32) -> Vec<[u32; 2]> {
    let width = nodes.isqrt().max(1);
    let across = (1..nodes).filter(|node| node % width != 0).map(|node| [node - 1, node]);
    across.chain((width..nodes).map(|node| [node - width, node])).collect()
}

fn molecule(nodes: u32, toxic: bool, random: &mut ChaCha8Rng) -> GraphParts {
    const CARBON: i64 = 6;
    const NITROGEN: i64 = 7;
    const OXYGEN: i64 = 8;
    let groups = 1 + nodes / 20;
    let skeleton = nodes.saturating_sub(3 * groups).max(3);
    let mut pairs = Vec::new();
    let mut ring_start = 0;
    for atom in 1..skeleton {
        let branch = if random.random_bool(0.25) { random.random_range(0..atom.min(6)) } else { 0 };
        pairs.push([atom - 1 - branch, atom]);
        if branch > 0 {
            ring_start = atom;
        } else if atom == ring_start + 5 {
            pairs.push([ring_start, atom]);
            ring_start = atom + 1;
        }
    }
    let mut atoms: Vec<_> = (0..skeleton)
        .map(|_| [CARBON, NITROGEN, OXYGEN, 16][random.random_range(0..24usize).saturating_sub(20)])
        .collect();
    for nitrogen in (0..groups).map(|group| skeleton + 3 * group) {
        atoms.extend([NITROGEN, OXYGEN, OXYGEN]);
        pairs.push([random.random_range(0..skeleton), nitrogen]);
        for oxygen in [nitrogen + 1, nitrogen + 2] {
            pairs.push([if toxic { nitrogen } else { random.random_range(0..skeleton) }, oxygen]);
        }
    }
    GraphParts { node_labels: Some(Labels::Numbers(Rows::from_column(atoms))), ..bare(skeleton + 3 * groups, pairs) }
}

fn shape(nodes: u32, class: usize, random: &mut ChaCha8Rng) -> GraphParts {
    let mut pairs = Vec::new();
    for node in 0..nodes {
        for step in [1, 2] {
            let other = match class {
                _ if random.random_bool(0.1) => random.random_range(0..nodes),
                0 => (node + step) % nodes,
                1 => (node / 5 * 5 + (node + step) % 5).min(nodes - 1),
                _ => random.random_range(0..2 + node / 8),
            };
            pairs.extend((other != node).then_some([node, other]));
        }
    }
    let labels = (0..nodes).map(|_| random.random_range(0..3)).collect();
    // The first attribute leans a little towards the class. The second is noise.
    let mut attribute = |shift: usize| f64::from(random.random_range(0..100) + 10 * shift as u32) / 100.0;
    let node_attributes = Some((0..nodes).map(|_| [attribute(class), attribute(0)]).collect());
    GraphParts { node_labels: Some(Labels::Numbers(Rows::from_column(labels))), node_attributes, ..bare(nodes, pairs) }
}

/// Exactly `edges` edges if they fit with room to spare, about a fifth of them between communities.
fn communities(nodes: u32, edges: usize, random: &mut ChaCha8Rng) -> Vec<[u32; 2]> {
    let edges = edges.min(nodes as usize * nodes.saturating_sub(1) as usize / 4);
    let smallest = (4 * edges / nodes.max(1) as usize).max(4) as f64;
    let mut ranges = Vec::new();
    while ranges.len() < nodes as usize {
        let start = ranges.len() as u32;
        let end = nodes.min(start.saturating_add((smallest / random.random_range(0.02..1.0)) as u32));
        ranges.resize(end as usize, start..end);
    }
    // Numbers that gave the communities away would flatter an algorithm's use of the cache.
    let mut names: Vec<u32> = (0..nodes).collect();
    rand::seq::SliceRandom::shuffle(names.as_mut_slice(), random);
    let mut pairs = Vec::with_capacity(edges);
    while pairs.len() < edges {
        while pairs.len() < edges {
            let a = random.random_range(0..nodes);
            let among = if random.random_bool(0.2) { 0..nodes } else { ranges[a as usize].clone() };
            let [a, b] = [a, random.random_range(among)].map(|node| names[node as usize]);
            pairs.extend((a != b).then_some([a.min(b), a.max(b)]));
        }
        pairs.sort();
        pairs.dedup();
    }
    pairs
}
