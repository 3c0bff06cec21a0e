//! What a `[train.NAME]` or an `[evaluate.NAME]` section may say.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::mistake::Mistake;
use super::section::Section;
use crate::model::DeviceChoice;
use crate::options::{Entry, OptionError, given};
use crate::pipeline::Learning;
use crate::source::Input;
use crate::train::{Columns, Evaluation, ModelSpec, WORKERS};

/// A checked step that trains or evaluates.
#[derive(Clone)]
pub struct Learn {
    pub goal: Goal,
    columns: Columns,
    spec: ModelSpec,
    means: Means,
    /// Its keys as they were written.
    entries: Vec<Entry>,
}

#[derive(Clone)]
pub enum Goal {
    Train(Training),
    Evaluate(Evaluation, Reporting),
}

#[derive(Clone, Deserialize)]
pub struct Training {
    /// The model to write.
    pub path: PathBuf,
    pub metrics: Option<PathBuf>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Reporting {
    pub json: bool,
    /// The page to write.
    pub report: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Means {
    seed: u64,
    workers: Option<usize>,
    device: DeviceChoice,
}

impl Learn {
    pub(super) fn train(section: &mut Section) -> Result<Self, Mistake> {
        section.ignore_spelling();
        let training = section.read()?;
        Self::read(section, Goal::Train(training))
    }

    pub(super) fn evaluate(section: &mut Section) -> Result<Self, Mistake> {
        section.ignore_spelling();
        let goal = Goal::Evaluate(section.read()?, section.read()?);
        Self::read(section, goal)
    }

    fn read(section: &mut Section, goal: Goal) -> Result<Self, Mistake> {
        let mut spec: ModelSpec = section.read()?;
        spec.model = spec.model.map(|kind| kind.to_lowercase());
        let step =
            Self { goal, columns: section.read()?, spec, means: section.read()?, entries: section.entries().to_vec() };
        // A misspelt key may be why the others do not go together.
        section.finish()?;
        step.check().map_err(|error| section.mistake(error))?;
        Ok(step)
    }

    fn check(&self) -> Result<(), OptionError> {
        if self.means.workers.is_some_and(|workers| !WORKERS.contains(workers as f64)) {
            return Err(OptionError::invalid("workers", WORKERS.expected()));
        }
        self.spec.check()?;
        match &self.goal {
            Goal::Train(Training { metrics: Some(_), .. }) => self.spec.check_one_run("metrics"),
            Goal::Train(_) => Ok(()),
            Goal::Evaluate(evaluation, _) => evaluation.check(&self.spec),
        }
    }

    /// The model that it writes.
    pub fn model(&self) -> Option<&Path> {
        if let Goal::Train(training) = &self.goal { Some(&training.path) } else { None }
    }

    /// The key and path of the file that it writes for people to read.
    pub(super) fn side_output(&self) -> Option<(&'static str, &Path)> {
        match &self.goal {
            Goal::Train(training) => Some(("metrics", training.metrics.as_deref().filter(|path| *path != "-")?)),
            Goal::Evaluate(_, reporting) => Some(("report", reporting.report.as_deref()?)),
        }
    }

    /// The step on `input`, with so many `workers` unless it has its own number.
    pub fn learning(&self, input: &Input, workers: usize) -> Learning {
        Learning {
            input: input.clone(),
            columns: self.columns.clone(),
            spec: self.spec.clone(),
            seed: self.means.seed,
            workers: self.means.workers.unwrap_or(workers),
            device: self.means.device,
        }
    }

    /// What entrotree 0.1.0 hashed to know this step: the words of its command line. Its records still hold that.
    pub fn earlier_identity(&self, input: &Input) -> String {
        let mut words = vec![if self.model().is_some() { "train" } else { "evaluate" }.to_owned()];
        let flag = |key: &str| format!("--{}", key.replace('_', "-"));
        for Entry { key, value, .. } in &self.entries {
            let value = value.spelled().unwrap_or_default();
            match key.as_str() {
                "input" | "path" => {}
                "json" | "baselines" | "no_attributes" | "no_averaging" if value == "false" => {}
                "json" | "baselines" | "no_attributes" | "no_averaging" => words.push(flag(key)),
                _ => words.push(format!("{}={value}", flag(key))),
            }
        }
        let mut reading = Vec::from_iter(given(&input.options()));
        reading.sort_by_key(|(key, _)| ["format", "third_column", "header"].iter().position(|known| known == key));
        for (key, value) in reading {
            words.push(format!("{}={}", flag(&key), value.to_string().trim_matches('"')));
        }
        words.join("\n")
    }
}
