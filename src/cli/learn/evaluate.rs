//! `entrotree evaluate`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::options::LearnArgs;
use super::report;
use crate::cli::note;
use crate::train::{Protocol, Split};

#[derive(clap::Args)]
pub struct EvaluateArgs {
    /// Published splits: a JSON file, a DGCNN 10fold_idx folder or an OGB split folder [default: stratified folds]
    #[arg(long, value_name = "PATH")]
    splits: Option<PathBuf>,
    /// The number of stratified folds
    #[arg(long, value_name = "N", default_value_t = 10, conflicts_with = "splits")]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=1000))]
    folds: u16,
    /// What may steer the choice of settings
    #[arg(long, value_enum, default_value = "nested")]
    protocol: Protocol,
    /// Print the report as JSON, with every prediction
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    learn: LearnArgs,
}

impl EvaluateArgs {
    pub fn run(self) -> anyhow::Result<()> {
        let report = super::search(&self.learn, |search, classes| {
            let splits = match &self.splits {
                Some(path) => Split::read(path, classes)?,
                None => Split::stratified(classes, self.folds.into(), search.seed)?,
            };
            match Split::tested_repeatedly(&splits) {
                0 => {}
                count => {
                    note(format_args!("warning: the test folds overlap: {count} graphs are tested more than once"))
                }
            }
            Ok(search.evaluate(&splits, self.protocol)?)
        })?;
        let mut out = io::stdout().lock();
        if self.json {
            if report.optimistic {
                note(format_args!("warning: {}", report::OPTIMISTIC));
            }
            writeln!(out, "{}", serde_json::to_string(&report)?)?;
        } else {
            report::print(&report, &mut out)?;
        }
        Ok(())
    }
}
