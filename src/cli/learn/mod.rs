//! The commands that train and evaluate models.

pub mod cluster;
mod evaluate;
mod options;
mod report;
mod screen;
mod train;

pub(super) use evaluate::evaluate;
pub(super) use screen::Spelling;
pub(super) use train::{Way, train};

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a model of classes or numbers, and save it as a folder
    Train(Box<train::TrainArgs>),
    /// Measure a model by cross-validation, or on a given split
    Evaluate(Box<evaluate::EvaluateArgs>),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Train(args) => args.run(),
            Self::Evaluate(args) => args.run(),
        }
        .map_err(|error| Spelling::Flags.error(error))?;
        Ok(Outcome::Done)
    }
}
