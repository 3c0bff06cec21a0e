//! `entrotree run`.

mod learn;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::{Context, anyhow};

use super::arguments::FlowArgs;
use super::classify::load_model;
use super::network::DeviceArgs;
use super::progress::Progress;
use super::{Outcome, note, serve, signals, summary};
use crate::model::{Manifest, is_model};
use crate::pipeline::file::{self, FlowStage, Mistake, Stage};
use crate::pipeline::serve::{Metrics, expose};
use crate::pipeline::{Error, Running};
use crate::sink::Policy;

/// Run the sources, transforms, sinks and training steps of a pipeline file
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree run pipelines/quickstart.toml")]
pub struct Run {
    #[arg(value_name = "PIPELINE.toml")]
    pipeline: PathBuf,
    /// Check the file and print its stages, without running them
    #[arg(long)]
    check: bool,
    /// Make finished output again, and drop the unfinished output of other settings or input
    #[arg(long)]
    overwrite: bool,
    /// Answer /metrics and /health at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "HOST:PORT")]
    metrics: Option<String>,
    #[command(flatten)]
    flow: FlowArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

/// What the flows of one pipeline share.
struct Flows {
    running: Running,
    device: DeviceArgs,
    metrics: Arc<Metrics>,
    /// Set when one of the flows that run side by side has failed, so that the others finish their commit.
    has_failed: Arc<AtomicBool>,
}

impl Flows {
    fn run(&self, stage: &FlowStage, is_alone: bool) -> anyhow::Result<Outcome> {
        let start = Instant::now();
        let load = |path: &_| load_model(path, self.device);
        let plan = stage.plan(&self.running, &Progress::new(false), load)?;
        let progress = Arc::new(Progress::of(&plan, is_alone)?.stopping_on(self.has_failed.clone()));
        let report = plan.run(self.metrics.watcher(&stage.name, progress.clone()));
        progress.clear();
        match report? {
            report if report.was_finished && plan.running.leads() => {
                note(format_args!("{}: finished in an earlier run", stage.name));
                Ok(if report.summary.rejected > 0 { Outcome::Rejected } else { Outcome::Done })
            }
            report => {
                let outcome = summary::tell(&plan, &report, start, (&format!("{}:", stage.name), None), false);
                stage.outputs().for_each(|path| note(format_args!("wrote {}", path.display())));
                outcome
            }
        }
    }

    fn run_side_by_side(&self, stages: &[&FlowStage]) -> anyhow::Result<Vec<Outcome>> {
        let run = |stage: &FlowStage| {
            let result = self.run(stage, stages.len() == 1).with_context(|| stage.name.clone());
            self.has_failed.fetch_or(result.is_err(), std::sync::atomic::Ordering::SeqCst);
            result
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = stages.iter().map(|stage| scope.spawn(|| run(stage))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }
}

impl Run {
    /// The stages, once all is checked that can be without running them.
    fn read(&self) -> anyhow::Result<Vec<Stage>> {
        let name = self.pipeline.display();
        let text = std::fs::read_to_string(&self.pipeline).with_context(|| format!("cannot read {name}"))?;
        let placed = |mistake: Mistake| anyhow!("{name}, {mistake}");
        let stages = file::read(&text).map_err(placed)?;
        let mut trained = Vec::new();
        for stage in &stages {
            match stage {
                Stage::Learn(stage) => trained.extend(stage.step.model()),
                Stage::Flow(flow) => {
                    let is_given = |model: &&_| {
                        trained.iter().all(|path| path != model) && (trained.is_empty() || is_model(model))
                    };
                    flow.models().filter(is_given).try_for_each(|model| Manifest::read(model).map(drop))?;
                }
            }
        }
        Ok(stages)
    }

    pub fn run(self) -> anyhow::Result<Outcome> {
        let policy = Policy { overwrite: self.overwrite, live: true, keep_record: true };
        let running = Running { policy, ..self.flow.running()? };
        let stages = self.read()?;
        if self.check {
            for (stage, number) in stages.iter().zip(1..) {
                let words = match stage {
                    Stage::Flow(flow) => flow.routes.join("\n   "),
                    Stage::Learn(step) => format!("{} on {}", step.title, step.input.path().display()),
                };
                writeln!(io::stdout().lock(), "{number}. {words}")?;
            }
            return Ok(Outcome::Done);
        }
        let flows = Flows { running, device: self.device, metrics: Arc::default(), has_failed: Arc::default() };
        if let Some(address) = &self.metrics {
            expose(serve::listen(address, "Metrics")?, flows.metrics.clone());
        }
        let mut outcomes = Vec::new();
        let mut open_ended = Vec::new();
        for stage in &stages {
            signals::release();
            match stage {
                _ if signals::has_come() => return Err(Error::Interrupted.into()),
                Stage::Flow(flow) if flow.is_open_ended => open_ended.push(flow),
                Stage::Flow(flow) => outcomes.push(flows.run(flow, true).with_context(|| flow.name.clone())?),
                Stage::Learn(step) => learn::run(step, &flows.running).with_context(|| step.title.clone())?,
            }
        }
        outcomes.extend(flows.run_side_by_side(&open_ended)?);
        Ok(if outcomes.contains(&Outcome::Rejected) { Outcome::Rejected } else { Outcome::Done })
    }
}
