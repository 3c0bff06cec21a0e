//! `entrotree convert`.

use super::arguments::{InputArgs, OutputArgs, TreeArgs, WorkerArgs};
use super::{Outcome, summary};
use crate::pipeline::{Job, Plan};

/// Build each graph's encoding tree, and write both as Parquet
#[derive(clap::Args)]
pub struct Convert {
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    workers: WorkerArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    trees: TreeArgs,
}

impl Convert {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let input = self.input.input();
        let settings = self.trees.settings(&input);
        let job = Job::Trees { settings, output: self.output.destination() };
        let plan = Plan { input, job, workers: self.workers.count(), reject: self.output.skip_bad };
        summary::run(&plan, "Converted", Some(settings), self.output.json)
    }
}
