//! The arguments that `train` and `evaluate` share.

use crate::cli::arguments::{InputArgs, WorkerArgs};
use crate::cli::network::DeviceArgs;
use crate::cli::table::{Flags, Selection};
use crate::pipeline::Learning;
use crate::train::{Columns, ModelSpec};

#[derive(clap::Args)]
pub struct LearnArgs<S: Selection> {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    columns: Flags<Columns>,
    #[command(flatten)]
    spec: Flags<ModelSpec, S>,
    /// Decides the folds and all other chance
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    workers: WorkerArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

impl<S: Selection> LearnArgs<S> {
    pub fn learning(self) -> Learning {
        Learning {
            input: self.input.input(),
            columns: self.columns.options,
            spec: self.spec.options,
            seed: self.seed,
            workers: self.workers.count(),
            device: self.device.device,
        }
    }
}
