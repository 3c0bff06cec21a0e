//! What a model folder says about its model.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::calibration::Calibration;
use super::error::Unfit;
use super::metric::Metric;
use super::prediction::{Answer, predicted_class};
use super::task::{CLASS, Column, Target, TargetKind, Task};
use crate::graph::Graph;
use crate::kernel::Leaves;
use crate::tree::{MAX_HEIGHT, TreeSettings};

/// Settings by name, as reports and manifests show them.
pub type Settings = serde_json::Map<String, Value>;

/// Such as `c 2, height 3, kernel minmax`, or `tree (c 2, weight 0.4)`.
pub fn describe(settings: &Settings) -> String {
    let setting = |(name, value): (&String, &Value)| match (value, value.as_f64()) {
        (Value::String(text), _) => format!("{name} {text}"),
        (Value::Object(inner), _) => format!("{name} ({})", describe(inner)),
        (_, Some(number)) => format!("{name} {number}"),
        _ => format!("{name} {value}"),
    };
    settings.iter().map(setting).collect::<Vec<_>>().join(", ")
}

/// The description of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The kind of model, such as `wl-et`.
    pub model: String,
    /// For a single column of classes, those, in the order of a prediction's scores. Otherwise none.
    pub classes: Vec<String>,
    /// What it predicts.
    #[serde(default, rename = "targets")]
    pub task: Task,
    /// One for each target, or none at all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calibration: Vec<Calibration>,
    /// The trees that the model reads for each graph.
    pub trees: Vec<TreeSettings>,
    /// What a graph must have to be classified.
    pub needs: Needs,
    /// How it was trained.
    pub training: Training,
}

impl Manifest {
    /// Each target's name, and what a prediction's `scores` say of it.
    pub fn answers<'a>(&'a self, scores: &'a [f64]) -> impl Iterator<Item = (&'a str, Answer<'a>)> + Clone {
        self.task.columns().map(|column| (column.name, self.answer(&column, scores)))
    }

    pub(crate) fn answer<'a>(&self, column: &Column<'a>, scores: &'a [f64]) -> Answer<'a> {
        let scores = &scores[column.scores.clone()];
        if let Some(classes) = column.classes {
            return Answer::Class { class: &classes[predicted_class(scores)], classes, scores };
        }
        let value = scores[0];
        let half_width = self.calibration.get(column.index).and_then(Calibration::half_width);
        Answer::Number { value, interval: half_width.map(|half_width| [value - half_width, value + half_width]) }
    }

    /// The first version of the model folder whose readers all understand it.
    pub(super) fn format_version(&self) -> u32 {
        if self.task.classes().is_some() && self.calibration.is_empty() { 1 } else { 2 }
    }

    /// Gives a manifest that has only classes its task, and says what is wrong with one that cannot be used.
    pub(super) fn complete(&mut self) -> Result<(), &'static str> {
        if self.task.targets().is_empty() {
            self.task = Task::new(vec![Target { name: CLASS.into(), kind: TargetKind::Classes(self.classes.clone()) }]);
            self.training.graphs = self.training.class_sizes.iter().sum();
        }
        let is_calibrated = self.calibration.len() == self.task.targets().len()
            && self.task.columns().zip(&self.calibration).all(|(column, calibration)| calibration.fits(&column));
        if self.task.columns().any(|column| column.classes.is_some_and(|names| names.len() < 2)) {
            Err("lists fewer than two classes")
        } else if self.task.classes().unwrap_or_default() != self.classes {
            Err("lists classes that do not fit its targets")
        } else if !self.calibration.is_empty() && !is_calibrated {
            Err("has a calibration that does not fit its targets")
        } else if !self.trees.iter().all(|trees| (1..=MAX_HEIGHT).contains(&trees.height)) {
            Err("gives an impossible tree height")
        } else {
            Ok(())
        }
    }
}

/// How a model came about. Prediction depends on none of this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Training {
    /// The name of the input.
    pub data: String,
    /// The number of training graphs.
    pub graphs: usize,
    /// Those of each class, or with each number, in the order of a row of scores.
    pub class_sizes: Vec<usize>,
    /// The seed of all random choices.
    pub seed: u64,
    /// The settings, given or chosen.
    pub settings: Settings,
    /// Its score on the graphs that chose the settings, if any did.
    pub validation: Option<Validation>,
}

/// The score of the chosen settings on the held-out graphs that chose them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// What chose them.
    #[serde(default)]
    pub metric: Metric,
    /// Its mean over the holdouts and the targets, where it is defined.
    pub value: Option<f64>,
    /// From 0 to 1, for a single column of classes.
    pub accuracy: Option<f64>,
    /// The number of held-out graphs, over all folds.
    pub graphs: usize,
    /// The number of parts that were held out in turn.
    pub folds: usize,
}

impl Validation {
    /// The metric's value, rounded for people.
    pub(crate) fn shown(&self) -> String {
        let value = if self.metric == Metric::Accuracy { self.accuracy.or(self.value) } else { self.value };
        value.map_or("undefined".into(), |value| self.metric.show(value))
    }
}

/// What a graph must have, unless it has no nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    /// Whether its nodes must have labels.
    pub node_labels: bool,
    /// The number of attributes of each node, or 0 if the model reads none.
    pub node_attributes: usize,
}

impl Needs {
    /// Those of a kernel model with these `leaves`, which reads so many attributes.
    pub(crate) fn new(leaves: Leaves, node_attributes: usize) -> Self {
        Self { node_labels: leaves != Leaves::Degree, node_attributes }
    }

    pub(crate) fn check(&self, graph: &Graph) -> Result<(), Unfit> {
        if self.node_labels && graph.num_nodes() > 0 && graph.node_labels().is_none() {
            return Err(Unfit::NoNodeLabels);
        }
        let needed = self.node_attributes;
        if needed == 0 {
            return Ok(());
        }
        let width = |node| graph.node_attributes().map_or(0, |rows| rows.row(node).len());
        match (0..graph.num_nodes()).map(width).find(|&found| found != needed) {
            Some(found) => Err(Unfit::NodeAttributes { needed, found }),
            None => Ok(()),
        }
    }
}
