//! `entrotree evaluate`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::options::LearnArgs;
use super::{folds, report};
use crate::cli::arguments::ClusterArgs;
use crate::cli::choice::choice;
use crate::cli::summary::name;
use crate::cli::{note, picture};
use crate::sink::WholeFile;
use crate::train::{Protocol, Report, Split};
use crate::view::report_page;

#[derive(clap::Args)]
#[command(after_help = "Example: entrotree evaluate data/molecules.jsonl --model wl-et --folds 5")]
pub struct EvaluateArgs {
    /// Published splits: a JSON file, a DGCNN 10fold_idx folder or an OGB split folder [default: stratified folds]
    #[arg(long, value_name = "PATH")]
    splits: Option<PathBuf>,
    /// The number of stratified folds
    #[arg(long, value_name = "N", default_value_t = 10, conflicts_with = "splits")]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=1000))]
    folds: u16,
    /// What may steer the choice of settings
    #[arg(long, value_parser = choice::<Protocol>(), default_value = "nested")]
    protocol: Protocol,
    /// Print the report as JSON, with every prediction
    #[arg(long)]
    json: bool,
    /// Also run two simpler models on the same folds: one without trees, and one without edges
    #[arg(long)]
    baselines: bool,
    /// Write a page with the folds, the confusion matrix, learning curves and the baselines; about twice the work
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Replace the page if it exists
    #[arg(long, requires = "report")]
    overwrite: bool,
    #[command(flatten)]
    learn: LearnArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl EvaluateArgs {
    pub fn run(self) -> anyhow::Result<()> {
        let join = |hosts| folds::join(&hosts, &self.learn.shared().input, self.protocol);
        let cluster = self.cluster.hosts()?.map(join).transpose()?;
        let leads = cluster.as_ref().is_none_or(|cluster| cluster.hosts().process() == 0);
        let page =
            self.report.as_ref().filter(|_| leads).map(|path| WholeFile::create(path, self.overwrite)).transpose()?;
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
            let mut report = match &cluster {
                Some(cluster) => folds::evaluate(cluster, search, &splits)?,
                None => search.evaluate(&splits, self.protocol)?,
            };
            if self.baselines && leads || page.is_some() {
                search.add_baselines(&mut report, &splits, self.learn.ensemble(&self.learn.shared()))?;
            }
            if page.is_some() {
                search.add_learning_curve(&mut report, &splits)?;
            }
            Ok(report)
        })?;
        if let Some(page) = page {
            picture::save(page, &report_page(&report, &name(&self.learn.model()), &self.learn.data_name()))?;
        }
        let mut out = io::stdout().lock();
        if !leads {
            note("Done; process 0 has the report");
        } else if self.json {
            if report.optimistic {
                note(format_args!("warning: {}", Report::OPTIMISTIC));
            }
            writeln!(out, "{}", serde_json::to_string(&report)?)?;
        } else {
            report::print(&report, &mut out)?;
        }
        Ok(())
    }
}
