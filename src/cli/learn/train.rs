//! `entrotree train`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::bail;

use super::options::LearnArgs;
use super::screen::{Screen, Spelling};
use crate::cli::note;
use crate::cli::table::All;
use crate::model::{Manifest, describe};
use crate::pipeline::Learning;
use crate::train::{Destination, GraphSet, Targets, fit_into};

/// How every line of metrics starts.
const METRICS_START: &[u8] = br#"{"epoch":"#;

#[derive(clap::Args)]
#[command(after_help = "Example: entrotree train data/molecules.jsonl -o model")]
pub struct TrainArgs {
    /// The model folder to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Replace a model that is already there
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    learn: LearnArgs<All>,
    /// Write a line of JSON for each epoch to this file, or with `-` to standard output
    #[arg(long, value_name = "FILE", help_heading = "Neural models")]
    metrics: Option<PathBuf>,
    /// Continue from the last checkpoint, with other --epochs, --patience, --learning-rate or decay if given
    #[arg(long, help_heading = "Neural models")]
    resume: bool,
}

impl TrainArgs {
    pub fn run(self) -> anyhow::Result<()> {
        let learning = self.learn.learning();
        learning.spec.check()?;
        if self.resume {
            learning.spec.check_one_run("resume")?;
        }
        if self.metrics.is_some() {
            learning.spec.check_one_run("metrics")?;
        }
        let destination = Destination { path: self.output, overwrite: self.overwrite, resume: self.resume };
        train(&learning, &destination, self.metrics.as_deref(), Spelling::Flags)
    }
}

/// Trains and saves a model, and says how that went.
pub fn train(
    learning: &Learning,
    destination: &Destination,
    metrics: Option<&Path>,
    spelling: Spelling,
) -> anyhow::Result<()> {
    let started = Instant::now();
    // Whatever is in the way is found before the input is read.
    destination.check()?;
    if let Some(path) = metrics.filter(|path| *path != "-") {
        check_metrics(path, destination)?;
    }
    let model = Screen::watch(learning, spelling, metrics, |context| {
        let graphs = GraphSet::open(&learning.input, &context)?;
        let targets = Targets::read_columns(&graphs, &learning.columns, &context)?;
        fit_into(&learning.spec, &graphs, &targets, destination, &context)
    })?;

    let Manifest { model, task, training, .. } = model.manifest();
    let learned = match (task.classes(), task.targets()) {
        (Some(classes), _) => format!("of {} classes", classes.len()),
        (None, [only]) => format!("to predict {:?}", only.name),
        (None, targets) => format!("to predict {} targets", targets.len()),
    };
    let seconds = started.elapsed().as_secs_f64();
    note(format_args!("trained {model} on {} graphs {learned} in {seconds:.1} s", training.graphs));
    note(format_args!("settings: {}", describe(&training.settings)));
    if let Some(validation) = training.validation {
        note(format_args!(
            "validation {}: {} on the {} held-out graphs that chose them; `evaluate` gives a fair estimate",
            validation.metric.label(),
            validation.shown(),
            validation.graphs
        ));
    }
    note(format_args!("wrote {}", destination.path.display()));
    Ok(())
}

/// Checks that `path` holds nothing, or else the metrics of a run that is being replaced or continued.
fn check_metrics(path: &Path, destination: &Destination) -> anyhow::Result<()> {
    if std::path::absolute(path)?.starts_with(std::path::absolute(&destination.path)?) {
        bail!("the metrics cannot go inside the model's folder, which is written whole at the end");
    }
    let mut start = Vec::new();
    if path.is_file() {
        // A file that cannot be read is found out when it is written.
        let _ = File::open(path).and_then(|file| file.take(METRICS_START.len() as u64).read_to_end(&mut start));
    }
    let may_replace = destination.overwrite || destination.resume || destination.checkpoint_folder().exists();
    if !(start.is_empty() || may_replace && start == METRICS_START) {
        bail!("{} exists; choose another file, or pass --overwrite if it holds old metrics", path.display());
    }
    Ok(())
}
