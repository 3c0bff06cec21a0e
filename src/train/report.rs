//! The outcome of an evaluation.

use std::collections::HashSet;

use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::data::Targets;
use super::error::TrainError;
use super::learner::{Answers, Curve, Protocol};
use super::metrics::{Marked, Metrics, deviation, mean, means, summarise};
use super::splits::Split;
use super::study::Study;
use crate::graph::Canoniser;
use crate::model::{Calibration, Column, Metric, Settings, Validation, predicted_class};

/// The outcome of an evaluation. Each figure is a mean over the folds, and then over the targets that have it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What steered the choice of settings.
    pub protocol: Protocol,
    /// Whether the test folds chose the settings.
    pub optimistic: bool,
    /// The metric that suits the task, or was asked for.
    pub metric: Metric,
    /// Of classes: `accuracy`, `macro_f1`, `log_loss`, `roc_auc` and `average_precision`. Of numbers: `rmse`, `mae`,
    /// `r2`, and the `coverage` and `interval_width` of their intervals.
    pub metrics: Metrics,
    /// The population standard deviation of each over the folds.
    pub metrics_std: Metrics,
    /// The same metrics for each target. They are serialised by name.
    #[serde(serialize_with = "metrics_by_name")]
    pub targets: Vec<TargetReport>,
    /// The metrics of always answering with the training graphs' class shares, or their mean.
    pub metrics_of_prior: Metrics,
    /// The metrics on the test graphs of all folds together, without the `twins`.
    pub metrics_without_twins: Metrics,
    /// The share of the test graphs that were given their own class. This and the next are `None` without classes.
    pub accuracy: Option<f64>,
    /// The population standard deviation of the folds' accuracies.
    pub std: Option<f64>,
    /// The accuracy if each test fold also chose its own epoch or C. Only `paper` has it, and not for an ensemble.
    pub peak_accuracy: Option<f64>,
    /// The mean F1 score of the classes that occur or are predicted.
    pub macro_f1: Option<f64>,
    /// Over the folds whose test graphs are of more than one class.
    pub roc_auc: Option<f64>,
    /// The accuracy of always answering the commonest class of the training graphs.
    pub majority_rate: Option<f64>,
    /// Over all folds.
    pub test_graphs: usize,
    /// How many test graphs are isomorphic to one of their fold's training graphs.
    pub twins: usize,
    /// The accuracy on all the other test graphs together.
    pub accuracy_without_twins: Option<f64>,
    /// In the order of the scores, for a single column of classes. Any that only test graphs have come last.
    pub classes: Vec<String>,
    /// `confusion[true class][predicted class]`, over all folds, likewise.
    pub confusion: Vec<Vec<usize>>,
    /// What each place in a row of scores is of.
    pub outputs: Vec<Output>,
    /// In the order of the splits.
    pub folds: Vec<FoldReport>,
    /// Empty unless asked for.
    pub baselines: Vec<Baseline>,
    /// Empty unless asked for.
    pub learning_curve: Vec<CurvePoint>,
}

/// The outcome for one target.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TargetReport {
    /// As the input names it.
    pub name: String,
    /// Empty for numbers.
    pub classes: Vec<String>,
    /// Means over the folds.
    pub metrics: Metrics,
    /// Of two classes, the place of the one that precision and recall are about.
    pub positive: usize,
    /// The answers of all folds.
    pub(crate) marked: Marked,
}

/// What a score is of.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The target's name.
    pub target: String,
    /// The class whose probability it is, or `None` for a number.
    pub class: Option<String>,
}

/// The outcome on one test fold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FoldReport {
    /// As in [`Report`], for this fold alone.
    pub metrics: Metrics,
    /// Likewise.
    pub accuracy: Option<f64>,
    /// Likewise.
    pub macro_f1: Option<f64>,
    /// Likewise.
    pub roc_auc: Option<f64>,
    /// Likewise.
    pub majority_rate: Option<f64>,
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
    /// The class that each was given, for a single column of classes.
    pub predictions: Vec<String>,
    /// Each one's row of scores.
    pub scores: Vec<Vec<f64>>,
    /// For each target, half the width of its intervals, if it has any.
    pub half_widths: Vec<Option<f64>>,
}

/// A simpler model's outcome.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Baseline {
    /// Its kind.
    pub model: &'static str,
    /// What it does without.
    pub description: &'static str,
    /// As in [`Report`].
    pub metrics: Metrics,
    /// Likewise.
    pub metrics_std: Metrics,
    /// Likewise.
    pub accuracy: Option<f64>,
    /// Likewise.
    pub std: Option<f64>,
}

/// The outcome after training on part of each fold's training graphs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The mean number of training graphs.
    pub graphs: usize,
    /// As in [`Report`].
    pub metrics: Metrics,
    /// Each fold's metrics.
    pub fold_metrics: Vec<Metrics>,
    /// As in [`Report`].
    pub accuracy: Option<f64>,
    /// Each fold's accuracy.
    pub folds: Vec<f64>,
}

fn metrics_by_name<S: Serializer>(targets: &[TargetReport], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(targets.iter().map(|target| (&target.name, &target.metrics)))
}

/// One fold's answers, and which of its test graphs have a twin in training.
struct Tested<'a> {
    split: &'a Split,
    answers: Answers,
    is_twin: Vec<bool>,
    /// The row of scores of a model that looks at no graph.
    prior: Vec<f64>,
}

impl Tested<'_> {
    fn half_width(&self, target: usize) -> Option<f64> {
        self.answers.calibration.get(target).and_then(Calibration::half_width)
    }
}

/// All that is measured of one target.
struct Measured {
    report: TargetReport,
    folds: Vec<Metrics>,
    folds_of_prior: Vec<Metrics>,
    without_twins: Metrics,
}

impl Measured {
    fn new(column: &Column, unseen: &[String], positive: usize, tested: &[Tested]) -> Self {
        let classes = [column.classes.unwrap_or_default(), unseen].concat();
        let empty = Marked::empty(classes.len().max(1));
        let mut all = empty.clone();
        let mut without_twins = empty.clone();
        let mut folds = Vec::new();
        let mut folds_of_prior = Vec::new();
        for fold in tested {
            let mut marked = empty.clone();
            let mut of_prior = empty.clone();
            for (place, truth) in fold.split.test.column(column.index).enumerate() {
                let scores = &fold.answers.scores[place][column.scores.clone()];
                marked.push(truth, scores);
                all.push(truth, scores);
                of_prior.push(truth, &fold.prior[column.scores.clone()]);
                if !fold.is_twin[place] {
                    without_twins.push(truth, scores);
                }
            }
            let mut metrics = marked.metrics(positive);
            if let Some(half_width) = fold.half_width(column.index) {
                let coverage = mean(marked.errors().map(|error| f64::from(error <= half_width)));
                metrics.extend(coverage.map(|coverage| ("coverage", coverage)));
                metrics.insert("interval_width", 2.0 * half_width);
            }
            folds.push(metrics);
            folds_of_prior.push(of_prior.metrics(positive));
        }
        let metrics = means(folds.iter());
        let report = TargetReport { name: column.name.into(), classes, metrics, positive, marked: all };
        Self { report, folds, folds_of_prior, without_twins: without_twins.metrics(positive) }
    }
}

fn accuracy(metrics: &Metrics) -> Option<f64> {
    metrics.get(Metric::Accuracy.key()).copied()
}

impl FoldReport {
    fn new(study: Study, fold: usize, tested: Tested, measured: &[Measured]) -> Self {
        let metrics = means(measured.iter().map(|target| &target.folds[fold]));
        let half_widths = (0..measured.len()).map(|target| tested.half_width(target)).collect();
        let Answers { chosen, scores, .. } = tested.answers;
        let class = |row: &Vec<f64>| Some(study.task.classes()?[predicted_class(row)].clone());
        Self {
            accuracy: accuracy(&metrics),
            macro_f1: metrics.get("macro_f1").copied(),
            roc_auc: metrics.get(Metric::RocAuc.key()).copied(),
            majority_rate: accuracy(&means(measured.iter().map(|target| &target.folds_of_prior[fold]))),
            metrics,
            twins: tested.is_twin.iter().filter(|&&is_twin| is_twin).count(),
            selected: study.settings(chosen.settings),
            validation: chosen.validation,
            curve: chosen.curve,
            test: tested.split.test.indices.clone(),
            predictions: scores.iter().filter_map(class).collect(),
            scores,
            half_widths,
        }
    }
}

impl Baseline {
    pub(super) fn new(model: &'static str, description: &'static str, report: Report) -> Self {
        let Report { metrics, metrics_std, accuracy, std, .. } = report;
        Self { model, description, metrics, metrics_std, accuracy, std }
    }
}

impl CurvePoint {
    pub(super) fn new(report: &Report, splits: &[Split]) -> Self {
        Self {
            graphs: splits.iter().map(|split| split.train.len()).sum::<usize>() / splits.len(),
            metrics: report.metrics.clone(),
            fold_metrics: report.folds.iter().map(|fold| fold.metrics.clone()).collect(),
            accuracy: report.accuracy,
            folds: report.folds.iter().filter_map(|fold| fold.accuracy).collect(),
        }
    }
}

impl Report {
    /// What to tell users of the `nested` protocol.
    pub const FAIR: &str = "each fold chose its settings without its test graphs";
    /// What to tell them of the `paper` protocol.
    pub const OPTIMISTIC: &str = "the settings were chosen on the test folds, so these figures are optimistic";

    /// Holds each fold's answers against its test graphs' targets. There is at least one fold.
    pub(super) fn new(
        study: Study,
        targets: &Targets,
        protocol: Protocol,
        splits: &[Split],
        answers: Vec<Answers>,
    ) -> Result<Self, TrainError> {
        let peak_accuracy = mean(answers.iter().filter_map(|fold| fold.peak));
        let tested = tested(study, splits, answers)?;
        let positives = splits[0].train.positives();
        let measure =
            |column: &Column| Measured::new(column, targets.unseen(column.index), positives[column.index], &tested);
        let columns: Vec<Column> = study.task.columns().collect();
        let measured: Vec<Measured> = columns.par_iter().map(measure).collect();
        let fold = |(fold, tested)| FoldReport::new(study, fold, tested, &measured);
        let folds: Vec<FoldReport> = tested.into_iter().enumerate().map(fold).collect();

        let metrics = means(measured.iter().map(|target| &target.report.metrics));
        let metrics_std = summarise(folds.iter().map(|fold| &fold.metrics), deviation);
        let priors: Vec<Metrics> = measured.iter().map(|target| means(target.folds_of_prior.iter())).collect();
        let metrics_of_prior = means(priors.iter());
        let metrics_without_twins = means(measured.iter().map(|target| &target.without_twins));
        let only = study.task.classes().map(|_| &measured[0].report);
        Ok(Self {
            protocol,
            optimistic: protocol == Protocol::Paper,
            metric: study.metric(&splits[0].train),
            accuracy: accuracy(&metrics),
            std: accuracy(&metrics_std),
            peak_accuracy,
            macro_f1: metrics.get("macro_f1").copied(),
            roc_auc: metrics.get(Metric::RocAuc.key()).copied(),
            majority_rate: accuracy(&metrics_of_prior),
            test_graphs: folds.iter().map(|fold| fold.test.len()).sum(),
            twins: folds.iter().map(|fold| fold.twins).sum(),
            accuracy_without_twins: accuracy(&metrics_without_twins),
            classes: only.map(|only| only.classes.clone()).unwrap_or_default(),
            confusion: only.map(|only| only.marked.confusion()).unwrap_or_default(),
            outputs: columns.iter().flat_map(outputs).collect(),
            metrics,
            metrics_std,
            metrics_of_prior,
            metrics_without_twins,
            targets: measured.into_iter().map(|target| target.report).collect(),
            folds,
            baselines: Vec::new(),
            learning_curve: Vec::new(),
        })
    }
}

fn tested<'a>(study: Study, splits: &'a [Split], answers: Vec<Answers>) -> Result<Vec<Tested<'a>>, TrainError> {
    let loaded = study.loaded()?;
    let shape = |canoniser: &mut Canoniser, index| canoniser.fingerprint(loaded.graph(index));
    let shapes: Vec<u128> = (0..loaded.len()).into_par_iter().map_init(Canoniser::default, shape).collect();
    let tested = |(split, answers): (&'a Split, Answers)| {
        let trained: HashSet<u128> = split.train.indices.iter().map(|&index| shapes[index]).collect();
        let is_twin = split.test.indices.iter().map(|&index| trained.contains(&shapes[index])).collect();
        Tested { split, answers, is_twin, prior: split.train.prior() }
    };
    Ok(splits.iter().zip(answers).map(tested).collect())
}

fn outputs(column: &Column) -> impl Iterator<Item = Output> {
    let class = |place: usize| column.classes.map(|classes| classes[place].clone());
    (0..column.scores.len()).map(move |place| Output { target: column.name.into(), class: class(place) })
}
