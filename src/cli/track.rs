//! `entrotree track`.

use std::path::PathBuf;
use std::time::Duration;

use super::arguments::{FlowArgs, InputArgs, TreeArgs, positive};
use super::classify::load_model;
use super::network::DeviceArgs;
use super::{Outcome, summary};
use crate::choice::Choice;
use crate::cli::choice::choice;
use crate::flow::track::{Epochs, Similar, Tracking};
use crate::kernel::Leaves;
use crate::pipeline::{Job, Plan, Sink};
use crate::source::Connector;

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
    #[arg(long, value_parser = choice::<Leaves>(), default_value = Leaves::default().name())]
    leaves: Leaves,
    #[command(flatten)]
    flow: FlowArgs,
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
    #[command(flatten)]
    device: DeviceArgs,
}

impl Track {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let (input, load) = (self.input.input(), |path| load_model(path, self.device));
        let (model, model_id) = self.model.as_deref().map(load).transpose()?.unzip();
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
        let sinks = vec![self.output.map_or(Sink::StandardOutput(Default::default()), Sink::Table)];
        let (job, mut running) = (Job::Track { tracking, model_id, sinks }, self.flow.running()?);
        running.policy.overwrite = self.overwrite;
        let plan = Plan { source: Connector::Input(input), job, running };
        summary::run(&plan, "Tracked", None, false)
    }
}
