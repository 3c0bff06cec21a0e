//! Cross-validation of any learner, under either protocol.

use std::collections::HashSet;

use serde::Serialize;

use super::metrics::{Confusion, mean, roc_auc};
use super::search::Choice;
use super::splits::Holdout;
use super::{Part, Search, Split, TrainError};
use crate::graph::Canoniser;
use crate::kernel::parallel;
use crate::model::{Classifier, Input, ModelError, Predictor, Settings, Validation, predicted_class};

/// What may steer the choice of settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// Each fold chooses its settings on its own training graphs
    Nested,
    /// The settings with the best mean test accuracy, as in the papers: optimistic
    Paper,
}

/// The outcome of an evaluation. Rates are means over the folds.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub protocol: Protocol,
    /// Whether the test folds chose the settings.
    pub optimistic: bool,
    pub accuracy: f64,
    /// The population standard deviation of the folds' accuracies.
    pub std: f64,
    pub macro_f1: f64,
    /// Over the folds whose test graphs are of more than one class.
    pub roc_auc: Option<f64>,
    /// The accuracy of always answering the commonest class of the training graphs.
    pub majority_rate: f64,
    pub test_graphs: usize,
    /// How many test graphs are isomorphic to one of their fold's training graphs.
    pub twins: usize,
    /// The accuracy on all the other test graphs together.
    pub accuracy_without_twins: Option<f64>,
    pub classes: Vec<String>,
    /// `confusion[true class][predicted class]`, over all folds.
    pub confusion: Vec<Vec<usize>>,
    pub folds: Vec<FoldReport>,
}

/// The outcome on one test fold.
#[derive(Clone, Debug, Serialize)]
pub struct FoldReport {
    pub accuracy: f64,
    pub macro_f1: f64,
    pub roc_auc: Option<f64>,
    pub majority_rate: f64,
    pub twins: usize,
    pub selected: Settings,
    /// The selected settings' score within the training graphs. The `paper` protocol has none.
    pub validation: Option<Validation>,
    /// The test graphs' positions in the data set, in the order of `predictions` and `scores`.
    pub test: Vec<usize>,
    pub predictions: Vec<String>,
    pub scores: Vec<Vec<f64>>,
}

/// What a fold's model said of its test graphs.
struct Answers {
    selected: Settings,
    validation: Option<Validation>,
    scores: Vec<Vec<f64>>,
}

impl Search<'_> {
    /// Trains and tests on each of `splits`, of which there is at least one.
    pub fn evaluate(&self, splits: &[Split], protocol: Protocol) -> Result<Report, TrainError> {
        let candidates = self.learner.candidates(self.data)?;
        let answers = match protocol {
            Protocol::Nested => self.nested(&candidates, splits)?,
            Protocol::Paper => self.paper(&candidates, splits)?,
        };
        Ok(self.report(protocol, splits, answers))
    }

    /// Of a fold's test graphs this reads only the positions, and only once its model is final.
    fn nested(&self, candidates: &[Settings], splits: &[Split]) -> Result<Vec<Answers>, TrainError> {
        let inner = |split: &Split| match self.inner_folds {
            None if !split.validation.is_empty() => split.validation.clone(),
            _ => self.inner_holdouts(&split.train),
        };
        let groups: Vec<Vec<Holdout>> = splits.iter().map(inner).collect();
        let choices = self.choose(candidates, &groups, true)?;

        let mut scores = vec![Vec::new(); splits.len()];
        let mut refits = Vec::new();
        for (fold, choice) in choices.iter().enumerate() {
            match &choice.kept {
                Some(kept) => scores[fold] = self.predict(kept.clone(), &splits[fold].test.indices)?,
                None => refits.push((choice.candidate, fold)),
            }
        }
        refits.sort_unstable();
        let refitted = self.run(candidates, &refits, |trainer, _, &fold| {
            self.predict(trainer.fit(&splits[fold].train, choices[fold].step, self.seed)?, &splits[fold].test.indices)
        })?;
        refits.iter().zip(refitted).for_each(|(refit, refitted)| scores[refit.1] = refitted);

        let answers = |((choice, group), scores): ((&Choice, &Vec<Holdout>), _)| Answers {
            selected: self.settings(candidates, choice),
            validation: Some(self.validation(group, choice)),
            scores,
        };
        Ok(choices.iter().zip(&groups).zip(scores).map(answers).collect())
    }

    fn paper(&self, candidates: &[Settings], splits: &[Split]) -> Result<Vec<Answers>, TrainError> {
        let holdouts = splits.iter().map(|split| Holdout { train: split.train.clone(), held_out: split.test.clone() });
        let choice = self.choose(candidates, &[holdouts.collect()], false)?.remove(0);
        let answers = |scores: &Vec<f32>| Answers {
            selected: self.settings(candidates, &choice),
            validation: None,
            scores: scores.chunks(self.data.num_classes()).map(|row| row.iter().map(|&p| p.into()).collect()).collect(),
        };
        Ok(choice.scores.iter().map(answers).collect())
    }

    /// Scores graphs as `classify` would.
    fn predict(
        &self,
        classifier: std::sync::Arc<dyn Classifier>,
        indices: &[usize],
    ) -> Result<Vec<Vec<f64>>, TrainError> {
        let built = classifier.trees().first().map(|&settings| (settings, self.data.trees(settings)));
        let input = |&index: &usize| Input {
            graph: &self.data.graphs()[index],
            tree: built.as_ref().map(|(settings, trees)| (*settings, &trees[index])),
        };
        let mut predictor = Predictor::new(classifier, self.data.num_classes())?;
        let answers: Result<Vec<_>, ModelError> =
            indices.chunks(256).map(|batch| predictor.predict(&batch.iter().map(input).collect::<Vec<_>>())).collect();
        let scores = answers?.into_iter().flatten().zip(indices).map(|(answer, &index)| match answer {
            Ok(prediction) => Ok(prediction.scores),
            Err(source) => Err(TrainError::Unfit { id: self.data.ids()[index].clone(), source }),
        });
        scores.collect()
    }

    fn report(&self, protocol: Protocol, splits: &[Split], answers: Vec<Answers>) -> Report {
        let (data, classes) = (self.data, self.data.class_names());
        let shapes = parallel::map(data.workers(), data.graphs().iter(), Canoniser::default, Canoniser::fingerprint);
        let (mut all, mut without_twins) = (Confusion::new(classes.len()), Confusion::new(classes.len()));
        let mut folds = Vec::new();
        for (Split { train, test, .. }, Answers { selected, validation, scores }) in splits.iter().zip(answers) {
            let known: HashSet<u128> = train.indices.iter().map(|&index| shapes[index]).collect();
            let (mut confusion, mut twins, mut predictions) = (Confusion::new(classes.len()), 0, Vec::new());
            for ((&index, &class), scores) in test.indices.iter().zip(&test.classes).zip(&scores) {
                let predicted = predicted_class(scores);
                predictions.push(classes[predicted].clone());
                confusion.add(class, predicted);
                all.add(class, predicted);
                if known.contains(&shapes[index]) {
                    twins += 1;
                } else {
                    without_twins.add(class, predicted);
                }
            }
            folds.push(FoldReport {
                accuracy: confusion.accuracy().expect("a test fold has graphs"),
                macro_f1: confusion.macro_f1(),
                roc_auc: roc_auc(&test.classes, &scores),
                majority_rate: majority_rate(train, test, classes.len()),
                twins,
                selected,
                validation,
                test: test.indices.clone(),
                predictions,
                scores,
            });
        }
        let over_folds = |rate: &dyn Fn(&FoldReport) -> f64| mean(folds.iter().map(rate)).expect("there is a fold");
        let accuracy = over_folds(&|fold| fold.accuracy);
        Report {
            protocol,
            optimistic: protocol == Protocol::Paper,
            accuracy,
            std: over_folds(&|fold| (fold.accuracy - accuracy).powi(2)).sqrt(),
            macro_f1: over_folds(&|fold| fold.macro_f1),
            roc_auc: mean(folds.iter().filter_map(|fold| fold.roc_auc)),
            majority_rate: over_folds(&|fold| fold.majority_rate),
            test_graphs: folds.iter().map(|fold| fold.test.len()).sum(),
            twins: folds.iter().map(|fold| fold.twins).sum(),
            accuracy_without_twins: without_twins.accuracy(),
            classes: classes.to_vec(),
            confusion: all.counts,
            folds,
        }
    }
}

fn majority_rate(train: &Part, test: &Part, classes: usize) -> f64 {
    test.class_sizes(classes)[predicted_class(&train.class_sizes(classes))] as f64 / test.classes.len() as f64
}
