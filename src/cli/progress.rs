//! The progress bar, and the report of each rejected record.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::{Usage, note, one_line, signals};
use crate::pipeline::{Plan, Watcher};
use crate::source::Rejection;

const STEPS: u64 = 1000;

/// A spinner, which becomes a bar once the share of the input that is read is known.
pub struct Progress {
    bar: Option<ProgressBar>,
    graphs: AtomicU64,
    stop: Arc<AtomicBool>,
}

pub fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

impl Progress {
    /// Draws only if it is `wanted` and standard error is a terminal.
    pub fn new(wanted: bool) -> Self {
        let bar = (wanted && io::stderr().is_terminal()).then(|| {
            let bar = ProgressBar::no_length().with_style(style("{spinner} {elapsed} {msg}"));
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        Self { bar, graphs: AtomicU64::new(0), stop: Arc::default() }
    }

    /// Shows that `work` goes on, and for how long it has, where nothing tells how much is left.
    pub fn during<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
        let progress = Self::new(true);
        progress.bar.iter().for_each(|bar| bar.set_message(doing));
        work()
    }

    /// The progress of `plan`, which must not be waiting for someone to type graphs.
    pub fn of(plan: &Plan, wanted: bool) -> Result<Self, Usage> {
        if plan.source.path().is_some_and(|path| path == "-") && io::stdin().is_terminal() {
            return Err(Usage("name an INPUT, or pipe graphs to standard input".to_owned()));
        }
        // A bar would garble the results on the same terminal.
        Ok(Self::new(wanted && !(plan.job.prints() && io::stdout().is_terminal())))
    }

    /// Makes `stop` do what a signal does.
    pub fn stopping_on(mut self, stop: Arc<AtomicBool>) -> Self {
        self.stop = stop;
        self
    }

    fn say(&self, line: std::fmt::Arguments) {
        let report = || note(one_line(line));
        self.bar.as_ref().map_or_else(report, |bar| bar.suspend(report));
    }

    pub fn clear(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Watcher for Progress {
    fn advance(&self, graphs: u64, share: Option<f64>) {
        let Some(bar) = &self.bar else { return };
        bar.set_message(format!("{} graphs", HumanCount(self.graphs.fetch_add(graphs, Relaxed) + graphs)));
        // The reading runs ahead of the work, and one large graph is all read before any of it is done.
        if let Some(share) = share.filter(|&share| share < 1.0 || bar.length().is_some()) {
            if bar.length().is_none() {
                bar.set_length(STEPS);
                bar.set_style(style("{spinner} {elapsed} {bar:30} {percent}%, {msg}, {eta} left"));
            }
            bar.set_position((share * STEPS as f64) as u64);
        }
    }

    fn reject(&self, rejection: &Rejection) {
        self.say(format_args!("rejected: {rejection}"));
    }

    fn warn(&self, warning: &str) {
        self.say(format_args!("warning: {warning}"));
    }

    fn start(&self) {
        self.graphs.store(0, Relaxed);
        // Until now there was nothing to finish.
        signals::catch();
    }

    fn wants_stop(&self) -> bool {
        signals::has_come() || self.stop.load(Relaxed)
    }
}
