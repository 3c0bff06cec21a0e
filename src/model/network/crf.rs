//! Structured pooling: Algorithm 1 of Yuan and Ji, from the unary energy to the pooled graph.

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::backbone::Graphs;
use crate::onnx::{Segments, Tensor};

/// The attention's denominator d counts as it is down to this magnitude. Below, 1/d becomes d/δ², which meets it there
/// and passes through zero. A lone node has d = 0, and tanh features can cancel.
const LEAST_DENOMINATOR: f32 = 0.1;

/// The features whose products say how much two nodes sway each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Attention {
    /// Their positive parts, so that a node hears a weighted mean of the others
    Positive,
    /// The features as they are, as in the paper; weights of both signs can grow without bound
    Signed,
}

impl Attention {
    /// The only form of version 1.
    pub(super) fn of_version_1() -> Self {
        Self::Signed
    }
}

/// The conditional random field over one batch's nodes.
pub(super) struct Field<'a> {
    graphs: &'a Graphs,
    /// X, as a stack.
    features: Tensor,
    pairwise: Pairwise,
}

/// The attention map W of line 5, in the form in which it multiplies.
enum Pairwise {
    /// All pairs. W is X̃Xᵀ less its diagonal, where X̃ is X with each row over its denominator. So WQ is X̃(XᵀQ) less
    /// the diagonal times Q, which takes time and memory linear in the nodes.
    Factored { scaled: Tensor, minus_diagonal: Tensor },
    /// W's blocks that have pairs within some hops, and where a graph has several tiles, each block's two.
    Explicit { blocks: Tensor, tiles: Option<[Tensor; 2]> },
}

impl<'a> Field<'a> {
    /// The field over nodes with the features `rows`, between all pairs or those within `hops`.
    pub fn new(graphs: &'a Graphs, rows: &Tensor, hops: Option<usize>, clusters: usize) -> Self {
        let (features, tile, width) = (graphs.stack(rows), graphs.tile(), rows.length(1));
        let totals = graphs.moments(&graphs.stack(&graphs.ones()), &features);
        let squares = (rows * rows).row_sums();
        let denominators = graphs.unstack(&graphs.apply(&features, &totals.transpose())) - &squares;
        let floor = Tensor::scalar(LEAST_DENOMINATOR * LEAST_DENOMINATOR);
        let inverses = &denominators / &floor.max(&(&denominators * &denominators));
        let scaled = graphs.stack(&(rows * &inverses.widen(width)));
        let pairwise = match (hops, &graphs.given) {
            (None, _) => Pairwise::Factored { scaled, minus_diagonal: (&(squares * &inverses) * -1.0).widen(clusters) },
            (Some(_), Some(_)) => {
                let tiles = ["pair_targets", "pair_sources"].map(|name| Tensor::indices(name, "pairs"));
                let reach = Tensor::input("reach", "pairs", tile * tile).view("pairs", &[tile, tile]);
                let blocks = scaled.pick(&tiles[0]).product(&features.transpose().pick(&tiles[1])) * &reach;
                Pairwise::Explicit { blocks, tiles: Some(tiles) }
            }
            (Some(hops), None) => {
                let blocks = scaled.product(&features.transpose()) * &reach(&graphs.edges.blocks, hops);
                Pairwise::Explicit { blocks, tiles: None }
            }
        };
        Self { graphs, features, pairwise }
    }

    /// Q after `iterations` rounds of lines 6 to 9: for each node, a row of probabilities of the clusters.
    pub fn mean_field(&self, unary: &Tensor, compatibility: &Tensor, iterations: usize) -> Tensor {
        let minus_compatibility = compatibility * -1.0;
        let update =
            |beliefs: Tensor, _| self.messages(&beliefs).product_plus(&minus_compatibility, Some(unary)).softmax();
        (0..iterations).fold(unary.softmax(), update)
    }

    /// WQ.
    fn messages(&self, beliefs: &Tensor) -> Tensor {
        let (graphs, stack) = (self.graphs, self.graphs.stack(beliefs));
        match &self.pairwise {
            Pairwise::Factored { scaled, minus_diagonal } => {
                let moments = graphs.moments(&self.features, &stack);
                graphs.unstack(&graphs.apply(scaled, &moments)) + &(beliefs * minus_diagonal)
            }
            Pairwise::Explicit { blocks, tiles: Some([targets, sources]) } => {
                let like = graphs.given.as_ref().expect("only given graphs have several tiles").owners.of.clone();
                graphs.unstack(&blocks.product(&stack.pick(sources)).add_up(&Segments { of: targets.clone(), like }))
            }
            Pairwise::Explicit { blocks, tiles: None } => graphs.unstack(&blocks.product(&stack)),
        }
    }
}

impl Graphs {
    /// Equation 3: the stacks of MᵀX and of g(MᵀAM), a matrix a graph.
    pub fn pool(&self, assignments: &Tensor, rows: &Tensor) -> [Tensor; 2] {
        let pool = |rows: &Tensor| self.moments(&self.stack(assignments), &self.stack(rows));
        [pool(rows), pool(&assignments.premultiply(&self.edges)).positive()]
    }

    /// For each graph, the transpose of its tiles in `left` times its tiles in `right`.
    fn moments(&self, left: &Tensor, right: &Tensor) -> Tensor {
        match &self.given {
            Some(given) => left.segment_moments(right, &given.owners),
            None => left.transpose().product(right),
        }
    }

    /// Each tile times its graph's matrix.
    fn apply(&self, tiles: &Tensor, matrices: &Tensor) -> Tensor {
        self.given
            .as_ref()
            .map_or_else(|| tiles.product(matrices), |given| tiles.segment_product(matrices, &given.owners))
    }
}

/// 1 for each two different nodes that are within `hops` in a stack of adjacency matrices.
fn reach(edges: &Tensor, hops: usize) -> Tensor {
    let identities = Tensor::identities(edges.length(1));
    let one = (edges + &identities).positive();
    let hops = hops.min(edges.length(1));
    // The power by squaring, from the exponent's second bit down.
    let power = (0..hops.ilog2()).rev().fold(one.clone(), |power, bit| {
        let squared = power.product(&power);
        if hops >> bit & 1 == 1 { squared.product(&one) } else { squared }.positive()
    });
    power - &identities
}
