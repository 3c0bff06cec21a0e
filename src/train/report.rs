//! The outcome of an evaluation.

use std::collections::HashSet;

use rayon::prelude::*;
use serde::Serialize;

use super::error::TrainError;
use super::learner::{Answers, Curve, Protocol};
use super::metrics::{Confusion, majority_rate, mean, roc_auc};
use super::splits::Split;
use super::study::Study;
use crate::graph::Canoniser;
use crate::model::{Settings, Validation, predicted_class};

/// The outcome of an evaluation. Rates are means over the folds, from 0 to 1.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What steered the choice of settings.
    pub protocol: Protocol,
    /// Whether the test folds chose the settings.
    pub optimistic: bool,
    /// The share of the test graphs that were given their own class.
    pub accuracy: f64,
    /// The population standard deviation of the folds' accuracies.
    pub std: f64,
    /// The accuracy if each test fold also chose its own epoch or C. Only `paper` has it, and not for an ensemble.
    pub peak_accuracy: Option<f64>,
    /// The mean F1 score of the classes that occur or are predicted.
    pub macro_f1: f64,
    /// Over the folds whose test graphs are of more than one class.
    pub roc_auc: Option<f64>,
    /// The accuracy of always answering the commonest class of the training graphs.
    pub majority_rate: f64,
    /// Over all folds.
    pub test_graphs: usize,
    /// How many test graphs are isomorphic to one of their fold's training graphs.
    pub twins: usize,
    /// The accuracy on all the other test graphs together.
    pub accuracy_without_twins: Option<f64>,
    /// In the order of the scores.
    pub classes: Vec<String>,
    /// `confusion[true class][predicted class]`, over all folds.
    pub confusion: Vec<Vec<usize>>,
    /// In the order of the splits.
    pub folds: Vec<FoldReport>,
    /// Empty unless asked for.
    pub baselines: Vec<Baseline>,
    /// Empty unless asked for.
    pub learning_curve: Vec<CurvePoint>,
}

/// The outcome on one test fold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FoldReport {
    /// As in [`Report`], for this fold alone.
    pub accuracy: f64,
    /// Likewise.
    pub macro_f1: f64,
    /// Likewise.
    pub roc_auc: Option<f64>,
    /// Likewise.
    pub majority_rate: f64,
    /// Likewise.
    pub twins: usize,
    /// The settings of this fold's model.
    pub selected: Settings,
    /// The selected settings' score within the training graphs. The `paper` protocol has none.
    pub validation: Option<Validation>,
    /// None for an ensemble, and for a run of one step.
    pub curve: Option<Curve>,
    /// The test graphs' positions in the data set.
    pub test: Vec<usize>,
    /// The class that each was given.
    pub predictions: Vec<String>,
    /// Each one's probability for each class.
    pub scores: Vec<Vec<f64>>,
}

/// A simpler model's accuracy.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Baseline {
    /// Its kind.
    pub model: &'static str,
    /// What it does without.
    pub description: &'static str,
    /// The mean over the folds.
    pub accuracy: f64,
    /// The population standard deviation of the folds' accuracies.
    pub std: f64,
}

/// The accuracy after training on part of each fold's training graphs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The mean number of training graphs.
    pub graphs: usize,
    /// The mean over the folds.
    pub accuracy: f64,
    /// Each fold's accuracy.
    pub folds: Vec<f64>,
}

impl Report {
    /// What to tell users of the `nested` protocol.
    pub const FAIR: &str = "each fold chose its settings without its test graphs";
    /// What to tell them of the `paper` protocol.
    pub const OPTIMISTIC: &str = "the settings were chosen on the test folds, so these figures are optimistic";

    /// Holds each fold's answers against its test graphs' targets. There is at least one fold.
    pub(super) fn new(
        study: Study,
        protocol: Protocol,
        splits: &[Split],
        answers: Vec<Answers>,
    ) -> Result<Self, TrainError> {
        let classes = study.task.classes()?;
        let loaded = study.loaded()?;
        let shape = |canoniser: &mut Canoniser, index| canoniser.fingerprint(loaded.graph(index));
        let shapes: Vec<u128> = (0..loaded.len()).into_par_iter().map_init(Canoniser::default, shape).collect();

        let peak_accuracy = mean(answers.iter().filter_map(|fold| fold.peak));
        let mut overall = Confusion::new(classes.len());
        let mut without_twins = Confusion::new(classes.len());
        let mut folds = Vec::new();
        for (Split { train, test, .. }, Answers { chosen, scores, .. }) in splits.iter().zip(answers) {
            let trained_shapes: HashSet<u128> = train.indices.iter().map(|&index| shapes[index]).collect();
            let truth = test.classes()?;
            let predicted: Vec<usize> = scores.iter().map(|row| predicted_class(row)).collect();
            let mut confusion = Confusion::new(classes.len());
            let mut twins = 0;
            for ((&index, &class), &predicted) in test.indices.iter().zip(&truth).zip(&predicted) {
                confusion.add(class, predicted);
                overall.add(class, predicted);
                if trained_shapes.contains(&shapes[index]) {
                    twins += 1;
                } else {
                    without_twins.add(class, predicted);
                }
            }
            folds.push(FoldReport {
                accuracy: confusion.accuracy().expect("a test fold has graphs"),
                macro_f1: confusion.macro_f1(),
                roc_auc: roc_auc(&truth, &scores),
                majority_rate: majority_rate(train, test)?,
                twins,
                selected: study.settings(chosen.settings),
                validation: chosen.validation,
                curve: chosen.curve,
                test: test.indices.clone(),
                predictions: predicted.iter().map(|&class| classes[class].clone()).collect(),
                scores,
            });
        }

        let over_folds = |rate: &dyn Fn(&FoldReport) -> f64| mean(folds.iter().map(rate)).expect("there is a fold");
        let accuracy = over_folds(&|fold| fold.accuracy);
        Ok(Self {
            protocol,
            optimistic: protocol == Protocol::Paper,
            accuracy,
            std: over_folds(&|fold| (fold.accuracy - accuracy).powi(2)).sqrt(),
            peak_accuracy,
            macro_f1: over_folds(&|fold| fold.macro_f1),
            roc_auc: mean(folds.iter().filter_map(|fold| fold.roc_auc)),
            majority_rate: over_folds(&|fold| fold.majority_rate),
            test_graphs: folds.iter().map(|fold| fold.test.len()).sum(),
            twins: folds.iter().map(|fold| fold.twins).sum(),
            accuracy_without_twins: without_twins.accuracy(),
            classes: classes.to_vec(),
            confusion: overall.counts,
            folds,
            baselines: Vec::new(),
            learning_curve: Vec::new(),
        })
    }
}
