//! Cross-validation of any learner, under either protocol.

use std::collections::HashSet;

use serde::Serialize;

use super::ensemble::{Corpus, Crew, Tuned};
use super::metrics::{Confusion, mean, roc_auc};
use super::search::{Choice, Grid};
use super::splits::Holdout;
use super::{Approach, Baseline, CurvePoint, Part, Search, Split, TrainError};
use crate::graph::Canoniser;
use crate::kernel::parallel;
use crate::model::{Classifier, Input, ModelError, Predictor, Settings, Validation, predicted_class};

/// What may steer the choice of settings.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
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
    /// The accuracy if each test fold also chose its own epoch or C. Only `paper` has it, and not for an ensemble.
    pub peak_accuracy: Option<f64>,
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
    /// These two are empty unless asked for.
    pub baselines: Vec<Baseline>,
    pub learning_curve: Vec<CurvePoint>,
}

impl Report {
    /// What to tell users of each protocol.
    pub const FAIR: &str = "each fold chose its settings without its test graphs";
    pub const OPTIMISTIC: &str = "the settings were chosen on the test folds, so these figures are optimistic";
}

/// The accuracy on the graphs that chose the settings, along one training run of the chosen ones.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub struct Curve {
    /// What changes along the run, such as `epoch` or `c`.
    pub setting: String,
    /// Its value and the accuracy.
    pub points: Vec<(f64, f64)>,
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
    /// None for an ensemble, and for a run of one step.
    pub curve: Option<Curve>,
    /// The test graphs' positions in the data set, in the order of `predictions` and `scores`.
    pub test: Vec<usize>,
    pub predictions: Vec<String>,
    pub scores: Vec<Vec<f64>>,
}

/// What a fold's model said of its test graphs.
#[derive(Serialize, serde::Deserialize)]
pub(crate) struct Answers {
    selected: Settings,
    validation: Option<Validation>,
    curve: Option<Curve>,
    peak: Option<f64>,
    scores: Vec<Vec<f64>>,
}

impl Search<'_> {
    /// Trains and tests on each of `splits`, of which there is at least one.
    pub fn evaluate(&self, splits: &[Split], protocol: Protocol) -> Result<Report, TrainError> {
        Ok(self.report(protocol, splits, self.answer(splits, protocol)?))
    }

    /// Under the nested protocol, a fold's answers do not depend on the other folds.
    pub(crate) fn answer(&self, splits: &[Split], protocol: Protocol) -> Result<Vec<Answers>, TrainError> {
        match (self.approach, protocol) {
            (Approach::Grid(learner), Protocol::Nested) => Grid::new(self, &**learner)?.nested(splits),
            (Approach::Grid(learner), Protocol::Paper) => Grid::new(self, &**learner)?.paper(splits),
            (Approach::Ensemble(options), Protocol::Nested) => {
                self.nested_ensemble(&Corpus::new(self.data, *options)?, splits)
            }
            (Approach::Ensemble(options), Protocol::Paper) => {
                self.paper_ensemble(&Corpus::new(self.data, *options)?, splits)
            }
        }
    }

    fn nested_ensemble(&self, corpus: &Corpus, splits: &[Split]) -> Result<Vec<Answers>, TrainError> {
        let crew = Crew { workers: (self.data.workers() / splits.len()).max(1), progress: &|_, _| {} };
        self.crew().run(splits, |split| {
            let Tuned { classifier, settings, validation } = self.tune(corpus, &split.train, crew)?;
            let scores = self.predict(classifier, &split.test.indices)?;
            Ok(Answers { selected: settings, validation: Some(validation), curve: None, peak: None, scores })
        })
    }

    fn paper_ensemble(&self, corpus: &Corpus, splits: &[Split]) -> Result<Vec<Answers>, TrainError> {
        let selection = self.select(corpus, &test_holdouts(splits), splits[0].train.indices.len(), self.crew())?;
        let (selected, mut rows) = (selection.settings(), selection.scores.into_iter());
        let answers = |split: &Split| {
            let scores = rows.by_ref().take(split.test.indices.len()).collect();
            Answers { selected: selected.clone(), validation: None, curve: None, peak: None, scores }
        };
        Ok(splits.iter().map(answers).collect())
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

    pub(crate) fn report(&self, protocol: Protocol, splits: &[Split], answers: Vec<Answers>) -> Report {
        let (data, classes) = (self.data, self.data.class_names());
        let shapes = parallel::map(data.workers(), data.graphs().iter(), Canoniser::default, Canoniser::fingerprint);
        let (mut all, mut without_twins) = (Confusion::new(classes.len()), Confusion::new(classes.len()));
        let peak_accuracy = mean(answers.iter().filter_map(|fold| fold.peak));
        let mut folds = Vec::new();
        for (Split { train, test, .. }, answers) in splits.iter().zip(answers) {
            let Answers { selected, validation, curve, scores, .. } = answers;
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
                selected: self.with_class_weight(selected),
                validation,
                curve,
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
            peak_accuracy,
            macro_f1: over_folds(&|fold| fold.macro_f1),
            roc_auc: mean(folds.iter().filter_map(|fold| fold.roc_auc)),
            majority_rate: over_folds(&|fold| fold.majority_rate),
            test_graphs: folds.iter().map(|fold| fold.test.len()).sum(),
            twins: folds.iter().map(|fold| fold.twins).sum(),
            accuracy_without_twins: without_twins.accuracy(),
            classes: classes.to_vec(),
            confusion: all.counts,
            folds,
            baselines: Vec::new(),
            learning_curve: Vec::new(),
        }
    }
}

impl Grid<'_> {
    /// Of a fold's test graphs this reads only the positions, and only once its model is final.
    fn nested(&self, splits: &[Split]) -> Result<Vec<Answers>, TrainError> {
        let inner = |split: &Split| match self.search.inner_folds {
            None if !split.validation.is_empty() => split.validation.clone(),
            _ => self.inner_holdouts(&split.train),
        };
        let groups: Vec<Vec<Holdout>> = splits.iter().map(inner).collect();
        let choices = self.choose(&groups, true)?;

        let mut scores = vec![Vec::new(); splits.len()];
        let mut refits = Vec::new();
        for (fold, choice) in choices.iter().enumerate() {
            match &choice.kept {
                Some(kept) => scores[fold] = self.search.predict(kept.clone(), &splits[fold].test.indices)?,
                None => refits.push((choice.candidate, fold)),
            }
        }
        refits.sort_unstable();
        let refitted = self.run(&refits, |trainer, _, &fold| {
            self.search.predict(
                trainer.fit(&splits[fold].train, choices[fold].step, self.search.seed)?,
                &splits[fold].test.indices,
            )
        })?;
        refits.iter().zip(refitted).for_each(|(refit, refitted)| scores[refit.1] = refitted);

        let answers = |((choice, group), scores): ((&Choice, &Vec<Holdout>), _)| Answers {
            selected: self.settings(choice),
            validation: Some(self.validation(group, choice)),
            curve: self.curve(choice),
            peak: None,
            scores,
        };
        Ok(choices.iter().zip(&groups).zip(scores).map(answers).collect())
    }

    fn paper(&self, splits: &[Split]) -> Result<Vec<Answers>, TrainError> {
        let choice = self.choose(&[test_holdouts(splits)], false)?.remove(0);
        let answers = |(scores, &peak): (&Vec<f32>, _)| Answers {
            selected: self.settings(&choice),
            validation: None,
            curve: self.curve(&choice),
            peak: Some(peak),
            scores: scores
                .chunks(self.search.data.num_classes())
                .map(|row| row.iter().map(|&p| p.into()).collect())
                .collect(),
        };
        Ok(choice.scores.iter().zip(&choice.peaks).map(answers).collect())
    }

    fn curve(&self, choice: &Choice) -> Option<Curve> {
        let step = |step| self.learner.step(&self.candidates[choice.candidate], step).into_iter().next();
        let point = |(at, &accuracy): (usize, &f64)| Some((step(at)?.1.as_f64()?, accuracy));
        let points = choice.curve.iter().enumerate().map(point).collect::<Option<Vec<_>>>()?;
        (points.len() > 1).then_some(Curve { setting: step(0)?.0, points })
    }
}

fn test_holdouts(splits: &[Split]) -> Vec<Holdout> {
    splits.iter().map(|split| Holdout { train: split.train.clone(), held_out: split.test.clone() }).collect()
}

fn majority_rate(train: &Part, test: &Part, classes: usize) -> f64 {
    test.class_sizes(classes)[predicted_class(&train.class_sizes(classes))] as f64 / test.classes.len() as f64
}
