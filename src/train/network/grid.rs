//! Networks as a grid: a candidate is a recipe, and a step is an epoch.

use std::sync::Arc;

use serde_json::Value;

use super::device::Load;
use super::error::NetworkError;
use super::examples::Example;
use super::recipe::Recipe;
use super::run::Run;
use super::setup::Setup;
use super::targets::{self, Truth};
use crate::model::network::{Design, Trained};
use crate::model::{Classifier, Files, Settings};
use crate::options::fields;
use crate::train::data::Part;
use crate::train::error::TrainError;
use crate::train::grid::{Grid, Kept, Trial};
use crate::train::learner::Protocol;
use crate::train::splits::Holdout;
use crate::train::study::Study;

pub struct NetworkGrid<'a> {
    study: Study<'a>,
    /// At least one.
    recipes: Vec<Recipe>,
}

impl<'a> NetworkGrid<'a> {
    pub(in crate::train) fn new(study: Study<'a>, recipes: Vec<Recipe>) -> Result<Self, TrainError> {
        // Once, before the trials all ask for them at the same time.
        let graphs = study.loaded()?;
        for settings in recipes.iter().filter_map(|recipe| recipe.architecture.tree()) {
            graphs.trees(settings, study.context)?;
        }
        Ok(Self { study, recipes })
    }

    /// Trains by `recipe`, with an encoding made from the training graphs alone.
    fn run(&self, recipe: &Recipe, holdout: &Holdout, validating: bool) -> Result<Trial, NetworkError> {
        let Holdout { train, held_out } = holdout;
        let context = self.study.context;
        let graphs = self.study.loaded()?;
        let trees = recipe.architecture.tree().map(|settings| graphs.trees(settings, context)).transpose()?;
        let mut census = recipe.census();
        train.indices.iter().try_for_each(|&index| census.add(graphs.graph(index)))?;
        let runtime = Load { recipe, graphs: train.len(), nodes: census.nodes() }.runtime(self.study)?;
        let design = &Design::new(&recipe.architecture, targets::heads(train)?, census)?;
        graphs.check(train.indices.iter().chain(&held_out.indices).copied(), |graph| design.check(graph))?;

        let encode = |part: &Part| -> Vec<Example> {
            let example = |(place, &index): (usize, &usize)| Example {
                sample: design.sample(graphs.graph(index), trees.as_ref().map(|trees| &trees[index])),
                truth: Truth::new(&design.heads, part, place),
            };
            part.indices.iter().enumerate().map(example).collect()
        };
        let setup = Setup {
            study: self.study,
            recipe,
            design,
            runtime,
            holdout,
            training: &encode(train),
            held_out: &encode(held_out),
            validating,
            // Other trials keep the other cores busy.
            may_prefetch: false,
        };
        let mut run = Run::new(setup, None)?;
        let mut steps = Vec::new();
        while !run.is_finished() {
            run.epoch(|_| Ok(context.check_stop()?), |scores| steps.push(scores.to_vec()))?;
        }
        let classifier = Arc::new(Trained::new(design.clone(), &run.calibrated_weights()?, Files::new()));
        Ok(Trial { steps, kept: Some(Kept { step: run.best().epoch - 1, classifier }) })
    }
}

impl Grid for NetworkGrid<'_> {
    fn candidates(&self) -> Vec<Settings> {
        self.recipes.iter().map(fields).collect()
    }

    /// With one validation set, the run that is kept has calibrated itself.
    fn wants_calibration(&self) -> bool {
        self.study.spec.inner_folds.is_some_and(|folds| folds > 1)
    }

    fn inner_folds(&self, _: &Part) -> usize {
        1
    }

    fn step_name(&self) -> &'static str {
        "epoch"
    }

    fn step_value(&self, _: usize, step: usize) -> Value {
        (step + 1).into()
    }

    fn trial(&self, candidate: usize, holdout: &Holdout, protocol: Protocol) -> Result<Trial, TrainError> {
        let validating = protocol == Protocol::Nested;
        let trial = self.run(&self.recipes[candidate], holdout, validating)?;
        Ok(Trial { kept: trial.kept.filter(|_| validating), ..trial })
    }

    fn fit(&self, candidate: usize, train: &Part, step: usize) -> Result<Arc<dyn Classifier>, TrainError> {
        let mut recipe = self.recipes[candidate].clone();
        recipe.schedule.epochs = step + 1;
        let trial = self.run(&recipe, &Holdout { train: train.clone(), held_out: train.select(&[]) }, false)?;
        Ok(trial.kept.expect("a run keeps its best epoch").classifier)
    }
}
