//! The neural models: their options and defaults, and the grids that lists of values make.

use std::sync::Arc;

use crate::model::network::{self, Architecture, Assignments, DEFAULT_CLUSTERS, Etl, Gin, Pooling, StructPool};
use crate::model::{Cause, Classifier, Files, Manifest, Metric, Model, Task};
use crate::options::OptionError;
use crate::train::data::Part;
use crate::train::destination::Destination;
use crate::train::error::TrainError;
use crate::train::grid;
use crate::train::learner::{Answers, Fitted, Learner, Protocol};
use crate::train::network::{Defaults, Kind, NetworkGrid, Recipe, Schedule, job};
use crate::train::spec::{Hops, ModelSpec};
use crate::train::splits::Split;
use crate::train::study::Study;
use crate::tree::TreeSettings;

/// The options that say how any network learns.
const LEARNING_OPTIONS: [&str; 9] = [
    "batch_size",
    "learning_rate",
    "weight_decay",
    "decay",
    "decay_epochs",
    "epochs",
    "patience",
    "no_averaging",
    "validation",
];

pub(crate) const ALL: [&NetworkLearner; 3] = [&ETL, &STRUCTPOOL, &GIN];

pub(super) const ETL: NetworkLearner = NetworkLearner {
    name: "etl",
    about: "Encoding Tree Learning: a neural network that passes sums up the tree",
    shape_options: &["height", "hidden", "dropout", "pooling"],
    kind: Kind::Etl,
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
    kind: Kind::StructPool,
    architectures: structpool,
};

pub(super) const GIN: NetworkLearner = NetworkLearner {
    name: "gin",
    about: "The graph isomorphism network, a baseline",
    shape_options: &["hidden", "dropout", "layers"],
    kind: Kind::Gin,
    architectures: gin,
};

fn etl(spec: &ModelSpec, tree: TreeSettings, defaults: Defaults) -> Vec<Architecture> {
    let all = vec![Etl { tree, hidden: defaults.hidden, pooling: Pooling::Sum, dropout: defaults.dropout }];
    let all = vary(all, &spec.height, |etl, height| etl.tree.height = height);
    let all = vary(all, &spec.hidden, |etl, hidden| etl.hidden = hidden);
    let all = vary(all, &spec.pooling, |etl, pooling| etl.pooling = pooling);
    let all = vary(all, &spec.dropout, |etl, dropout| etl.dropout = dropout);
    all.into_iter().map(Architecture::Etl).collect()
}

fn structpool(spec: &ModelSpec, _: TreeSettings, defaults: Defaults) -> Vec<Architecture> {
    let all = vec![StructPool {
        backbone: defaults.backbone,
        layers: defaults.layers,
        hidden: defaults.hidden,
        blocks: 1,
        clusters: spec.pooling_rate.is_empty().then_some(DEFAULT_CLUSTERS),
        pooling_rate: None,
        iterations: 5,
        hops: None,
        attention: defaults.attention,
        assignments: Assignments::Soft,
        dropout: defaults.dropout,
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

fn gin(spec: &ModelSpec, _: TreeSettings, defaults: Defaults) -> Vec<Architecture> {
    let all = vec![Gin { layers: defaults.layers, hidden: defaults.hidden, dropout: defaults.dropout }];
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
    kind: Kind,
    /// Every combination of the spec's values, on trees like these if it reads any.
    architectures: fn(&ModelSpec, TreeSettings, Defaults) -> Vec<Architecture>,
}

impl NetworkLearner {
    /// The architectures that `spec` describes, with the defaults for few graphs.
    pub fn untrained(&self, spec: &ModelSpec) -> Vec<Architecture> {
        (self.architectures)(spec, TreeSettings::default(), Defaults::new(self.kind, 0))
    }

    fn defaults(&self, study: Study) -> Defaults {
        Defaults::new(self.kind, study.graphs.num_graphs())
    }

    fn recipes(&self, spec: &ModelSpec, trees: TreeSettings, defaults: Defaults) -> Vec<Recipe> {
        let recipe = |architecture: &Architecture, batch_size| Recipe {
            architecture: architecture.clone(),
            leaves: spec.leaves.unwrap_or_default(),
            attributes: !spec.no_attributes,
            batch_size,
            weight_decay: defaults.weight_decay(batch_size),
            averaged: !spec.no_averaging,
            schedule: Schedule {
                epochs: spec.epochs.unwrap_or(defaults.schedule.epochs),
                patience: spec.patience.unwrap_or(defaults.schedule.patience),
                learning_rate: defaults.learning_rate(architecture),
                decay: spec.decay.unwrap_or(defaults.schedule.decay),
                decay_epochs: spec.decay_epochs.unwrap_or(defaults.schedule.decay_epochs),
            },
        };
        let batch_sizes = if spec.batch_size.is_empty() { &[defaults.batch_size] } else { &spec.batch_size[..] };
        let architectures = (self.architectures)(spec, trees, defaults);
        let all = architectures.iter().flat_map(|one| batch_sizes.iter().map(|&size| recipe(one, size))).collect();
        let all = vary(all, &spec.weight_decay, |recipe, decay| recipe.weight_decay = decay);
        vary(all, &spec.learning_rate, |recipe, rate| recipe.schedule.learning_rate = rate)
    }

    /// The recipe, if there is nothing to choose but the epoch.
    fn only_recipe(&self, spec: &ModelSpec, trees: TreeSettings, defaults: Defaults) -> Option<Recipe> {
        let [recipe] = self.recipes(spec, trees, defaults).try_into().ok()?;
        spec.inner_folds.is_none().then_some(recipe)
    }

    fn grid<'a>(&self, study: Study<'a>) -> Result<NetworkGrid<'a>, TrainError> {
        NetworkGrid::new(study, self.recipes(study.spec, study.trees(), self.defaults(study)))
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

    fn check_task(&self, _: &Task) -> Result<(), TrainError> {
        Ok(())
    }

    fn is_neural(&self) -> bool {
        true
    }

    fn is_one_run(&self, spec: &ModelSpec) -> bool {
        self.only_recipe(spec, TreeSettings::default(), Defaults::new(self.kind, 0)).is_some()
    }

    fn fit(&self, study: Study, train: &Part) -> Result<Fitted, TrainError> {
        match self.only_recipe(study.spec, study.trees(), self.defaults(study)) {
            Some(recipe) => Ok(job::fit(study, &recipe, train)?),
            None => grid::fit(&self.grid(study)?, study, train),
        }
    }

    fn fit_into(&self, study: Study, train: &Part, destination: &Destination) -> Result<Model, TrainError> {
        if job::continues_version_1(destination)
            && let Some(recipe) = self.only_recipe(study.spec, study.trees(), Defaults::of_version_1(self.kind))
        {
            let spec = &ModelSpec { metric: study.spec.metric.or(Some(Metric::Accuracy)), ..study.spec.clone() };
            return Ok(job::fit_into(Study { spec, ..study }, &recipe, train, destination)?);
        }
        match self.only_recipe(study.spec, study.trees(), self.defaults(study)) {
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
