//! The graph isomorphism network GIN-0 (Xu et al., ICLR 2019), which both papers compare with.
//!
//! The classifier reads the sums of the nodes' features and of each layer, side by side.

use serde::{Deserialize, Serialize};

use super::backbone::{Graphs, widths};
use super::encoding::Encoding;
use super::features::Sample;
use super::forward::Forward;
use super::tiles::Layout;
use crate::graph::Graph;
use crate::onnx::{Layers, Tensor};
use crate::tree::Tree;

/// The settings of GIN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gin {
    pub layers: usize,
    /// The width of the last layer.
    pub hidden: usize,
    pub dropout: f64,
}

impl Forward for Gin {
    fn sample(&self, encoding: &Encoding, graph: &Graph, _: Option<&Tree>) -> Sample {
        Layout::new(graph).sample(encoding, graph, None)
    }

    fn logits(&self, encoding: &Encoding, outputs: usize, layers: &mut Layers) -> Tensor {
        let (graphs, dropout) = (Graphs::given(layers), self.dropout as f32);
        let features = graphs.features(encoding);
        let (owners, like) = (Tensor::indices("node_graphs", "nodes"), Tensor::indices("graphs", "graphs"));
        let pool = |nodes: &Tensor| nodes.segment_sum(&owners, &like);
        let mut rows = features.dense.clone();
        let mut pooled = vec![pool(&graphs.nodes(&rows))];
        for (layer, width) in (1..).zip(widths(self.layers, self.hidden)) {
            let input = (&rows, (layer == 1).then_some(&features));
            let nodes = graphs.isomorphism_layer(layers, &format!("layer_{layer}"), input, width);
            pooled.push(pool(&nodes));
            rows = graphs.padded(&nodes);
        }
        let sums = layers.dropout("seeds", &Tensor::concatenate(&pooled, 1), dropout);
        let logits = layers.linear("classifier", &sums, outputs);
        match features.rare_product(layers, "classifier", outputs, dropout) {
            Some(rare) => logits + &pool(&graphs.nodes(&rare)),
            None => logits,
        }
    }
}
