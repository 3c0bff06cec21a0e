//! A network without its weights: the architecture, and how graphs become its inputs.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::census::{Census, CensusError};
use super::encoding::Encoding;
use super::etl::Etl;
use super::features::Sample;
use super::forward::Forward;
use super::gin::Gin;
use super::heads::Heads;
use super::structpool::{MAX_CLUSTERS, MIN_CLUSTERS, StructPool};
use super::tiles::{self, Layout};
use crate::graph::Graph;
use crate::model::{Calibration, Cause, Files, Unfit};
use crate::onnx::{Batch, Device, Layers, Network, Tensor};
use crate::tree::{Tree, TreeSettings};

/// The inference graph, with the weights.
pub const GRAPH_FILE: &str = "model.onnx";
/// The [`Design`], which says how a graph becomes that graph's inputs.
pub const DESIGN_FILE: &str = "network.json";

/// The size, in a sample's numbers, at which a batch for prediction is full. Its layers then still fit in the cache.
const PREDICTION_BATCH: usize = 20_000;
/// The same on a GPU, where launching the kernels is most of a small batch's time.
const CUDA_PREDICTION_BATCH: usize = 500_000;

/// The most pairs of tiles in a batch's mask: all those of 8,192 nodes. That takes about 2 GB to predict.
const MAX_MASK_BLOCKS: usize = 1 << 18;
/// The most nodes that messages are passed over. Prediction takes about 2 kB a node.
const MAX_TILED_NODES: usize = 2_000_000;

/// A kind of network and its settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "model", rename_all = "lowercase")]
pub enum Architecture {
    Etl(Etl),
    StructPool(StructPool),
    Gin(Gin),
}

impl Architecture {
    /// The name that users and model folders know it by.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Etl(_) => "etl",
            Self::StructPool(_) => "structpool",
            Self::Gin(_) => "gin",
        }
    }

    /// The settings of the tree that it reads for each graph, if it reads one.
    pub fn tree(&self) -> Option<TreeSettings> {
        match self {
            Self::Etl(etl) => Some(etl.tree),
            Self::StructPool(_) | Self::Gin(_) => None,
        }
    }

    pub(super) fn forward(&self) -> &dyn Forward {
        match self {
            Self::Etl(etl) => etl,
            Self::StructPool(pool) => pool,
            Self::Gin(gin) => gin,
        }
    }

    /// ℓ, if the network has a mask of the pairs of nodes within it.
    fn mask_hops(&self) -> Option<usize> {
        if let Self::StructPool(pool) = self { pool.mask_hops() } else { None }
    }
}

/// All of a network but its weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Design {
    pub architecture: Architecture,
    #[serde(flatten)]
    pub heads: Heads,
    pub encoding: Encoding,
}

impl Design {
    /// The design for the training graphs that `census` has counted.
    pub fn new(architecture: &Architecture, heads: Heads, census: Census) -> Result<Self, CensusError> {
        let mut architecture = architecture.clone();
        if let Architecture::StructPool(StructPool { pooling_rate: Some(rate), clusters, .. }) = &mut architecture {
            *clusters = Some(census.nodes_at(*rate).clamp(MIN_CLUSTERS, MAX_CLUSTERS));
        }
        Ok(Self { architecture, heads, encoding: census.encoding()? })
    }

    /// Checks that a graph has the network's inputs, and is not too large for it.
    pub fn check(&self, graph: &Graph) -> Result<(), Unfit> {
        self.encoding.needs().check(graph)?;
        let nodes = graph.num_nodes();
        if self.architecture.tree().is_none() && nodes > MAX_TILED_NODES {
            return Err(Unfit::TooLarge(format!("it has {nodes} nodes, and the limit is {MAX_TILED_NODES}")));
        }
        let may_overflow = |_: &usize| nodes.div_ceil(tiles::TILE).pow(2) > MAX_MASK_BLOCKS;
        match self.architecture.mask_hops().filter(may_overflow) {
            Some(hops) if Layout::new(graph).mask(hops).nth(MAX_MASK_BLOCKS).is_some() => {
                Err(Unfit::TooLarge(format!(
                    "the mask of its pairs within {hops} hops would not fit in memory; train with fewer hops, or with \
                     the dense field, which needs no mask"
                )))
            }
            _ => Ok(()),
        }
    }

    /// For a network with a mask, what gives the share of the greatest mask that a sample takes.
    pub fn mask_share(&self) -> Option<fn(&Sample) -> f64> {
        self.architecture.mask_hops().and(Some(|sample| tiles::mask_blocks(sample) as f64 / MAX_MASK_BLOCKS as f64))
    }

    pub fn network(&self) -> Network<impl Fn(&mut Layers) -> Tensor> {
        let logits =
            |layers: &mut Layers| self.architecture.forward().logits(&self.encoding, self.heads.outputs(), layers);
        Network::new(self.heads.to_vec(), logits)
    }

    /// Folds each target's scaling, if it has one, into the last layer. So the ONNX graph gives the final scores.
    pub fn calibrate(&self, weights: &mut [f32], calibration: &[Calibration]) {
        let outputs = self.heads.outputs();
        let mut scales = vec![1.0; outputs];
        let mut offsets = vec![0.0; outputs];
        for ((first, _), calibration) in self.heads.placed().zip(calibration) {
            let Calibration::Scaling(scaling) = calibration else { continue };
            for (output, &offset) in (first..).zip(&scaling.offsets) {
                scales[output] = scaling.scale as f32;
                offsets[output] = offset as f32;
            }
        }
        let network = self.network();
        let matrix = network.parameter(weights, "classifier.weight").expect("every network ends in it");
        for (row, scale) in matrix.chunks_mut(matrix.len() / outputs).zip(&scales) {
            row.iter_mut().for_each(|weight| *weight *= scale);
        }
        let rare = network.parameter(weights, "classifier.rare").unwrap_or_default();
        rare.iter_mut().zip(scales.iter().cycle()).for_each(|(weight, scale)| *weight *= scale);
        let biases = network.parameter(weights, "classifier.bias").expect("every network ends in it");
        for (output, bias) in biases.iter_mut().enumerate() {
            *bias = *bias * scales[output] + offsets[output];
        }
    }

    /// The first version of the model folder whose readers would understand it.
    pub(super) fn format_version(&self) -> u32 {
        let is_cut = matches!(&self.architecture, Architecture::StructPool(pool) if pool.cuts_keys());
        if is_cut || self.heads.classes().is_none() || self.encoding.has_atoms() { 2 } else { 1 }
    }

    /// `graph` passes [`check`](Self::check), and `tree` is the one that the architecture reads.
    pub fn sample(&self, graph: &Graph, tree: Option<&Tree>) -> Sample {
        self.architecture.forward().sample(&self.encoding, graph, tree)
    }

    /// A measure of the work that a sample takes.
    pub fn rows(&self, sample: &Sample) -> usize {
        self.architecture.forward().rows(sample)
    }

    /// The inputs for at least one sample: for training with `random`, and for prediction without.
    pub fn batch(&self, samples: &[&Sample], random: Option<&mut dyn Rng>) -> Batch {
        self.architecture.forward().batch(&self.encoding, samples, random)
    }

    /// How many of `samples`, which are not none, go into the next batch for prediction.
    pub fn prediction_batch<'a>(samples: impl IntoIterator<Item = &'a Sample>, device: Device) -> usize {
        let full = if device == Device::Cuda { CUDA_PREDICTION_BATCH } else { PREDICTION_BATCH };
        let mut size = 0;
        let has_room = |sample: &&Sample| {
            let before = size;
            size += sample.values().len() + sample.len();
            before < full
        };
        samples.into_iter().take_while(has_room).count()
    }

    /// Reads the design among a model's files.
    pub fn read(files: &Files) -> Result<Self, Cause> {
        let text = files.get(DESIGN_FILE).ok_or(format!("it has no {DESIGN_FILE}"))?;
        Ok(serde_json::from_slice(text).map_err(|error| format!("{DESIGN_FILE}: {error}"))?)
    }
}
