//! What the user sees of learning: its progress, its notes and its errors.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use indicatif::{HumanDuration, ProgressBar};

use crate::cli::network::DeviceArgs;
use crate::cli::progress::style;
use crate::cli::table::with_flags;
use crate::cli::{Usage, note, signals};
use crate::model::ModelError;
use crate::options::{OptionError, respell};
use crate::pipeline::Learning;
use crate::sync::lock;
use crate::train::{Context, Epoch, Event, TrainError};

/// How the library's messages are to name options.
#[derive(Clone, Copy)]
pub enum Spelling {
    Flags,
    /// As the keys of a pipeline file, which is how the library names them.
    Keys,
}

impl Spelling {
    fn of(self, message: &str) -> String {
        match self {
            Self::Flags => with_flags(message),
            Self::Keys => respell(message, |name| match name {
                "overwrite" => Some("--overwrite".into()),
                "resume" => Some("`entrotree train --resume`".into()),
                _ => None,
            }),
        }
    }

    /// Respells an error of learning. Those of the input may quote its contents, and stay as they are.
    pub fn error(self, error: anyhow::Error) -> anyhow::Error {
        let message = format!("{error:#}");
        let spelled = self.of(&message);
        match error.downcast_ref() {
            Some(TrainError::Input(_)) => error,
            Some(TrainError::Option(_)) => Usage(spelled).into(),
            None if error.is::<OptionError>() => Usage(spelled).into(),
            None if !error.is::<ModelError>() => error,
            // Its causes decide the advice that follows it.
            _ if spelled == message => error,
            _ => anyhow!(spelled),
        }
    }
}

/// Shows events on standard error, and records a network's epochs.
pub struct Screen {
    spelling: Spelling,
    bar: ProgressBar,
    pass_began: Mutex<Instant>,
    /// The most epochs of the run that is watched.
    epochs: OnceLock<usize>,
    /// The training graphs of all its finished epochs.
    earlier_graphs: AtomicU64,
    metrics_path: Option<PathBuf>,
    metrics: Mutex<Option<Box<dyn Write + Send>>>,
    /// Why the metrics cannot be written, which ends the run.
    failure: OnceLock<String>,
}

impl Screen {
    /// Runs `work` in a context that shows its events. `metrics` is a file for the epochs, or `-`.
    pub fn watch<T>(
        learning: &Learning,
        spelling: Spelling,
        metrics: Option<&Path>,
        work: impl FnOnce(Context) -> Result<T, TrainError>,
    ) -> anyhow::Result<T> {
        let screen = Arc::new(Self {
            spelling,
            bar: ProgressBar::no_length().with_style(style("{spinner} {elapsed}{msg}")),
            pass_began: Mutex::new(Instant::now()),
            epochs: OnceLock::new(),
            earlier_graphs: AtomicU64::new(0),
            metrics_path: metrics.map(Into::into),
            metrics: Mutex::default(),
            failure: OnceLock::new(),
        });
        if !screen.bar.is_hidden() {
            screen.bar.enable_steady_tick(Duration::from_millis(100));
        }
        let [shown, asked] = [screen.clone(), screen.clone()];
        let context = Context::new(learning.workers)?
            .with_seed(learning.seed)
            .with_runtime(DeviceArgs { device: learning.device }.runtime())
            .with_observer(move |event| shown.show(event))
            .with_stop(move || signals::has_come() || asked.failure.get().is_some());
        let result = work(context);
        screen.bar.finish_and_clear();
        match screen.failure.get() {
            // Not kept as the cause, for a closed pipe would then pass for a finished run.
            Some(failure) => Err(anyhow!("cannot write the metrics: {failure}")),
            None => Ok(result?),
        }
    }

    fn show(&self, event: Event) {
        match event {
            Event::Note(line) => self.bar.suspend(|| note(self.spelling.of(line))),
            Event::Warning(line) => self.bar.suspend(|| note(format_args!("warning: {}", self.spelling.of(line)))),
            Event::Runs { done: 0, total } => {
                self.bar.set_style(style("training {bar:20} {pos}/{len} runs, {elapsed}{msg}"));
                self.bar.set_length(total as u64);
                self.bar.reset();
            }
            // Before the first run has ended, nothing tells how long one takes.
            Event::Runs { .. } => {
                self.bar.set_style(style("training {bar:20} {pos}/{len} runs, {elapsed}, about {eta} left{msg}"));
                self.bar.inc(1);
            }
            Event::Read { share } => self.show_pass(share),
            Event::Started { graphs, epochs } => {
                // Until now there was nothing to save, and a signal simply ended the process. A second one still does.
                signals::catch();
                self.bar.set_style(style("epoch {prefix} {bar:20} {elapsed}, at most {eta} left  {wide_msg}"));
                self.bar.set_length((graphs * epochs) as u64);
                self.bar.reset();
                self.bar.set_prefix(format!("1/{}", self.epochs.get_or_init(|| epochs)));
                self.keep_failure(self.open_metrics());
            }
            Event::Step { graphs } => self.bar.set_position(self.earlier_graphs.load(Relaxed) + graphs as u64),
            Event::Epoch(epoch) => {
                let epochs = self.epochs.get().copied().unwrap_or_default();
                self.earlier_graphs
                    .store(self.bar.length().unwrap_or(0) / epochs.max(1) as u64 * epoch.epoch as u64, Relaxed);
                let score = epoch.metric.zip(epoch.validation_score);
                let validation =
                    score.map(|(metric, value)| format!(", validation {} {}", metric.label(), metric.show(value)));
                let training = format!("loss {:.4}", epoch.loss);
                self.bar.set_prefix(format!("{}/{epochs}", epochs.min(epoch.epoch + 1)));
                self.bar.set_message(training + &validation.unwrap_or_default());
                self.keep_failure(self.record(epoch));
            }
        }
    }

    fn show_pass(&self, share: f64) {
        let mut began = lock(&self.pass_began);
        if share == 0.0 {
            *began = Instant::now();
        }
        self.bar.set_message(if share > 0.0 && share < 1.0 {
            let left = HumanDuration(began.elapsed().mul_f64(1.0 / share - 1.0));
            format!("; {:.0}% of a pass over the graphs, {left:#} left", 100.0 * share)
        } else {
            String::new()
        });
    }

    fn open_metrics(&self) -> anyhow::Result<()> {
        *lock(&self.metrics) = match self.metrics_path.as_deref() {
            Some(path) if path == "-" => Some(Box::new(io::stdout())),
            Some(path) => Some(Box::new(File::create(path).map_err(|error| anyhow!("{}: {error}", path.display()))?)),
            None => None,
        };
        Ok(())
    }

    fn record(&self, epoch: &Epoch) -> anyhow::Result<()> {
        if let Some(out) = &mut *lock(&self.metrics) {
            // One write a line, so that a script that follows the file never reads half of one.
            out.write_all((serde_json::to_string(epoch)? + "\n").as_bytes())?;
        }
        Ok(())
    }

    fn keep_failure(&self, result: anyhow::Result<()>) {
        if let Err(error) = result {
            self.failure.get_or_init(|| error.to_string());
        }
    }
}
