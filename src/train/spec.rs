//! Every option of every model.

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::class_weight::ClassWeight;
use crate::kernel::{Gamma, KernelKind, Leaves};
use crate::model::Metric;
use crate::model::network::{Assignments, Attention, Backbone, MAX_CLUSTERS, MIN_CLUSTERS, Pooling};
use crate::options::{Range, names_of, options};
use crate::tree::{Effort, MAX_HEIGHT, Method};

const TREES: Option<&str> = Some("Trees");
const WL_ET: Option<&str> = Some("WL-ET");
const NEURAL: Option<&str> = Some("Neural models");
const STRUCTPOOL: Option<&str> = Some("StructPool");

const POSITIVE: Option<Range> = Some(Range::AtLeast(1));
const SHARE: Option<Range> = real(0.0, 0.99, "a number from 0 to 0.99");
const FACTOR: Option<Range> = real(f64::MIN_POSITIVE, 1.0, "a number above 0 and at most 1");

const fn whole(least: usize, most: usize) -> Option<Range> {
    Some(Range::Whole(least as u64, most as u64))
}

const fn real(least: f64, most: f64, in_words: &'static str) -> Option<Range> {
    Some(Range::Real { least, most, in_words })
}

options! {
    /// A kind of model and its options, under the names that the command and pipeline files use.
    ///
    /// An option that is `None`, empty or false takes the model's default. A list of several values is a grid, from
    /// which validation chooses.
    pub struct ModelSpec {
        /// The kind of model
        model: Option<String> { default: "auto; wl-et with its options or several heights" }
        /// What a mistake on each class costs: equal, balanced, or by class as in toxic=5,safe=1
        class_weight: Option<ClassWeight> { value: "WEIGHTS", default: "equal" }
        /// What settings and epochs are chosen by
        metric: Option<Metric> {
            default: "accuracy for one balanced class, roc-auc for other classes, rmse for numbers",
            choices: names_of::<Metric>,
        }
        /// Folds of the training graphs that choose the settings; 1 holds out a tenth
        inner_folds: Option<usize> { value: "N", default: "by model and size", range: whole(1, 100) }
        /// Leave out the nodes' continuous attributes
        no_attributes: bool {}

        /// The height of the trees, or several to choose from
        height: Vec<u32> {
            group: TREES,
            default: "2,3,4,5 for wl-et; 3, or a converted folder's, for the others",
            range: whole(1, MAX_HEIGHT as usize),
        }
        /// How long to search for a lower entropy
        effort: Option<Effort> { group: TREES, default: "default", choices: names_of::<Effort> }
        /// The algorithm
        method: Option<Method> { group: TREES, default: "refined", choices: names_of::<Method> }
        /// What a leaf's label is made of
        leaves: Option<Leaves> { group: TREES, default: "both", choices: names_of::<Leaves> }

        /// The kernel, or several to choose from
        kernel: Vec<KernelKind> {
            group: WL_ET,
            default: "all; minmax above 10,000 graphs, linear above 50,000",
            choices: names_of::<KernelKind>,
        }
        /// The RBF kernel's gamma: auto, scale or a number, or several to choose from
        gamma: Vec<Gamma> {
            group: WL_ET,
            default: "scale",
            range: real(f64::MIN_POSITIVE, f64::MAX, "auto, scale or a positive number"),
        }
        /// The cost of a margin violation, or several to choose from
        c: Vec<f64> {
            group: WL_ET,
            default: "a range for each kernel",
            range: real(1e-12, 1e12, "a number from 1e-12 to 1e12"),
        }
        /// The solver
        solver: Option<SolverKind> {
            group: WL_ET,
            default: "smo; linear for the linear kernel above 10,000 graphs",
            choices: names_of::<SolverKind>,
        }
        /// The most that each worker keeps of the Gram matrix, in MiB
        cache: Option<u32> { group: WL_ET, value: "MIB", default: "512", range: POSITIVE }

        /// The width of the hidden layers; in StructPool and GIN, of the widest
        hidden: Vec<usize> { group: NEURAL, value: "N", default: "64", range: whole(1, 4096) }
        /// The share of the classifier's inputs that each training step drops
        dropout: Vec<f64> { group: NEURAL, value: "SHARE", default: "0.5", range: SHARE }
        /// What the classifier reads of ETL's levels
        pooling: Vec<Pooling> { group: NEURAL, default: "sum", choices: names_of::<Pooling> }
        /// The message-passing layers of GIN, or of StructPool before its first pooling
        layers: Vec<usize> { group: NEURAL, value: "N", default: "3", range: whole(1, 16) }
        /// The number of graphs in a training step
        batch_size: Vec<usize> {
            group: NEURAL,
            value: "N",
            default: "32; 128 from 20,000 graphs",
            range: whole(2, 1 << 20),
        }
        /// Adam's first learning rate
        learning_rate: Vec<f64> {
            group: NEURAL,
            value: "RATE",
            default: "0.003; 0.001 for the gcn backbone",
            range: real(0.0, f64::MAX, "a number that is not negative"),
        }
        /// Each step shrinks the weights by this times the learning rate
        weight_decay: Vec<f64> {
            group: NEURAL,
            value: "FACTOR",
            default: "0.1, or 10 over the steps of an epoch if that is less",
            range: real(0.0, 10.0, "a number from 0 to 10"),
        }
        /// What the learning rate is multiplied by at each decay
        decay: Option<f64> { group: NEURAL, value: "FACTOR", default: "0.5", range: FACTOR }
        /// The number of epochs between decays
        decay_epochs: Option<usize> { group: NEURAL, value: "N", default: "50; 20 from 20,000 graphs", range: POSITIVE }
        /// The most passes over the training graphs
        epochs: Option<usize> {
            group: NEURAL,
            value: "N",
            default: "100, or 200 for etl; 60 from 20,000 graphs",
            range: POSITIVE,
        }
        /// Stop after this many epochs without a better validation score; 0 never stops early
        patience: Option<usize> { group: NEURAL, value: "N", default: "30, or 50 for etl; 15 from 20,000 graphs" }
        /// Keep the last step's weights, not a running average of the latest steps'
        no_averaging: bool { group: NEURAL }
        /// The share of each class that is held out to choose the epoch; 0 keeps the last epoch
        validation: Option<f64> { group: NEURAL, value: "SHARE", default: "0.1", range: SHARE }

        /// The kind of message-passing layer
        backbone: Vec<Backbone> { group: STRUCTPOOL, default: "gin", choices: names_of::<Backbone> }
        /// The number of poolings; each one after the first halves the clusters
        blocks: Vec<usize> { group: STRUCTPOOL, value: "N", default: "1", range: whole(1, 3) }
        /// The number of clusters, k
        clusters: Vec<usize> { group: STRUCTPOOL, value: "N", default: "16", range: whole(MIN_CLUSTERS, MAX_CLUSTERS) }
        /// Take as many clusters as this share of the training graphs have nodes at most
        pooling_rate: Vec<f64> { group: STRUCTPOOL, value: "SHARE", range: FACTOR }
        /// The rounds of the mean-field approximation; 0 leaves out the pairwise energy
        iterations: Vec<usize> { group: STRUCTPOOL, value: "N", default: "5", range: whole(0, 50) }
        /// Only nodes within this many hops sway each other's clusters; `dense` is all
        hops: Vec<Hops> { group: STRUCTPOOL, value: "N|dense", default: "dense", range: POSITIVE }
        /// The features whose products say how much two nodes sway each other
        attention: Vec<Attention> { group: STRUCTPOOL, default: "positive", choices: names_of::<Attention> }
        /// How a node is shared among the clusters
        assignments: Vec<Assignments> { group: STRUCTPOOL, default: "soft", choices: names_of::<Assignments> }
    }
}

impl ModelSpec {
    /// The model of that kind, with its defaults. [`kinds`](super::kinds) lists the names.
    pub fn new(kind: &str) -> Self {
        Self { model: Some(kind.into()), ..Self::default() }
    }

    pub(super) fn cache_bytes(&self) -> usize {
        (self.cache.unwrap_or(512) as usize) << 20
    }
}

/// WL-ET's solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum SolverKind {
    /// Exact, for any kernel; time grows with the square of the graphs
    Smo,
    /// For the linear kernel; time grows with the graphs
    Linear,
}

/// Which nodes sway each other's clusters in StructPool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected a positive number or `dense`")]
pub enum Hops {
    /// All of a graph's nodes.
    Dense,
    /// Those within so many hops.
    #[serde(untagged)]
    Within(usize),
}
