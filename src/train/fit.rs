//! Training one model.

use super::context::{Context, Event};
use super::data::{Columns, GraphSet, Side, Targets};
use super::destination::Destination;
use super::error::TrainError;
use super::learner::Learner;
use super::models::ridge;
use super::spec::ModelSpec;
use super::study::Study;
use crate::flow::{self, Cluster, Rounds};
use crate::graph::Record;
use crate::model::{self, Model};
use crate::options::OptionError;

/// Trains the model that `spec` describes. Graphs without a target are left out, and so are test graphs.
pub fn fit(spec: &ModelSpec, graphs: &GraphSet, targets: &Targets, context: &Context) -> Result<Model, TrainError> {
    let study = Study::new(spec, graphs, targets, context);
    let learner = begin(study, targets)?;
    context.install(|| learner.fit(study, &targets.training()?)?.into_model(study))
}

/// Trains the same model as [`fit`], and saves it. A network keeps checkpoints on the way, and continues from them.
pub fn fit_into(
    spec: &ModelSpec,
    graphs: &GraphSet,
    targets: &Targets,
    destination: &Destination,
    context: &Context,
) -> Result<Model, TrainError> {
    let _claim = model::claim(&destination.path)?;
    fit_claimed(spec, graphs, targets, destination, context)
}

/// [`fit_into`], for a caller that has claimed the destination.
pub(crate) fn fit_claimed(
    spec: &ModelSpec,
    graphs: &GraphSet,
    targets: &Targets,
    destination: &Destination,
    context: &Context,
) -> Result<Model, TrainError> {
    if destination.resume {
        spec.check_one_run("resume")?;
    }
    destination.check()?;
    let study = Study::new(spec, graphs, targets, context);
    let learner = begin(study, targets)?;
    context.install(|| learner.fit_into(study, &targets.training()?, destination))
}

/// [`fit_claimed`] on each process of a cluster. Process 0 saves the model, and the others give none.
pub(crate) fn fit_together(
    spec: &ModelSpec,
    graphs: &GraphSet,
    targets: &Targets,
    destination: &Destination,
    context: &Context,
    cluster: &Cluster,
) -> Result<Option<Model>, TrainError> {
    let rounds = Rounds::start(cluster);
    let context = &context.clone().with_rounds(rounds.clone());
    let study = Study::new(spec, graphs, targets, context);
    let shares_graphs = context.install(|| spec.learner()?.shares_graphs(study))?;
    let mut model = None;
    if cluster.hosts().process() == 0 {
        if !shares_graphs {
            context.tell(Event::Note("this model does not share its graphs out, so process 0 trains it alone"));
        }
        model = Some(fit_claimed(spec, graphs, targets, destination, context)?);
    } else if shares_graphs {
        fit(spec, graphs, targets, context)?;
    }
    rounds.finish()?;
    cluster.leave().map_err(flow::Error::from)?;
    Ok(model)
}

/// A kernel ridge model that has also learned from `graphs`, without the graphs that `model` was trained on.
///
/// The targets are the model's own. Of `columns`, only `split_column` counts: it leaves the test graphs out.
pub fn update(model: &Model, graphs: &GraphSet, columns: &Columns, context: &Context) -> Result<Model, TrainError> {
    let old = ridge::updatable(model)?;
    let targets = Targets::read_task(graphs, &model.manifest().task, columns, context)?;
    let train = targets.on_side(|side| side != Side::Test);
    if train.len() == 0 {
        return Err(TrainError::NoTargets);
    }
    let spec = &ModelSpec::default();
    context.install(|| ridge::update(Study::new(spec, graphs, &targets, context), old, model.manifest(), &train))
}

/// Trains the model that `entrotree train` gives by default, on `workers` threads.
pub fn auto(records: Vec<Record>, workers: usize) -> Result<Model, TrainError> {
    let context = Context::new(workers.max(1))?;
    let graphs = GraphSet::from(records);
    fit(&ModelSpec::default(), &graphs, &Targets::read(&graphs, &context)?, &context)
}

/// Checks that the parts of a study go together, and readies its learner.
pub(super) fn begin(study: Study, targets: &Targets) -> Result<&'static dyn Learner, TrainError> {
    study.spec.check()?;
    let learner = study.spec.learner()?;
    let graphs = study.graphs.num_graphs();
    if targets.num_graphs() != graphs {
        return Err(TrainError::TargetCount { graphs, targets: targets.num_graphs() });
    }
    learner.check_task(study.task)?;
    if let Some(metric) = study.spec.metric.filter(|metric| !study.task.targets().iter().any(|one| metric.suits(one))) {
        let kind = if study.task.targets()[0].classes().is_some() { "classes" } else { "numbers" };
        return Err(OptionError::invalid("metric", format!("{} does not measure {kind}", metric.label())).into());
    }

    let note = |line: &str| study.context.tell(Event::Note(line));
    study.context.runtime.start_for(learner.is_neural(), &note)?;
    let unknown = (0..graphs).filter(|&graph| !targets.is_known(graph)).count();
    if unknown > 0 {
        let target = if study.task.classes().is_some() { "class" } else { "target" };
        let or_weight = if study.is_weighted { " or a weight of 0" } else { "" };
        note(&format!("{unknown} of the {graphs} graphs have no {target}{or_weight}, and are left out"));
    }
    Ok(learner)
}
