//! What a model folder says about its model.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::Unfit;
use crate::graph::Graph;
use crate::tree::TreeSettings;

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
    /// In the order of a prediction's scores.
    pub classes: Vec<String>,
    /// The trees that the model reads for each graph.
    pub trees: Vec<TreeSettings>,
    /// What a graph must have to be classified.
    pub needs: Needs,
    /// How it was trained.
    pub training: Training,
}

/// How a model came about. Prediction depends on none of this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Training {
    /// The name of the input.
    pub data: String,
    /// The number of training graphs of each class.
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
    /// From 0 to 1.
    pub accuracy: f64,
    /// The number of held-out graphs, over all folds.
    pub graphs: usize,
    /// The number of parts that were held out in turn.
    pub folds: usize,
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
