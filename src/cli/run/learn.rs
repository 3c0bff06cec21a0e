//! A pipeline's train and evaluate steps.

use std::path::Path;

use crate::cli::learn::{Spelling, Way, cluster, evaluate, train};
use crate::cli::note;
use crate::flow::Cluster;
use crate::model::{check_destination, is_model};
use crate::pipeline::file::{Goal, LearnStage};
use crate::pipeline::{Learning, Running, digest};
use crate::sink::{self, Checkpoint, Identity, Journal, Past, Policy, beside};
use crate::train::{Destination, Evaluation};

/// Runs the step, unless it has made its result from the same input and options before.
pub fn run(stage: &LearnStage, running: &Running) -> anyhow::Result<()> {
    let learning = &stage.step.learning(&stage.input, running.workers);
    let goal = &stage.step.goal;
    let join = |hosts| cluster::join(hosts, learning, evaluation_of(goal));
    let cluster = running.hosts.as_ref().map(join).transpose()?;
    let output = match goal {
        Goal::Train(training) => Some(&training.path),
        Goal::Evaluate(_, reporting) => reporting.report.as_ref(),
    };
    match output.filter(|_| running.leads()) {
        Some(output) => run_once(stage, learning, output, running.policy, cluster.as_ref()),
        None if is_due(true, cluster.as_ref())? => learn(learning, goal, cluster.as_ref()),
        None => Ok(()),
    }
    .inspect_err(|error| cluster.iter().for_each(|cluster| cluster.abort(error.as_ref())))
    .map_err(|error| Spelling::Keys.error(error))
}

fn evaluation_of(goal: &Goal) -> Option<&Evaluation> {
    if let Goal::Evaluate(evaluation, _) = goal { Some(evaluation) } else { None }
}

/// Whether the step is to run. In a cluster, it is the `finding` of process 0 that counts.
fn is_due(finding: bool, cluster: Option<&Cluster>) -> anyhow::Result<bool> {
    let Some(cluster) = cluster else { return Ok(finding) };
    let is_due = cluster.agree_on_start(finding.then(Checkpoint::default))?.is_some();
    if !is_due {
        cluster.leave()?;
    }
    Ok(is_due)
}

/// Whether its output may be replaced has been decided by now.
fn learn(learning: &Learning, goal: &Goal, cluster: Option<&Cluster>) -> anyhow::Result<()> {
    match goal {
        Goal::Train(training) => {
            let destination = Destination { path: training.path.clone(), overwrite: true, resume: false };
            let way = cluster.cloned().map_or(Way::Alone, Way::Together);
            train(learning, &destination, &way, training.metrics.as_deref(), Spelling::Keys)
        }
        Goal::Evaluate(evaluation, reporting) => {
            evaluate(learning, evaluation, reporting, true, cluster.cloned(), Spelling::Keys)
        }
    }
}

/// Keeps a record beside `output`, by which a later run knows what is there.
fn run_once(
    stage: &LearnStage,
    learning: &Learning,
    output: &Path,
    policy: Policy,
    cluster: Option<&Cluster>,
) -> anyhow::Result<()> {
    let goal = &stage.step.goal;
    let evaluation = evaluation_of(goal);
    let input = digest(format!("{:?}", stage.input.open()?.fingerprint()));
    let job = Identity { settings: digest(learning.identity(evaluation)), input: Some(input) };
    let version_1_settings = digest(stage.step.earlier_identity(&stage.input));
    let past = Past { version_1_settings: Some(&version_1_settings), can_repeat: &|_| true };

    let home = beside(output);
    let _lock = sink::lock(&home, output)?;
    let is_there = if evaluation.is_none() { is_model(output) } else { crate::store::exists(output) };
    match Journal::finds(&home, &job, past) {
        Some(true) if is_there && !policy.overwrite => {
            note(format_args!("{}: finished in an earlier run", stage.title));
            return is_due(false, cluster).map(drop);
        }
        // What is there may be this step's own, from just before a crash.
        Some(_) => {}
        None if evaluation.is_none() => check_destination(output, policy.overwrite)?,
        None if is_there && !policy.overwrite => return Err(sink::Error::Exists(output.into()).into()),
        None => {}
    }
    let mut journal = Journal::open(&home, job, Vec::new(), Policy { overwrite: true, live: false, ..policy }, past)?;
    is_due(true, cluster)?;
    learn(learning, goal, cluster)?;
    Ok(journal.finish(None)?)
}
