//! The commands that train and evaluate models.

mod cluster;
mod evaluate;
mod options;
mod report;
mod screen;
mod train;

pub(super) use evaluate::evaluate;
pub(super) use screen::Spelling;
pub(super) use train::train;

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a classifier and save it as a model folder
    Train(Box<train::TrainArgs>),
    /// Measure a classifier's accuracy by cross-validation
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
