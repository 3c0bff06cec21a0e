//! Training one model.

use super::context::{Context, Event};
use super::data::{GraphSet, Targets};
use super::destination::Destination;
use super::error::TrainError;
use super::learner::Learner;
use super::spec::ModelSpec;
use super::study::Study;
use crate::graph::Record;
use crate::model::{self, Model};
use crate::options::OptionError;

/// Trains the model that `spec` describes. Graphs without a target are left out, and so are test graphs.
pub fn fit(spec: &ModelSpec, graphs: &GraphSet, targets: &Targets, context: &Context) -> Result<Model, TrainError> {
    let study = Study { spec, graphs, task: targets.task(), context };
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
    if destination.resume {
        spec.check_one_run("resume")?;
    }
    let _claim = model::claim(&destination.path)?;
    destination.check()?;
    let study = Study { spec, graphs, task: targets.task(), context };
    let learner = begin(study, targets)?;
    context.install(|| learner.fit_into(study, &targets.training()?, destination))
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
        note(&format!("{unknown} of the {graphs} graphs have no {target}, and are left out"));
    }
    Ok(learner)
}
