//! `entrotree track`.

use std::path::PathBuf;
use std::time::Duration;

use super::arguments::{InputArgs, TreeArgs, WorkerArgs};
use super::{Outcome, summary};
use crate::flow::track::{Epochs, Similar, Tracking};
use crate::kernel::Leaves;
use crate::model::Model;
use crate::pipeline::{Job, Plan};
use crate::sink::Destination;

/// Keep trees, WL-ET counts and predictions current as graphs change
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree track data/events.jsonl -o tracked --epoch-events 2")]
pub struct Track {
    /// The folder for the change logs and the present graphs [default: print a line for each changed graph]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace finished output. Files that entrotree did not write stay
    #[arg(long)]
    overwrite: bool,
    /// Keep this model's predictions current too
    #[arg(long)]
    model: Option<PathBuf>,
    /// Keep the graphs that are most like this tracked one
    #[arg(long, value_name = "ID")]
    similar_to: Option<String>,
    /// How many similar graphs
    #[arg(long, value_name = "K", default_value_t = 10, requires = "similar_to", value_parser = clap::value_parser!(u16).range(1..))]
    top: u16,
    /// What a leaf's label is made of, in the counts and the similarity
    #[arg(long, value_enum, default_value_t)]
    leaves: Leaves,
    #[command(flatten)]
    workers: WorkerArgs,
    /// End an epoch after N events at the latest [default: 10000, or none with --epoch-time]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = "Epochs")]
    epoch_events: Option<u64>,
    /// End an epoch whenever the events' time passes a multiple of this
    #[arg(long, value_name = "TIME", value_parser = positive, help_heading = "Epochs")]
    epoch_time: Option<f64>,
    /// On a stream, end an epoch this long after its first event [default: 0.5, or none with --epoch-time]
    #[arg(long, value_name = "SECONDS", value_parser = positive, help_heading = "Epochs")]
    epoch_wait: Option<f64>,
    /// Let the edges of a timed edge list expire this long after their latest row
    #[arg(long, value_name = "TIME", value_parser = positive, help_heading = "Epochs")]
    window: Option<f64>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    trees: TreeArgs,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0).ok_or("it is not a positive number")
}

impl Track {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let (input, model) = (self.input.input(), self.model.as_deref().map(Model::load).transpose()?);
        let of_model = model.as_ref().and_then(|model| model.manifest().trees.first().copied());
        let wait = self.epoch_wait.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        let tracking = Tracking {
            trees: of_model.map_or_else(|| self.trees.settings(&input), |base| self.trees.over(base)),
            leaves: self.leaves,
            epochs: Epochs::new(self.epoch_events, self.epoch_time, wait),
            window: self.window,
            model,
            similar: self.similar_to.map(|id| Similar { id, top: self.top.into() }),
        };
        let output = self.output.map(|path| Destination { path, overwrite: self.overwrite });
        let plan = Plan { input, job: Job::Track { tracking, output }, workers: self.workers.count(), reject: true };
        summary::run(&plan, "Tracked", None, false)
    }
}
