//! Where a neural model runs.

use crate::cli::choice::choice;
use crate::cli::note;
use crate::model::{DeviceChoice, Model, RuntimeOptions};

#[derive(clap::Args, Clone, Copy)]
pub struct DeviceArgs {
    /// Where a neural model runs
    #[arg(long, value_parser = choice::<DeviceChoice>(), default_value = "auto", help_heading = "Neural models")]
    pub device: DeviceChoice,
}

impl DeviceArgs {
    pub const CPU: Self = Self { device: DeviceChoice::Cpu };

    /// Running a command is asking for what it needs to be installed.
    pub fn runtime(self) -> RuntimeOptions {
        RuntimeOptions { device: self.device, may_install: true }
    }

    /// Sets up ONNX Runtime if `model` needs it.
    pub fn start(self, model: &Model) -> anyhow::Result<()> {
        Ok(self.runtime().start_for(model.is_neural(), &|line| note(line))?)
    }
}
