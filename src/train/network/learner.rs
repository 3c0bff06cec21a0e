//! The neural models in the evaluation harness.

use std::sync::Arc;

use super::examples::Example;
use super::run::{Run, Task};
use super::{NetworkError, Recipe};
use crate::model::network::{Design, Trained};
use crate::model::{Classifier, Files, Settings};
use crate::train::{ClassWeight, Dataset, Learner, Part, TrainError, Trainer, Trial};
use crate::tree::Tree;

/// Chooses among recipes, and chooses the epoch, on one validation split.
pub struct NetworkLearner {
    /// At least one.
    pub recipes: Vec<Recipe>,
    pub class_weight: ClassWeight,
}

impl Learner for NetworkLearner {
    fn candidates(&self, _: &Dataset) -> Result<Vec<Settings>, TrainError> {
        Ok(self.recipes.iter().map(Recipe::settings).collect())
    }

    fn inner_folds(&self, _: usize, _: usize) -> usize {
        1
    }

    fn prepare<'a>(&'a self, data: &'a Dataset, candidate: &Settings) -> Result<Box<dyn Trainer + 'a>, TrainError> {
        let recipe =
            self.recipes.iter().find(|recipe| recipe.settings() == *candidate).expect("a candidate is a recipe");
        Ok(Box::new(NetworkTrainer {
            recipe,
            class_weight: &self.class_weight,
            data,
            trees: recipe.architecture.tree().map(|tree| data.trees(tree)),
        }))
    }

    fn step(&self, _: &Settings, step: usize) -> Settings {
        Settings::from_iter([("epoch".into(), (step + 1).into())])
    }
}

struct NetworkTrainer<'a> {
    recipe: &'a Recipe,
    class_weight: &'a ClassWeight,
    data: &'a Dataset,
    trees: Option<Arc<[Tree]>>,
}

impl NetworkTrainer<'_> {
    /// Trains by `recipe`, with an encoding made from the training graphs alone.
    fn run(&self, recipe: &Recipe, parts: [&Part; 2], validating: bool, seed: u64) -> Result<Trial, NetworkError> {
        let graphs = self.data.graphs();
        let mut census = recipe.census();
        parts[0].indices.iter().try_for_each(|&index| census.add(&graphs[index]))?;
        let design = Design::new(&recipe.architecture, self.data.num_classes(), census)?;
        for (graph, id) in graphs.iter().zip(self.data.ids()) {
            design.check(graph).map_err(|source| TrainError::Unfit { id: id.clone(), source })?;
        }
        let example = |(&index, &class): (&usize, &u32)| Example {
            sample: design.sample(&graphs[index], self.trees.as_ref().map(|trees| &trees[index])),
            class,
        };
        let [training, held_out] =
            &parts.map(|part| part.indices.iter().zip(&part.classes).map(example).collect::<Vec<_>>());

        let class_weights =
            &self.class_weight.weights(self.data.class_names(), &parts[0].class_sizes(design.classes))?;
        // The harness keeps the other cores busy with other folds.
        let task = Task { recipe, design: &design, class_weights, training, held_out, validating, seed, workers: 1 };
        let (mut run, mut steps) = (Run::new(task, None)?, Vec::new());
        while !run.is_finished() {
            let mut scores = Vec::new();
            run.epoch(|_| Ok(()), |batch| scores.extend_from_slice(batch))?;
            steps.push(scores);
        }
        let step = run.position().best().expect("there is at least one epoch").epoch - 1;
        Ok(Trial { steps, kept: Some((step, Arc::new(Trained::new(design.clone(), &run.sound().best, Files::new())))) })
    }
}

impl Trainer for NetworkTrainer<'_> {
    fn trial(&self, train: &Part, held_out: &Part, may_stop: bool, seed: u64) -> Result<Trial, TrainError> {
        let trial = self.run(self.recipe, [train, held_out], may_stop, seed)?;
        Ok(Trial { kept: trial.kept.filter(|_| may_stop), ..trial })
    }

    fn fit(&self, train: &Part, step: usize, seed: u64) -> Result<Arc<dyn Classifier>, TrainError> {
        let mut recipe = self.recipe.clone();
        recipe.schedule.epochs = step + 1;
        Ok(self.run(&recipe, [train, &Part::default()], false, seed)?.kept.expect("a run keeps its best epoch").1)
    }
}
