//! The options that say how and where a neural model learns, and their defaults.

use std::ops::RangeBounds;

use clap::builder::RangedU64ValueParser;

use super::shape::{NetworkKind, ShapeArgs};
use crate::cli::choice::choice;
use crate::cli::learn::Shared;
use crate::cli::{Usage, note};
use crate::onnx::{DeviceChoice, Runtime, RuntimeError};
use crate::train::Learner;
use crate::train::network::{NetworkLearner, Recipe, Schedule};

#[derive(clap::Args, Clone, Copy)]
pub struct DeviceArgs {
    /// Where a neural model runs
    #[arg(long, value_parser = choice::<DeviceChoice>(), default_value = "auto", help_heading = "Neural models")]
    device: DeviceChoice,
}

impl DeviceArgs {
    /// Sets up ONNX Runtime if the model is `neural`. Other models never load it.
    pub fn start(self, neural: bool) -> anyhow::Result<()> {
        if neural {
            Runtime::start(self.device, &|line| note(line))?;
        } else if self.device == DeviceChoice::Cuda {
            return Err(RuntimeError::Cuda("only neural models run there".into()).into());
        }
        Ok(())
    }
}

/// The options that decide how a network learns.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Neural models")]
struct LearningArgs {
    /// The number of graphs in a training step [default: 32]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = count(2..=1 << 20))]
    batch_size: Vec<usize>,
    /// Adam's first learning rate [default: 0.003; 0.001 for structpool]
    #[arg(long, value_name = "RATE", value_delimiter = ',', value_parser = rate)]
    learning_rate: Vec<f64>,
    /// What the learning rate is multiplied by every --decay-epochs [default: 0.5]
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    decay: Option<f64>,
    /// The number of epochs between decays [default: 50]
    #[arg(long, value_name = "N", value_parser = count(1..))]
    decay_epochs: Option<usize>,
    /// The most passes over the training graphs [default: 100; 200 for etl]
    #[arg(long, value_name = "N", value_parser = count(1..))]
    epochs: Option<usize>,
    /// Stop after this many epochs without a better validation score; 0 never stops early [default: 30; 50 for etl]
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// Keep the last step's weights, not a running average of the latest steps'
    #[arg(long)]
    no_averaging: bool,
}

#[derive(clap::Args)]
pub struct NetworkArgs {
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    shape: ShapeArgs,
    #[command(flatten)]
    learning: LearningArgs,
}

impl NetworkArgs {
    /// Checks that no option of the neural models was given, for a model that would ignore it.
    pub fn check_unused(&self) -> anyhow::Result<()> {
        if self.shape != ShapeArgs::default() || self.learning != LearningArgs::default() {
            return Err(
                Usage("options such as --epochs and --hidden need a neural model, such as --model etl".into()).into()
            );
        }
        self.device.start(false)
    }

    /// Every combination of the given values.
    pub fn recipes(&self, kind: NetworkKind, shared: &Shared) -> Result<Vec<Recipe>, Usage> {
        if kind != NetworkKind::Etl && !shared.heights.is_empty() {
            return Err(Usage("--height belongs to the models that read trees".into()));
        }
        let given = &self.learning;
        let (learning_rate, epochs, patience) = match kind {
            NetworkKind::Etl => (0.003, 200, 50),
            NetworkKind::Structpool => (0.001, 100, 30),
            NetworkKind::Gin => (0.003, 100, 30),
        };
        let recipe = |architecture| Recipe {
            architecture,
            leaves: shared.leaves,
            attributes: shared.attributes,
            batch_size: 32,
            averaged: !given.no_averaging,
            schedule: Schedule {
                epochs: given.epochs.unwrap_or(epochs),
                patience: given.patience.unwrap_or(patience),
                learning_rate,
                decay: given.decay.unwrap_or(0.5),
                decay_epochs: given.decay_epochs.unwrap_or(50),
            },
        };
        let trees = vary(vec![shared.trees], &shared.heights, |tree| &mut tree.height);
        let all = self.shape.architectures(kind, &trees)?.into_iter().map(recipe).collect();
        let all = vary(all, &given.batch_size, |recipe| &mut recipe.batch_size);
        Ok(vary(all, &given.learning_rate, |recipe| &mut recipe.schedule.learning_rate))
    }

    pub fn learner(&self, kind: NetworkKind, shared: &Shared) -> anyhow::Result<Box<dyn Learner>> {
        let recipes = self.recipes(kind, shared)?;
        self.device.start(true)?;
        Ok(Box::new(NetworkLearner { recipes, class_weight: shared.class_weight.clone() }))
    }
}

/// Each of `items` with each of `values` in one field, or the items as they are if no value is given.
pub fn vary<T: Clone, V: Copy>(items: Vec<T>, values: &[V], field: impl Fn(&mut T) -> &mut V) -> Vec<T> {
    if values.is_empty() {
        return items;
    }
    let with = |mut item: T, value: V| {
        *field(&mut item) = value;
        item
    };
    items.iter().flat_map(|item| values.iter().map(|&value| with(item.clone(), value))).collect()
}

pub fn count(range: impl RangeBounds<u64>) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(range)
}

fn number(text: &str, is_allowed: impl Fn(&f64) -> bool, expected: &'static str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(is_allowed).ok_or(expected)
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    number(text, |share| (0.0..=0.99).contains(share), "expected a number from 0 to 0.99")
}

fn rate(text: &str) -> Result<f64, &'static str> {
    number(text, |rate| rate.is_finite() && *rate >= 0.0, "expected a number that is not negative")
}

pub fn factor(text: &str) -> Result<f64, &'static str> {
    number(text, |&factor| factor > 0.0 && factor <= 1.0, "expected a number above 0 and at most 1")
}
