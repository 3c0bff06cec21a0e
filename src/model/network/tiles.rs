//! Graphs as tiles: equally many rows each, so that a batch of any sizes is one stack of small dense matrices.
//!
//! A graph's nodes fill its tiles, and rows of zeros fill its last one. Tiles grow as regions of the graph, so most
//! edges fall within the diagonal blocks of the adjacency matrix; the others are listed. The layout follows the
//! canonical order and the graph alone, so neither the nodes' numbering nor the batch changes a sum's order.

use std::collections::VecDeque;
use std::mem::{replace, take};

use rand::Rng;

use super::encoding::Encoding;
use super::features::{self, Sample};
use crate::graph::{Adjacency, Canoniser, Graph, Rows};
use crate::onnx::Batch;

/// A sample's list of its number of nodes.
const NODES: usize = features::LISTS;
/// The two rows of each edge within a tile.
const INNER: usize = NODES + 1;
/// The two rows of each edge between tiles.
const OUTER: usize = NODES + 2;
/// With a limit on hops, the pairs of tiles that have nodes within it.
const PAIRS: usize = NODES + 3;
/// For each such pair, and each row of its first tile, a bit for each row of the second that it reaches.
const REACH: usize = NODES + 4;

/// The rows of a tile. Larger ones waste more on padding, and on the zeros of the adjacency matrix.
pub(super) const TILE: usize = 16;

/// Where a graph's nodes lie in its tiles.
pub(super) struct Layout {
    /// Each node's row.
    pub rows: Vec<u32>,
    /// Each row's neighbours. A graph without nodes gets one, which has no features.
    neighbours: Rows<u32>,
}

impl Layout {
    pub fn new(graph: &Graph) -> Self {
        let mut canoniser = Canoniser::default();
        let (adjacency, rank) = canoniser.canonise(graph);
        let (order, mut rows) = (regions(adjacency), vec![0; graph.num_nodes()]);
        (0..).zip(&order).for_each(|(row, &node)| rows[node as usize] = row);
        let mut neighbours: Rows<u32> =
            order.iter().map(|&node| adjacency.of(node).iter().map(|link| rows[link.node as usize])).collect();
        if neighbours.is_empty() {
            neighbours.push([]);
        }
        Self { rows: rank[..graph.num_nodes()].iter().map(|&node| rows[node as usize]).collect(), neighbours }
    }

    /// With `hops`, the sample also says which nodes are that near each other.
    pub fn sample(&self, encoding: &Encoding, graph: &Graph, hops: Option<usize>) -> Sample {
        let mut sample = features::sample(encoding, graph, self.neighbours.len(), |node| self.rows[node]);
        sample.push([self.neighbours.len() as u32]);
        let (mut inner, mut outer) = (Vec::new(), Vec::new());
        for (row, others) in (0..).zip(self.neighbours.iter()) {
            for &other in others.iter().filter(|&&other| other > row) {
                if row / TILE as u32 == other / TILE as u32 { &mut inner } else { &mut outer }.extend([row, other]);
            }
        }
        sample.push(inner);
        sample.push(outer);
        if let Some(hops) = hops {
            let (pairs, reach): (Vec<_>, Vec<_>) = self.mask(hops).unzip();
            sample.push(pairs.into_flattened());
            sample.push(reach.into_flattened());
        }
        sample
    }

    /// Each pair of tiles with nodes within `hops` of each other, and its bits. A tile is always paired with itself.
    pub fn mask(&self, hops: usize) -> impl Iterator<Item = ([u32; 2], [u32; TILE])> {
        let nodes = self.neighbours.len();
        let (mut reached, mut news) = (vec![0u32; nodes.next_multiple_of(TILE)], vec![0; nodes]);
        // One breadth-first search serves a whole tile, with a bit for each of its nodes.
        (0..nodes.div_ceil(TILE)).flat_map(move |second| {
            let own = || (second * TILE..nodes).take(TILE).map(|row| (row, 1 << (row % TILE)));
            let (mut front, mut touched, mut firsts) = (own().collect::<Vec<_>>(), Vec::new(), vec![second]);
            own().for_each(|(row, bit)| reached[row] = bit);
            for _ in 0..hops {
                for (row, bits) in front.drain(..) {
                    for other in self.neighbours.row(row).iter().map(|&other| other as usize) {
                        let new = bits & !reached[other];
                        touched.extend((new != 0 && news[other] == 0).then_some(other));
                        firsts.extend((reached[other] == 0).then_some(other / TILE));
                        reached[other] |= new;
                        news[other] |= new;
                    }
                }
                if touched.is_empty() {
                    break;
                }
                front.extend(touched.drain(..).map(|row| (row, take(&mut news[row]))));
            }
            // A node sends no message to itself.
            own().for_each(|(row, bit)| reached[row] ^= bit);
            firsts.sort_unstable();
            firsts.dedup();
            let block = |first: usize| ([first as u32, second as u32], take(&mut reached.as_chunks_mut().0[first]));
            firsts.into_iter().map(block).collect::<Vec<_>>()
        })
    }
}

/// The nodes in an order in which the nodes of each tile are a breadth-first region that borders on the earlier ones.
fn regions(adjacency: &Adjacency) -> Vec<u32> {
    let nodes = adjacency.num_nodes();
    let (mut order, mut placed, mut met) = (Vec::with_capacity(nodes), vec![false; nodes], vec![usize::MAX; nodes]);
    let (mut near, mut border, mut unmet) = (VecDeque::new(), VecDeque::new(), 0..nodes as u32);
    while let Some(node) = near.pop_front().or_else(|| border.pop_front()).or_else(|| unmet.next()) {
        if replace(&mut placed[node as usize], true) {
            continue;
        }
        let region = order.len() / TILE;
        order.push(node);
        for other in adjacency.of(node).iter().map(|link| link.node) {
            if !placed[other as usize] && replace(&mut met[other as usize], region) != region {
                near.push_back(other);
            }
        }
        if order.len().is_multiple_of(TILE) {
            border.append(&mut near);
        }
    }
    order
}

/// The number of pairs of tiles in a sample's mask.
pub(super) fn mask_blocks(sample: &Sample) -> usize {
    sample.row(PAIRS).len() / 2
}

/// A sample's rows, padding included.
pub(super) fn rows(sample: &Sample) -> usize {
    (sample.row(NODES)[0] as usize).next_multiple_of(TILE)
}

/// The inputs that describe these samples' graphs. `docs/onnx.md` lists them.
pub(super) fn batch(encoding: &Encoding, samples: &[&Sample], mut random: Option<&mut dyn Rng>) -> Batch {
    let nodes = |sample: &Sample| sample.row(NODES)[0] as usize;
    let placed = samples.iter().scan(0, |next, &sample| Some((sample, replace(next, *next + rows(sample)))));
    let rows = samples.iter().map(|sample| rows(sample)).sum();
    let mut batch = Batch::default();
    features::fill(&mut batch, encoding, placed.clone(), rows, random.as_deref_mut());

    let (mut blocks, mut degrees) = (vec![0.0; rows * TILE], vec![0.0; rows]);
    let (mut tile_graphs, mut node_rows, mut node_graphs) = (Vec::new(), Vec::new(), Vec::new());
    // An edge of weight 0 comes first, so that no input is ever empty.
    let (mut targets, mut sources) = (vec![0], vec![0]);
    let (mut pair_targets, mut pair_sources, mut reach) = (Vec::new(), Vec::new(), Vec::new());
    for (graph, (sample, first)) in (0..).zip(placed) {
        tile_graphs.extend(std::iter::repeat_n(graph, nodes(sample).div_ceil(TILE)));
        node_graphs.extend(std::iter::repeat_n(graph, nodes(sample)));
        node_rows.extend(first as i64..(first + nodes(sample)) as i64);
        let edges =
            |list| sample.row(list).as_chunks().0.iter().map(|ends: &[u32; 2]| ends.map(|end| first + end as usize));
        for [a, b] in edges(INNER) {
            blocks[a * TILE + b % TILE] = 1.0;
            blocks[b * TILE + a % TILE] = 1.0;
        }
        for [a, b] in edges(OUTER) {
            targets.extend([a as i64, b as i64]);
            sources.extend([b as i64, a as i64]);
        }
        edges(INNER).chain(edges(OUTER)).flatten().for_each(|row| degrees[row] += 1.0);
        if sample.len() > PAIRS {
            for &[target, source] in sample.row(PAIRS).as_chunks().0 {
                pair_targets.push((first / TILE) as i64 + i64::from(target));
                pair_sources.push((first / TILE) as i64 + i64::from(source));
            }
            for word in sample.row(REACH) {
                reach.extend((0..TILE).map(|place| f32::from(word >> place & 1 == 1)));
            }
        }
    }
    batch.matrix("adjacency", TILE, blocks);
    batch.matrix("degrees", 1, degrees);
    batch.matrix("link_values", 1, (0..targets.len()).map(|link| f32::from(link > 0)).collect());
    batch.indices("link_targets", targets);
    batch.indices("link_sources", sources);
    batch.indices("tile_graphs", tile_graphs);
    batch.indices("node_rows", node_rows);
    batch.indices("node_graphs", node_graphs);
    batch.indices("graphs", (0..samples.len() as i64).collect());
    batch.indices("pair_targets", pair_targets);
    batch.indices("pair_sources", pair_sources);
    batch.matrix("reach", TILE * TILE, reach);
    if let Some(random) = random {
        batch.seeds("seeds", samples.len(), random);
    }
    batch
}
