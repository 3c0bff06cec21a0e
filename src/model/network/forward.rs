//! What each kind of network defines for itself.

use rand::Rng;

use super::encoding::Encoding;
use super::features::Sample;
use super::tiles::{self, Layout};
use crate::graph::Graph;
use crate::onnx::{Batch, Layers, Tensor};
use crate::tree::Tree;

/// What is particular to one kind of network. The provided methods are for samples in [`tiles`].
pub(super) trait Forward {
    /// Does the work on one graph that need not be repeated in every epoch.
    fn sample(&self, encoding: &Encoding, graph: &Graph, tree: Option<&Tree>) -> Sample;

    /// The row of a sample's features that each node is in.
    fn node_rows(&self, graph: &Graph, _tree: Option<&Tree>) -> Vec<u32> {
        Layout::new(graph).rows
    }

    /// The rows, at least one, that a sample adds to a batch's features.
    fn rows(&self, sample: &Sample) -> usize {
        tiles::rows(sample)
    }

    /// The forward pass's inputs for at least one sample. In training, `random` gives the seeds of dropout.
    fn batch(&self, encoding: &Encoding, samples: &[&Sample], random: Option<&mut dyn Rng>) -> Batch {
        tiles::batch(encoding, samples, random)
    }

    /// A row of logits for each graph of the batch.
    fn logits(&self, encoding: &Encoding, outputs: usize, layers: &mut Layers) -> Tensor;
}
