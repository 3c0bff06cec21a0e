//! A pipeline's train and evaluate steps.

use std::path::Path;

use crate::cli::learn::{Spelling, Way, evaluate, train};
use crate::cli::note;
use crate::model::{check_destination, is_model};
use crate::pipeline::file::{Goal, LearnStage};
use crate::pipeline::{Learning, Running, digest};
use crate::sink::{self, Identity, Journal, Past, Policy, beside};
use crate::train::Destination;

/// Runs the step, unless it has made its result from the same input and options before.
pub fn run(stage: &LearnStage, running: &Running) -> anyhow::Result<()> {
    let learning = &stage.step.learning(&stage.input, running.workers);
    let output = match &stage.step.goal {
        Goal::Train(training) => Some(&training.path),
        Goal::Evaluate(_, reporting) => reporting.report.as_ref(),
    };
    match output {
        Some(output) => run_once(stage, learning, output, running.policy),
        None => learn(learning, &stage.step.goal),
    }
    .map_err(|error| Spelling::Keys.error(error))
}

/// Whether its output may be replaced has been decided by now.
fn learn(learning: &Learning, goal: &Goal) -> anyhow::Result<()> {
    match goal {
        Goal::Train(training) => {
            let destination = Destination { path: training.path.clone(), overwrite: true, resume: false };
            train(learning, &destination, &Way::Alone, training.metrics.as_deref(), Spelling::Keys)
        }
        Goal::Evaluate(evaluation, reporting) => evaluate(learning, evaluation, reporting, true, None, Spelling::Keys),
    }
}

/// Keeps a record beside `output`, by which a later run knows what is there.
fn run_once(stage: &LearnStage, learning: &Learning, output: &Path, policy: Policy) -> anyhow::Result<()> {
    let goal = &stage.step.goal;
    let evaluation = if let Goal::Evaluate(evaluation, _) = goal { Some(evaluation) } else { None };
    let input = digest(format!("{:?}", stage.input.open()?.fingerprint()));
    let job = Identity { settings: digest(learning.identity(evaluation)), input: Some(input) };
    let version_1_settings = digest(stage.step.earlier_identity(&stage.input));
    let past = Past { version_1_settings: Some(&version_1_settings), can_repeat: &|_| true };

    let home = beside(output);
    let _lock = sink::lock(&home, output)?;
    let is_there = if evaluation.is_none() { is_model(output) } else { output.exists() };
    match Journal::finds(&home, &job, past) {
        Some(true) if is_there && !policy.overwrite => {
            note(format_args!("{}: finished in an earlier run", stage.title));
            return Ok(());
        }
        // What is there may be this step's own, from just before a crash.
        Some(_) => {}
        None if evaluation.is_none() => check_destination(output, policy.overwrite)?,
        None if is_there && !policy.overwrite => return Err(sink::Error::Exists(output.into()).into()),
        None => {}
    }
    let mut journal = Journal::open(&home, job, Vec::new(), Policy { overwrite: true, live: false, ..policy }, past)?;
    learn(learning, goal)?;
    Ok(journal.finish(None)?)
}
