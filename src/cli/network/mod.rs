//! The commands and options of the neural models.

mod device;
mod export;

pub(super) use device::DeviceArgs;

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a neural model's training and inference graphs as ONNX files
    Export(export::ExportArgs),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Export(args) => args.run()?,
        }
        Ok(Outcome::Done)
    }
}
