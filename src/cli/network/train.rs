//! `entrotree train` for one neural model: progress, metrics and interruption around a [`Job`].

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, anyhow, bail};
use indicatif::{ProgressBar, ProgressStyle};

use super::options::{DeviceArgs, share};
use crate::cli::learn::Shared;
use crate::cli::note;
use crate::pipeline;
use crate::source::Shards;
use crate::train::network::{Corpus, Event, Job, Metrics, NetworkError, Recipe};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Neural models")]
pub struct JobArgs {
    /// The share of each class that is held out to choose the epoch; 0 keeps the last epoch [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    validation: Option<f64>,
    /// Write a line of JSON for each epoch to this file, or with `-` to standard output
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    /// Continue from the last checkpoint, with other --epochs, --patience, --learning-rate or decay if given
    #[arg(long)]
    resume: bool,
}

impl JobArgs {
    /// Trains and saves a model of the input that is named `data`.
    pub fn run(
        &self,
        recipe: Recipe,
        device: DeviceArgs,
        shared: &Shared,
        data: String,
        (output, overwrite): (&Path, bool),
    ) -> anyhow::Result<()> {
        let job = Job {
            recipe,
            class_weight: shared.class_weight.clone(),
            seed: shared.seed,
            validation: self.validation.unwrap_or(0.1),
            workers: shared.workers,
            data,
            output,
            overwrite,
            resume: self.resume,
        };
        job.check()?;
        if let Some(path) = self.metrics.as_deref().filter(|path| path.as_os_str() != "-") {
            if std::path::absolute(path)?.starts_with(std::path::absolute(output)?) {
                bail!("the metrics cannot go inside the model's folder, which is written whole at the end");
            }
            if !is_replaceable(path, overwrite || self.resume || job.checkpoint_folder().exists()) {
                bail!("{} exists; choose another file, or pass --overwrite if it holds old metrics", path.display());
            }
        }
        device.start(true)?;

        let (shards, loaded);
        let corpus = if shared.input.stored_settings().is_some() {
            shards = Shards::open(shared.input.path())?;
            Corpus::Shards(&shards)
        } else {
            loaded = pipeline::load(&shared.input, job.recipe.architecture.tree().as_slice(), shared.workers)?;
            Corpus::Memory { records: &loaded.records, trees: loaded.trees.first().map(Vec::as_slice) }
        };
        let style = ProgressStyle::with_template("epoch {prefix} {bar:20} {percent:>3}% {elapsed:>3}  {wide_msg}")?;
        let bar = ProgressBar::no_length().with_style(style);
        let mut observer = Observer { args: self, epochs: job.recipe.schedule.epochs, bar, metrics: None };
        let mut failure = None;
        let result = job.run(&corpus, |event| {
            failure = failure.take().or_else(|| observer.observe(event).err());
            failure.is_none() && !INTERRUPTED.load(Ordering::Relaxed)
        });
        observer.bar.finish_and_clear();

        let checkpoint = job.checkpoint_folder().display().to_string();
        match (result, failure) {
            // Not kept as the cause, for a closed pipe would then pass for a finished run.
            (_, Some(failure)) => Err(anyhow!("cannot write the metrics: {failure:#}")),
            (Ok(finished), None) => {
                note(format_args!("kept epoch {} of {}", finished.best.epoch, finished.epochs));
                Ok(())
            }
            (Err(error @ NetworkError::Interrupted { .. }), None) => {
                Err(anyhow!("{error}; the checkpoint is in {checkpoint}, and --resume continues from it"))
            }
            (Err(error @ NetworkError::Diverged { .. }), None) => Err(anyhow!(
                "{error}. The last good checkpoint is in {checkpoint}: --resume continues from it, and --overwrite \
                 starts again"
            )),
            (Err(error @ NetworkError::Checkpoint { .. }), None) => Err(anyhow!(
                "{error}. --resume allows other epochs, patience and learning rates; --overwrite without it starts again"
            )),
            (Err(error), None) => Err(error.into()),
        }
    }
}

/// Whether `path` holds nothing, or with `leave` the metrics of an earlier run.
fn is_replaceable(path: &Path, leave: bool) -> bool {
    let mut start = Vec::new();
    let read =
        path.is_file() && File::open(path).and_then(|file| io::copy(&mut io::Read::take(file, 9), &mut start)).is_ok();
    !read || start.is_empty() || (leave && start == br#"{"epoch":"#)
}

/// Shows a job's events, and records its epochs.
struct Observer<'a> {
    args: &'a JobArgs,
    epochs: usize,
    bar: ProgressBar,
    metrics: Option<Box<dyn Write>>,
}

impl Observer<'_> {
    fn observe(&mut self, event: Event) -> anyhow::Result<()> {
        match event {
            Event::Started { design, training, validation, unclassified, history } => {
                if unclassified > 0 {
                    note(format_args!("{unclassified} graphs have no class, and are left out"));
                }
                let (categories, attributes) = (design.encoding.categories(), design.encoding.attributes());
                note(format_args!(
                    "training on {training} graphs and validating on {validation}, with {categories} labels and \
                     degrees and {attributes} attributes as inputs"
                ));
                match history {
                    Some(history) => note(format_args!("resuming after {} whole epochs", history.len())),
                    None if self.args.resume => note("there is no checkpoint, so training starts from the beginning"),
                    None => {}
                }
                // Until now there was nothing to save, and Ctrl-C simply ended the process. A second one still does.
                ctrlc::set_handler(|| {
                    if INTERRUPTED.swap(true, Ordering::Relaxed) {
                        std::process::exit(1);
                    }
                })?;
                self.metrics = match self.args.metrics.as_deref() {
                    Some(path) if path.as_os_str() == "-" => Some(Box::new(io::stdout())),
                    Some(path) => Some(Box::new(File::create(path).with_context(|| path.display().to_string())?)),
                    None => None,
                };
                self.bar.set_length(training as u64);
                self.bar.set_prefix(format!("1/{}", self.epochs));
                history.into_iter().flatten().try_for_each(|metrics| self.record(metrics))
            }
            Event::Batch { graphs } => {
                self.bar.set_position(graphs as u64);
                Ok(())
            }
            Event::Epoch(metrics) => self.record(metrics),
        }
    }

    fn record(&mut self, metrics: &Metrics) -> anyhow::Result<()> {
        let validation = metrics.validation_accuracy.map(|rate| format!(", validation {:.1}%", 100.0 * rate));
        let (loss, percent) = (metrics.loss, 100.0 * metrics.accuracy);
        self.bar.set_prefix(format!("{}/{}", self.epochs.min(metrics.epoch + 1), self.epochs));
        self.bar.set_message(format!("loss {loss:.4}, accuracy {percent:.1}%{}", validation.unwrap_or_default()));
        if let Some(out) = &mut self.metrics {
            // One write a line, so that a script that follows the file never reads half of one.
            out.write_all((serde_json::to_string(metrics)? + "\n").as_bytes())?;
        }
        Ok(())
    }
}
