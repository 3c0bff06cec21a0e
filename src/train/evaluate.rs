//! Cross-validation of any model, under either protocol.

use std::path::PathBuf;

use super::context::{Context, Event};
use super::data::{GraphSet, Targets};
use super::error::TrainError;
use super::fit::begin;
use super::learner::{Answers, Learner, Protocol};
use super::report::{Baseline, CurvePoint, Report};
use super::spec::ModelSpec;
use super::splits::Split;
use super::study::Study;
use crate::flow::{self, Cluster, Rounds};
use crate::options::{OptionError, Options, Range, names_of, options};

/// A learning curve has no point with fewer training graphs for each class than this, on average.
const FEWEST: usize = 10;

const WITH_SIDES: &str = "cannot be used with `split_column`";

options! {
    /// How a model is evaluated. The default is ten stratified folds under the nested protocol.
    pub struct Evaluation {
        /// Published splits: a JSON file, a DGCNN 10fold_idx folder or an OGB split folder
        splits: Option<PathBuf> { value: "PATH", default: "stratified folds" }
        /// The number of stratified folds
        folds: Option<usize> { value: "N", default: "10", range: Some(Range::Whole(2, 1000)) }
        /// What may steer the choice of settings
        protocol: Option<Protocol> { default: "nested", choices: names_of::<Protocol> }
        /// Also run two simpler models on the same folds: one without trees, and one without edges
        baselines: bool {}
        /// Also test the model after training on an eighth, a quarter and half of each fold's graphs
        learning_curve: bool {}
    }
}

impl Evaluation {
    /// Checks these options, and those of the model that is to be evaluated, without any data.
    pub fn check(&self, spec: &ModelSpec) -> Result<(), OptionError> {
        self.check_ranges()?;
        if self.splits.is_some() && self.folds.is_some() {
            return Err(OptionError::misplaced("folds", "cannot be used with `splits`"));
        }
        if spec.validation.is_some() {
            return Err(OptionError::misplaced("validation", "is for training; an evaluation takes `inner_folds`"));
        }
        spec.check()
    }
}

/// Trains and tests the model that `spec` describes on each fold.
pub fn evaluate(
    spec: &ModelSpec,
    graphs: &GraphSet,
    targets: &Targets,
    evaluation: &Evaluation,
    context: &Context,
) -> Result<Report, TrainError> {
    evaluation.check(spec)?;
    let study = Study::new(spec, graphs, targets, context);
    let learner = begin(study, targets)?;
    let splits = &splits(evaluation, targets, context)?;
    let protocol = evaluation.protocol.unwrap_or_default();
    for column in study.task.columns() {
        let Some(class) = targets.unseen(column.index).first() else { continue };
        let fact = format!("only test graphs have the class {class:?} of {:?}", column.name);
        if protocol == Protocol::Paper {
            return Err(OptionError::misplaced("protocol", format!("cannot be paper, since {fact}")).into());
        }
        context.tell(Event::Warning(&format!("{fact}, so no model can give it")));
    }
    context.install(|| {
        // Once, before the folds all ask for them at the same time.
        study.loaded()?;
        let answers = match &context.cluster {
            Some(cluster) => test_on_cluster(cluster, learner, study, splits)?,
            None => learner.test(study, splits, protocol)?,
        };
        let mut report = Report::new(study, targets, protocol, splits, answers)?;
        if context.cluster.as_ref().is_some_and(|cluster| cluster.hosts().process() > 0) {
            return Ok(report);
        }
        // These would only repeat the warnings.
        let context = &context.telling(|event| matches!(event, Event::Runs { .. }));
        let study = Study { context, ..study };
        if evaluation.baselines {
            report.baselines = baselines(study, targets, splits, protocol)?;
        }
        if evaluation.learning_curve {
            report.learning_curve = learning_curve(study, targets, splits, &report)?;
        }
        Ok(report)
    })
}

fn splits(evaluation: &Evaluation, targets: &Targets, context: &Context) -> Result<Vec<Split>, TrainError> {
    let splits = match (&evaluation.splits, targets.sides()) {
        (Some(_), Some(_)) => return Err(OptionError::misplaced("splits", WITH_SIDES).into()),
        (None, Some(_)) if evaluation.folds.is_some() => return Err(OptionError::misplaced("folds", WITH_SIDES).into()),
        (None, Some(sides)) => Split::by_sides(targets, sides)?,
        (Some(path), None) => Split::read(path, targets)?,
        (None, None) => Split::stratified(targets, evaluation.folds.unwrap_or(10), context.seed)?,
    };
    let warn = |warning: String| context.tell(Event::Warning(&warning));
    let repeated = Split::tested_repeatedly(&splits);
    if repeated > 0 {
        warn(format!("the test folds overlap: {repeated} graphs are tested more than once"));
    }
    let leaked: usize = splits.iter().map(Split::leaked).sum();
    if leaked > 0 {
        warn(format!("the given splits divide groups: {leaked} test graphs have one of their group in training"));
    }
    Ok(splits)
}

fn test(study: Study, targets: &Targets, splits: &[Split], protocol: Protocol) -> Result<Report, TrainError> {
    Report::new(study, targets, protocol, splits, study.spec.learner()?.test(study, splits, protocol)?)
}

/// Tests every n-th fold, and gathers the rest from the other processes. Only nested folds are independent enough.
fn test_on_cluster(
    cluster: &Cluster,
    learner: &dyn Learner,
    study: Study,
    splits: &[Split],
) -> Result<Vec<Answers>, TrainError> {
    let processes = cluster.hosts().processes();
    let own: Vec<Split> = splits.iter().skip(cluster.hosts().process()).step_by(processes).cloned().collect();
    let answers = if own.is_empty() { Vec::new() } else { learner.test(study, &own, Protocol::Nested)? };
    let own = serde_json::to_string(&answers).expect("answers are plain data");
    let rounds = Rounds::start(cluster);
    let shared = rounds.share(own)?;
    rounds.finish()?;
    cluster.leave().map_err(flow::Error::from)?;

    let parse = |share: &String| serde_json::from_str::<Vec<Answers>>(share).unwrap_or_default().into_iter();
    let mut shares: Vec<_> = shared.iter().map(parse).collect();
    let answers: Option<Vec<_>> = (0..splits.len()).map(|fold| shares[fold % processes].next()).collect();
    Ok(answers.ok_or(flow::Error::Unsupported("the processes have read different splits"))?)
}

/// Simpler models on the same folds, with those of the spec's options that every model takes.
fn baselines(
    study: Study,
    targets: &Targets,
    splits: &[Split],
    protocol: Protocol,
) -> Result<Vec<Baseline>, TrainError> {
    let baseline = |model: &'static str, description| {
        let spec = &ModelSpec { model: Some(model.into()), ..study.spec.clone() };
        let report = test(Study { spec, ..study }, targets, splits, protocol)?;
        Ok::<_, TrainError>(Baseline::new(model, description, report))
    };
    Ok(vec![baseline("wl", "Weisfeiler-Lehman, without trees")?, baseline("blind", "Nodes alone, without edges")?])
}

/// The outcome with an eighth, a quarter, half and all of the training graphs. `whole` reports on the last.
fn learning_curve(
    study: Study,
    targets: &Targets,
    splits: &[Split],
    whole: &Report,
) -> Result<Vec<CurvePoint>, TrainError> {
    // A column of numbers counts as two classes.
    let classes = study.task.columns().map(|column| column.scores.len()).fold(2, usize::max);
    let is_enough = |split: &Split| {
        let has_groups_to_spare = split.train.groups().is_none_or(|groups| groups.iter().any(|&one| one != groups[0]));
        split.train.len() >= FEWEST * classes && has_groups_to_spare && split.train.only_class().is_none()
    };
    let mut points = Vec::new();
    for divisor in [8, 4, 2] {
        let smaller: Vec<Split> = splits.iter().map(|split| split.thinned(divisor, study.context.seed)).collect();
        if smaller.iter().all(is_enough) {
            points.push(CurvePoint::new(&test(study, targets, &smaller, whole.protocol)?, &smaller));
        }
    }
    points.push(CurvePoint::new(whole, splits));
    Ok(points)
}
