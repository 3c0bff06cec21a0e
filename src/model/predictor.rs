//! The one path from graphs to predictions.

use std::borrow::Cow;
use std::sync::Arc;

use super::calibration::Calibration;
use super::classifier::{Classifier, Scorer};
use super::error::{ModelError, Unfit};
use super::manifest::Needs;
use super::prediction::{Prediction, predicted_class};
use super::task::Task;
use crate::graph::Graph;
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// A graph to classify.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// With the node labels and attributes that the model needs.
    pub graph: &'a Graph,
    /// A tree of the graph that is already built. It is used if the model reads trees of its settings.
    pub tree: Option<(TreeSettings, &'a Tree)>,
}

/// Classifies batches of graphs on one worker. It keeps scratch space, and nothing of the graphs.
pub struct Predictor {
    scorer: Box<dyn Scorer>,
    task: Task,
    calibration: Vec<Calibration>,
    needs: Needs,
    trees: Vec<TreeSettings>,
    builder: TreeBuilder,
}

impl Predictor {
    pub(crate) fn new(
        classifier: Arc<dyn Classifier>,
        task: Task,
        calibration: Vec<Calibration>,
    ) -> Result<Self, ModelError> {
        let (needs, trees) = (classifier.needs(), classifier.trees());
        let scorer = classifier.scorer().map_err(ModelError::Run)?;
        Ok(Self { scorer, task, calibration, needs, trees, builder: TreeBuilder::default() })
    }

    /// An answer for each input, in order, which does not depend on the rest of the batch. Missing trees are built.
    pub fn predict(&mut self, inputs: &[Input]) -> Result<Vec<Result<Prediction, Unfit>>, ModelError> {
        let check = |input: &Input| self.needs.check(input.graph).and_then(|()| self.scorer.check(input.graph));
        let checks: Vec<_> = inputs.iter().map(check).collect();
        let fit: Vec<&Input> = inputs.iter().zip(&checks).filter(|pair| pair.1.is_ok()).map(|pair| pair.0).collect();
        let graphs: Vec<&Graph> = fit.iter().map(|input| input.graph).collect();
        let trees: Vec<Vec<Cow<Tree>>> = (self.trees.iter())
            .map(|&wanted| {
                let trees = fit.iter().map(|input| match input.tree {
                    Some((settings, tree)) if settings == wanted => Cow::Borrowed(tree),
                    _ => Cow::Owned(self.builder.build(input.graph, wanted)),
                });
                trees.collect()
            })
            .collect();
        let trees: Vec<Vec<&Tree>> = trees.iter().map(|trees| trees.iter().map(Cow::as_ref).collect()).collect();

        let outputs = self.task.outputs();
        let mut scores = vec![0.0; graphs.len() * outputs];
        if !graphs.is_empty() {
            self.scorer.score(&graphs, &trees, &mut scores).map_err(ModelError::Run)?;
        }
        let mut rows = scores.chunks(outputs);
        let answer = |check: Result<(), Unfit>| {
            check?;
            let row = rows.next().expect("every fit graph has a row");
            row.iter().all(|score| score.is_finite()).then(|| self.prediction(row)).ok_or(Unfit::NotFinite)
        };
        Ok(checks.into_iter().map(answer).collect())
    }

    fn prediction(&self, row: &[f64]) -> Prediction {
        let mut scores = row.to_vec();
        for (calibration, column) in self.calibration.iter().zip(self.task.columns()) {
            calibration.apply(&mut scores[column.scores]);
        }
        let class = if self.task.classes().is_some() { predicted_class(&scores) } else { 0 };
        Prediction { class, scores }
    }
}
