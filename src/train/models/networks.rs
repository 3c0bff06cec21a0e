//! The neural models: their options and defaults, and the grids that lists of values make.

use std::sync::Arc;

use crate::model::network::{
    self, Architecture, Assignments, Attention, Backbone, DEFAULT_CLUSTERS, Etl, Gin, Pooling, StructPool,
};
use crate::model::{Cause, Classifier, Files, Manifest, Model};
use crate::options::OptionError;
use crate::train::data::Part;
use crate::train::destination::Destination;
use crate::train::error::TrainError;
use crate::train::grid;
use crate::train::learner::{Answers, Fitted, Learner, Protocol};
use crate::train::network::{NetworkGrid, Recipe, Schedule, job};
use crate::train::spec::{Hops, ModelSpec};
use crate::train::splits::Split;
use crate::train::study::Study;
use crate::tree::TreeSettings;

const LAYERS: usize = 3;
const HIDDEN: usize = 64;
const DROPOUT: f64 = 0.5;
const BATCH_SIZE: usize = 32;
const SCHEDULE: Schedule = Schedule { epochs: 100, patience: 30, learning_rate: 0.003, decay: 0.5, decay_epochs: 50 };

/// The options that say how any network learns.
const LEARNING_OPTIONS: [&str; 8] =
    ["batch_size", "learning_rate", "decay", "decay_epochs", "epochs", "patience", "no_averaging", "validation"];

pub(crate) const ALL: [&NetworkLearner; 3] = [&ETL, &STRUCTPOOL, &GIN];

pub(super) const ETL: NetworkLearner = NetworkLearner {
    name: "etl",
    about: "Encoding Tree Learning: a neural network that passes sums up the tree",
    shape_options: &["height", "hidden", "dropout", "pooling"],
    schedule: Schedule { epochs: 200, patience: 50, ..SCHEDULE },
    architectures: etl,
};

pub(super) const STRUCTPOOL: NetworkLearner = NetworkLearner {
    name: "structpool",
    about: "A neural network that pools nodes into clusters by a conditional random field",
    shape_options: &[
        "hidden",
        "dropout",
        "layers",
        "backbone",
        "blocks",
        "clusters",
        "pooling_rate",
        "iterations",
        "hops",
        "attention",
        "assignments",
    ],
    schedule: Schedule { learning_rate: 0.001, ..SCHEDULE },
    architectures: structpool,
};

pub(super) const GIN: NetworkLearner = NetworkLearner {
    name: "gin",
    about: "The graph isomorphism network, a baseline",
    shape_options: &["hidden", "dropout", "layers"],
    schedule: SCHEDULE,
    architectures: gin,
};

fn etl(spec: &ModelSpec, tree: TreeSettings) -> Vec<Architecture> {
    let all = vec![Etl { tree, hidden: HIDDEN, pooling: Pooling::Sum, dropout: DROPOUT }];
    let all = vary(all, &spec.height, |etl, height| etl.tree.height = height);
    let all = vary(all, &spec.hidden, |etl, hidden| etl.hidden = hidden);
    let all = vary(all, &spec.pooling, |etl, pooling| etl.pooling = pooling);
    let all = vary(all, &spec.dropout, |etl, dropout| etl.dropout = dropout);
    all.into_iter().map(Architecture::Etl).collect()
}

fn structpool(spec: &ModelSpec, _: TreeSettings) -> Vec<Architecture> {
    let all = vec![StructPool {
        backbone: Backbone::Gcn,
        layers: LAYERS,
        hidden: HIDDEN,
        blocks: 1,
        clusters: spec.pooling_rate.is_empty().then_some(DEFAULT_CLUSTERS),
        pooling_rate: None,
        iterations: 5,
        hops: None,
        attention: Attention::Positive,
        assignments: Assignments::Soft,
        dropout: DROPOUT,
    }];
    let all = vary(all, &spec.backbone, |pool, backbone| pool.backbone = backbone);
    let all = vary(all, &spec.layers, |pool, layers| pool.layers = layers);
    let all = vary(all, &spec.hidden, |pool, hidden| pool.hidden = hidden);
    let all = vary(all, &spec.blocks, |pool, blocks| pool.blocks = blocks);
    let all = vary(all, &spec.clusters, |pool, clusters| pool.clusters = Some(clusters));
    let all = vary(all, &spec.pooling_rate, |pool, rate| pool.pooling_rate = Some(rate));
    let all = vary(all, &spec.iterations, |pool, iterations| pool.iterations = iterations);
    let all =
        vary(all, &spec.hops, |pool, hops| pool.hops = if let Hops::Within(hops) = hops { Some(hops) } else { None });
    let all = vary(all, &spec.attention, |pool, attention| pool.attention = attention);
    let all = vary(all, &spec.assignments, |pool, assignments| pool.assignments = assignments);
    let all = vary(all, &spec.dropout, |pool, dropout| pool.dropout = dropout);
    all.into_iter().map(Architecture::StructPool).collect()
}

fn gin(spec: &ModelSpec, _: TreeSettings) -> Vec<Architecture> {
    let all = vec![Gin { layers: LAYERS, hidden: HIDDEN, dropout: DROPOUT }];
    let all = vary(all, &spec.layers, |gin, layers| gin.layers = layers);
    let all = vary(all, &spec.hidden, |gin, hidden| gin.hidden = hidden);
    let all = vary(all, &spec.dropout, |gin, dropout| gin.dropout = dropout);
    all.into_iter().map(Architecture::Gin).collect()
}

/// Each of `items` with each of `values`, or the items as they are if no value is given.
fn vary<T: Clone, V: Copy>(items: Vec<T>, values: &[V], set: impl Fn(&mut T, V)) -> Vec<T> {
    if values.is_empty() {
        return items;
    }
    let with = |mut item: T, value: V| {
        set(&mut item, value);
        item
    };
    items.iter().flat_map(|item| values.iter().map(|&value| with(item.clone(), value))).collect()
}

/// A kind of network.
pub(crate) struct NetworkLearner {
    pub name: &'static str,
    about: &'static str,
    /// The options that shape it.
    pub shape_options: &'static [&'static str],
    /// The default.
    schedule: Schedule,
    /// Every combination of the spec's values, on trees like these if it reads any.
    pub architectures: fn(&ModelSpec, TreeSettings) -> Vec<Architecture>,
}

impl NetworkLearner {
    fn recipes(&self, spec: &ModelSpec, trees: TreeSettings) -> Vec<Recipe> {
        let recipe = |architecture| Recipe {
            architecture,
            leaves: spec.leaves.unwrap_or_default(),
            attributes: !spec.no_attributes,
            batch_size: BATCH_SIZE,
            averaged: !spec.no_averaging,
            schedule: Schedule {
                epochs: spec.epochs.unwrap_or(self.schedule.epochs),
                patience: spec.patience.unwrap_or(self.schedule.patience),
                learning_rate: self.schedule.learning_rate,
                decay: spec.decay.unwrap_or(self.schedule.decay),
                decay_epochs: spec.decay_epochs.unwrap_or(self.schedule.decay_epochs),
            },
        };
        let all = (self.architectures)(spec, trees).into_iter().map(recipe).collect();
        let all = vary(all, &spec.batch_size, |recipe, size| recipe.batch_size = size);
        vary(all, &spec.learning_rate, |recipe, rate| recipe.schedule.learning_rate = rate)
    }

    /// The recipe, if there is nothing to choose but the epoch.
    fn only_recipe(&self, spec: &ModelSpec, trees: TreeSettings) -> Option<Recipe> {
        let [recipe] = self.recipes(spec, trees).try_into().ok()?;
        spec.inner_folds.is_none().then_some(recipe)
    }

    fn grid<'a>(&self, study: Study<'a>) -> Result<NetworkGrid<'a>, TrainError> {
        NetworkGrid::new(study, self.recipes(study.spec, study.trees()))
    }
}

impl Learner for NetworkLearner {
    fn name(&self) -> &'static str {
        self.name
    }

    fn about(&self) -> &'static str {
        self.about
    }

    fn options(&self) -> Vec<&'static str> {
        [self.shape_options, &LEARNING_OPTIONS].concat()
    }

    fn check(&self, spec: &ModelSpec) -> Result<(), OptionError> {
        if !spec.pooling_rate.is_empty() && !spec.clusters.is_empty() {
            return Err(OptionError::misplaced("pooling_rate", "cannot be used with `clusters`"));
        }
        Ok(())
    }

    fn is_neural(&self) -> bool {
        true
    }

    fn is_one_run(&self, spec: &ModelSpec) -> bool {
        self.only_recipe(spec, TreeSettings::default()).is_some()
    }

    fn fit(&self, study: Study, train: &Part) -> Result<Fitted, TrainError> {
        match self.only_recipe(study.spec, study.trees()) {
            Some(recipe) => Ok(job::fit(study, &recipe, train)?),
            None => grid::fit(&self.grid(study)?, study, train),
        }
    }

    fn fit_into(&self, study: Study, train: &Part, destination: &Destination) -> Result<Model, TrainError> {
        match self.only_recipe(study.spec, study.trees()) {
            Some(recipe) => Ok(job::fit_into(study, &recipe, train, destination)?),
            None => self.fit(study, train)?.save(study, destination),
        }
    }

    fn test(&self, study: Study, splits: &[Split], protocol: Protocol) -> Result<Vec<Answers>, TrainError> {
        grid::test(&self.grid(study)?, study, splits, protocol)
    }

    fn load(&self, manifest: &Manifest, files: Files) -> Result<Arc<dyn Classifier>, Cause> {
        network::load(manifest, files)
    }
}
