//! The neural models: an input encoding and an [`Architecture`], run by ONNX Runtime.
//!
//! A new model is a file that implements [`Forward`], and a variant of [`Architecture`]. Gradients, training,
//! checkpoints and evaluation then come without further work.

mod census;
mod encoding;
mod etl;
mod features;

use std::sync::Arc;

use rand::Rng;
use serde::{Deserialize, Serialize};

pub use census::{Census, CensusError};
pub use encoding::Encoding;
pub use etl::{Etl, Pooling};

use super::{Cause, Classifier, Files, Manifest, Needs, Scorer};
use crate::graph::{Graph, Rows};
use crate::onnx::{Batch, Layers, Network, Runtime, Session, Tensor};
use crate::tree::{Tree, TreeSettings};

/// The inference graph, with the weights.
pub const GRAPH_FILE: &str = "model.onnx";
/// The [`Design`], which says how a graph becomes that graph's inputs.
pub const DESIGN_FILE: &str = "network.json";

/// The size, in a sample's numbers, at which a batch for prediction is full. Its layers then still fit in the cache.
const PREDICTION_BATCH: usize = 20_000;

/// One graph, reduced to the lists of numbers that its architecture makes batches from.
pub type Sample = Rows<u32>;

/// What is particular to one kind of network.
trait Forward {
    /// Does the work on one graph that need not be repeated in every epoch.
    fn sample(&self, encoding: &Encoding, graph: &Graph, tree: Option<&Tree>) -> Sample;

    /// The forward pass's inputs for at least one sample. In training, `random` gives the seeds of dropout.
    fn batch(&self, encoding: &Encoding, samples: &[&Sample], random: Option<&mut dyn Rng>) -> Batch;

    /// A row of logits for each graph of the batch.
    fn logits(&self, encoding: &Encoding, classes: usize, layers: &mut Layers) -> Tensor;
}

/// A kind of network and its settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "model", rename_all = "lowercase")]
pub enum Architecture {
    Etl(Etl),
}

impl Architecture {
    /// The name that users and model folders know it by.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Etl(_) => "etl",
        }
    }

    /// The settings of the tree that it reads for each graph, if it reads one.
    pub fn tree(&self) -> Option<TreeSettings> {
        match self {
            Self::Etl(etl) => Some(etl.tree),
        }
    }

    fn forward(&self) -> &dyn Forward {
        match self {
            Self::Etl(etl) => etl,
        }
    }
}

/// All of a network but its weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Design {
    pub architecture: Architecture,
    pub classes: usize,
    pub encoding: Encoding,
}

impl Design {
    /// The design for the training graphs that `census` has counted.
    pub fn new(architecture: &Architecture, classes: usize, census: Census) -> Result<Self, CensusError> {
        Ok(Self { architecture: architecture.clone(), classes, encoding: census.encoding()? })
    }

    pub fn network(&self) -> Network<impl Fn(&mut Layers) -> Tensor> {
        Network::new(|layers: &mut Layers| self.architecture.forward().logits(&self.encoding, self.classes, layers))
    }

    /// `graph` meets the encoding's needs, and `tree` is the one that the architecture reads.
    pub fn sample(&self, graph: &Graph, tree: Option<&Tree>) -> Sample {
        self.architecture.forward().sample(&self.encoding, graph, tree)
    }

    /// The inputs for at least one sample: for training with `random`, and for prediction without.
    pub fn batch(&self, samples: &[&Sample], random: Option<&mut dyn Rng>) -> Batch {
        self.architecture.forward().batch(&self.encoding, samples, random)
    }

    /// How many of `samples`, which are not none, go into the next batch for prediction.
    pub fn prediction_batch<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> usize {
        let mut size = 0;
        let has_room = |sample: &&Sample| {
            let before = size;
            size += sample.values().len() + sample.len();
            before < PREDICTION_BATCH
        };
        samples.into_iter().take_while(has_room).count()
    }

    /// Reads the design among a model's files.
    pub fn read(files: &Files) -> Result<Self, Cause> {
        let text = files.get(DESIGN_FILE).ok_or(format!("it has no {DESIGN_FILE}"))?;
        Ok(serde_json::from_slice(text).map_err(|error| format!("{DESIGN_FILE}: {error}"))?)
    }
}

/// A trained network.
pub struct Trained {
    design: Design,
    files: Files,
}

impl Trained {
    /// `weights` are those of `design`'s network. `records` are further files to keep in the model's folder.
    pub fn new(design: Design, weights: &[f32], records: Files) -> Self {
        let mut files = records;
        files.insert(GRAPH_FILE.into(), design.network().inference_graph(weights));
        files.insert(DESIGN_FILE.into(), serde_json::to_vec(&design).expect("a design is plain data"));
        Self { design, files }
    }
}

pub(super) fn load(manifest: &Manifest, mut files: Files) -> Result<Arc<dyn Classifier>, Cause> {
    let design = Design::read(&files)?;
    if design.classes != manifest.classes.len() || !files.contains_key(GRAPH_FILE) {
        return Err("its files do not belong together".into());
    }
    files.retain(|name, _| name == GRAPH_FILE || name == DESIGN_FILE);
    Ok(Arc::new(Trained { design, files }))
}

impl Classifier for Trained {
    fn kind(&self) -> &'static str {
        self.design.architecture.kind()
    }

    fn trees(&self) -> Vec<TreeSettings> {
        self.design.architecture.tree().into_iter().collect()
    }

    fn needs(&self) -> Needs {
        self.design.encoding.needs()
    }

    fn files(&self) -> Result<Files, Cause> {
        Ok(self.files.clone())
    }

    fn scorer(self: Arc<Self>) -> Result<Box<dyn Scorer>, Cause> {
        let session = Session::open(Runtime::get()?, &self.files[GRAPH_FILE])?;
        Ok(Box::new(NetworkScorer { trained: self, session }))
    }
}

struct NetworkScorer {
    trained: Arc<Trained>,
    session: Session,
}

impl Scorer for NetworkScorer {
    fn score(&mut self, graphs: &[&Graph], trees: &[Vec<&Tree>], scores: &mut [f64]) -> Result<(), Cause> {
        let design = &self.trained.design;
        let sample = |place: usize| design.sample(graphs[place], trees.first().map(|trees| trees[place]));
        let samples: Vec<Sample> = (0..graphs.len()).map(sample).collect();
        let (mut rest, mut scores) = (&samples[..], scores.iter_mut());
        while !rest.is_empty() {
            let batch: Vec<&Sample> = rest[..Design::prediction_batch(rest)].iter().collect();
            rest = &rest[batch.len()..];
            let computed = self.session.scores(&design.batch(&batch, None), None)?;
            computed.into_iter().zip(&mut scores).for_each(|(computed, score)| *score = computed.into());
        }
        Ok(())
    }
}
