//! StructPool (Yuan and Ji, ICLR 2020): blocks of message passing and structured pooling, then 1-D convolutions.

use serde::{Deserialize, Serialize};

use super::backbone::{Backbone, Graphs, widths};
use super::crf::{Attention, Field};
use super::encoding::Encoding;
use super::features::Sample;
use super::forward::Forward;
use super::tiles::Layout;
use crate::graph::Graph;
use crate::onnx::{Layers, Tensor};
use crate::tree::Tree;

/// The fewest clusters that the head's convolutions fit on.
pub const MIN_CLUSTERS: usize = 2 * WINDOW;
/// The most clusters. The work for each node grows with their square.
pub const MAX_CLUSTERS: usize = 1024;
/// The clusters where neither they nor a pooling rate are given.
pub const DEFAULT_CLUSTERS: usize = 16;

/// The head of DGCNN: the channels of its two convolutions, the second one's width, and the dense layer's.
const CHANNELS: [usize; 2] = [16, 32];
const WINDOW: usize = 5;
const DENSE: usize = 128;

/// How a node is shared among the clusters.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Assignments {
    /// By its probabilities
    Soft,
    /// All of it goes to the likeliest; gradients are those of soft assignments
    Hard,
}

/// The settings of StructPool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StructPool {
    pub backbone: Backbone,
    /// The layers before the first pooling. Each later block has two.
    pub layers: usize,
    /// The width of the features that are pooled.
    pub hidden: usize,
    pub blocks: usize,
    /// k, for the first block. Each later block halves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<usize>,
    /// The share of the training graphs that have at most k nodes, if that is what decides k.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pooling_rate: Option<f64>,
    /// The rounds of the mean-field approximation.
    pub iterations: usize,
    /// ℓ, or none for the dense CRF.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hops: Option<usize>,
    #[serde(default = "Attention::of_version_1")]
    pub attention: Attention,
    pub assignments: Assignments,
    pub dropout: f64,
}

impl Forward for StructPool {
    fn sample(&self, encoding: &Encoding, graph: &Graph, _: Option<&Tree>) -> Sample {
        Layout::new(graph).sample(encoding, graph, self.mask_hops())
    }

    fn logits(&self, encoding: &Encoding, outputs: usize, layers: &mut Layers) -> Tensor {
        let mut graphs = Graphs::given(layers);
        let features = graphs.features(encoding);
        let mut rows = features.dense.clone();
        let narrow = self.hidden - self.hidden / 4;
        for block in 1..=self.blocks {
            let clusters = (self.clusters.unwrap_or(DEFAULT_CLUSTERS) >> (block - 1)).max(MIN_CLUSTERS);
            let mut convolve = |part: &str, mut rows: Tensor, widths: Vec<usize>| {
                for (layer, width) in (1..).zip(widths) {
                    let input = (&rows, (block == 1 && part == "layer" && layer == 1).then_some(&features));
                    rows =
                        graphs.convolve(self.backbone, layers, &format!("block_{block}.{part}_{layer}"), input, width);
                }
                rows
            };
            let widths =
                if block == 1 { widths(self.layers, self.hidden).collect() } else { vec![narrow, self.hidden] };
            rows = convolve("layer", rows, widths);
            let unary = convolve("unary", rows.clone(), vec![narrow, narrow, clusters]);
            let mut assignments = if self.iterations == 0 {
                unary.softmax()
            } else {
                // It starts as the Potts model, in which nodes that are alike draw each other into one cluster.
                let compatibility = layers.diagonal(&format!("block_{block}.compatibility"), clusters, -1.0);
                let keys = if self.cuts_keys() { rows.relu() } else { rows.clone() };
                Field::new(&graphs, &keys, self.hops, clusters).mean_field(&unary, &compatibility, self.iterations)
            };
            if self.assignments == Assignments::Hard {
                assignments = assignments.hard_max();
            }
            layers.shown.extend((block == 1).then(|| ("assignments".into(), assignments.clone())));
            let [pooled, edges] = graphs.pool(&assignments, &rows);
            graphs = Graphs::pooled(layers, edges, &format!("clusters_{block}"));
            rows = graphs.unstack(&pooled);
        }
        self.head(layers, &rows, graphs.tile(), outputs)
    }
}

impl StructPool {
    /// ℓ, if a mask of the pairs within it is needed.
    pub(super) fn mask_hops(&self) -> Option<usize> {
        self.hops.filter(|_| self.iterations > 0)
    }

    /// Whether the attention needs a ReLU of its own. GIN's features have been through one already.
    pub(super) fn cuts_keys(&self) -> bool {
        self.iterations > 0 && self.attention == Attention::Positive && self.backbone == Backbone::Gcn
    }

    /// From `clusters` rows a graph to its logits. Both convolutions are products, as Conv would need cuDNN.
    fn head(&self, layers: &mut Layers, rows: &Tensor, clusters: usize, outputs: usize) -> Tensor {
        let [first, second] = CHANNELS;
        let (pairs, places) = (clusters / 2, clusters / 2 + 1 - WINDOW);
        let maps = layers.linear("head.first", rows, first).view("graphs", &[clusters * first]);
        let paired = maps.columns(0..2 * pairs * first).view("cluster_pairs", &[2 * first]);
        let maxima =
            paired.columns(0..first).max(&paired.columns(first..2 * first)).relu().view("graphs", &[pairs * first]);
        let shifted = |shift| maxima.columns(shift * first..(shift + places) * first).view("places", &[first]);
        let windows = Tensor::concatenate(&(0..WINDOW).map(shifted).collect::<Vec<_>>(), 1);
        let maps = layers.linear("head.second", &windows, second).relu().view("graphs", &[places * second]);
        let dense = layers.linear("head.dense", &maps, DENSE).relu();
        let kept = layers.dropout("seeds", &dense, self.dropout as f32);
        layers.linear("classifier", &kept, outputs)
    }
}
