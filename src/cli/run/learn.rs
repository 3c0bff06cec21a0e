//! A pipeline's train and evaluate steps. Their keys are the commands' options, so the commands check and run them.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};

use crate::cli::learn::Command;
use crate::cli::note;
use crate::cli::summary::name;
use crate::model::{check_destination, is_model};
use crate::pipeline::file::{Entry, LearnStage, Mistake, Value};
use crate::pipeline::{Running, digest};
use crate::sink::{Identity, Journal, Lock, RECORD, beside};

/// Options that the pipeline sets itself.
const RESERVED: [&str; 9] =
    ["output", "overwrite", "resume", "format", "third-column", "header", "hosts", "process", "help"];

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Line {
    #[command(subcommand)]
    command: Command,
}

fn option(key: &str) -> String {
    key.to_lowercase().replace('_', "-")
}

/// The command's name and the options that the step gives it.
fn words(step: &LearnStage) -> Result<Vec<String>, Mistake> {
    let (verb, all) = (if step.output.is_some() { "train" } else { "evaluate" }, Line::command());
    let known = || all.find_subcommand(verb).into_iter().flat_map(|command| command.get_arguments());
    let known = || known().filter(|known| known.get_long().is_some_and(|long| !RESERVED.contains(&long)));
    let mut words = vec![verb.to_owned()];
    for Entry { key, line, value } in &step.options {
        let Some(found) = known().find(|known| known.get_long() == Some(&option(key))) else {
            let keys: Vec<_> = known().filter_map(|known| Some(known.get_long()?.replace('-', "_"))).collect();
            return Err(Mistake::new(
                *line,
                format!("[{}] has no key `{key}`; it takes {}", step.title, keys.join(", ")),
            ));
        };
        let wrong = |what| Mistake::new(*line, format!("`{key}` in [{}]: expected {what}", step.title));
        words.extend(match value {
            Value::Flag(is_set) if !found.get_action().takes_values() => is_set.then(|| format!("--{}", option(key))),
            _ if !found.get_action().takes_values() => return Err(wrong("true or false")),
            _ => Some(format!("--{}={}", option(key), value.spelled().ok_or_else(|| wrong("a value or a list"))?)),
        });
    }
    let options = step.input.options();
    words.extend(options.format.map(|format| format!("--format={}", name(&format))));
    words.extend(options.third_column.map(|meaning| format!("--third-column={}", name(&meaning))));
    words.extend(options.header.map(|header| format!("--header={header}")));
    Ok(words)
}

pub fn command(step: &LearnStage, running: &Running) -> Result<Command, Mistake> {
    let mut line: Vec<OsString> = words(step)?.into_iter().map(Into::into).collect();
    line.insert(1, format!("--workers={}", running.workers).into());
    if let Some(model) = &step.output {
        // Whether it may be replaced has been decided by then.
        line.extend(["--overwrite".into(), OsString::from_iter(["--output=".as_ref(), model.as_os_str()])]);
    } else if step.options.iter().any(|entry| entry.key == "report") {
        line.push("--overwrite".into());
    }
    line.extend(["--".into(), step.input.path().into()]);
    Line::try_parse_from(line).map(|line| line.command).map_err(|error| {
        let named = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
        let is_named = |entry: &&Entry| named.split(' ').next() == Some(&format!("--{}", option(&entry.key)));
        let line = step.options.iter().find(is_named).map_or(step.line, |entry| entry.line);
        let lines = if error.kind() == ErrorKind::ValueValidation { 1 } else { 2 };
        let cause: Vec<_> = error.to_string().lines().take(lines).map(|line| line.trim().to_owned()).collect();
        Mistake::new(line, format!("[{}]: {}", step.title, cause.join(" ").trim().trim_start_matches("error: ")))
    })
}

/// Runs the step, unless it has made its result from the same input and options before.
pub fn run(step: &LearnStage, running: &Running) -> anyhow::Result<()> {
    let page = step.options.iter().find(|entry| entry.key == "report").and_then(|entry| entry.value.spelled());
    let Some(output) = step.output.clone().or(page.map(Into::into)) else {
        return command(step, running)?.run().map(drop);
    };
    let input = digest(format!("{:?}", step.input.open()?.fingerprint()));
    let (job, home) = (Identity { settings: digest(words(step)?.join("\n")), input: Some(input) }, beside(&output));
    let (_lock, record) = (Lock::take(&home, &output)?, home.join(RECORD));
    let is_there = if step.output.is_some() { is_model(&output) } else { output.exists() };
    match Journal::finds(&record, &job) {
        Some(true) if is_there && !running.policy.overwrite => {
            note(format_args!("{}: finished in an earlier run", step.title));
            return Ok(());
        }
        // What is there may be this step's own, from just before a crash.
        Some(_) => {}
        None if step.output.is_some() => check_destination(&output, running.policy.overwrite)?,
        None if is_there && !running.policy.overwrite => return Err(crate::sink::Error::Exists(output).into()),
        None => {}
    }
    let mut journal =
        Journal::open(record, job, Vec::new(), crate::sink::Policy { overwrite: true, ..running.policy })?;
    command(step, running)?.run()?;
    Ok(journal.finish(None)?)
}
