//! `entrotree evaluate`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::options::LearnArgs;
use super::screen::{Screen, Spelling};
use super::{cluster, report};
use crate::cli::arguments::ClusterArgs;
use crate::cli::table::{Flags, Selection};
use crate::cli::{note, picture};
use crate::flow::Cluster;
use crate::pipeline::Learning;
use crate::pipeline::file::Reporting;
use crate::sink::{WholeFile, check_apart};
use crate::train::{self, Evaluation, GraphSet, Report, Targets};
use crate::view::report_page;

#[derive(clap::Args)]
#[command(after_help = "Example: entrotree evaluate data/molecules.jsonl --model wl-et --folds 5")]
pub struct EvaluateArgs {
    #[command(flatten)]
    evaluation: Flags<Evaluation>,
    /// Print the report as JSON, with every prediction
    #[arg(long)]
    json: bool,
    /// Write a page with the metrics, their curves, learning curves and the baselines; about twice the work
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Replace the page if it exists
    #[arg(long, requires = "report")]
    overwrite: bool,
    #[command(flatten)]
    learn: LearnArgs<Evaluated>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

/// All of a model's options but the one that only training has.
struct Evaluated;

impl Selection for Evaluated {
    fn takes(option: &str) -> bool {
        option != "validation"
    }
}

impl EvaluateArgs {
    pub fn run(self) -> anyhow::Result<()> {
        let learning = self.learn.learning();
        let evaluation = self.evaluation.options;
        evaluation.check(&learning.spec)?;
        let cluster =
            self.cluster.hosts()?.map(|hosts| cluster::join(&hosts, &learning, Some(&evaluation))).transpose()?;
        let reporting = Reporting { json: self.json, report: self.report };
        evaluate(&learning, &evaluation, &reporting, self.overwrite, cluster, Spelling::Flags)
    }
}

/// Evaluates a model, and prints the report unless another process of the `cluster` does.
pub fn evaluate(
    learning: &Learning,
    evaluation: &Evaluation,
    reporting: &Reporting,
    overwrite: bool,
    cluster: Option<Cluster>,
    spelling: Spelling,
) -> anyhow::Result<()> {
    let leads = cluster.as_ref().is_none_or(|cluster| cluster.hosts().process() == 0);
    if let Some(report) = &reporting.report {
        check_apart(report, learning.input.paths().chain(evaluation.splits.as_deref()))?;
    }
    let page =
        reporting.report.as_ref().filter(|_| leads).map(|path| WholeFile::create(path, overwrite)).transpose()?;
    let mut evaluation = evaluation.clone();
    evaluation.baselines |= page.is_some();
    evaluation.learning_curve |= page.is_some();
    let (report, data) = Screen::watch(learning, spelling, None, |context| {
        let context = context.with_cluster(cluster);
        let graphs = GraphSet::open(&learning.input, &context)?;
        let targets = Targets::read_columns(&graphs, &learning.columns, &context)?;
        Ok((train::evaluate(&learning.spec, &graphs, &targets, &evaluation, &context)?, graphs.name().to_owned()))
    })?;

    if let Some(page) = page {
        picture::save(page, &report_page(&report, learning.spec.kind(), &data))?;
    }
    let mut out = io::stdout().lock();
    if !leads {
        note("Done; process 0 has the report");
    } else if reporting.json {
        if report.optimistic {
            note(format_args!("warning: {}", Report::OPTIMISTIC));
        }
        writeln!(out, "{}", serde_json::to_string(&report)?)?;
    } else {
        report::print(&report, &mut out)?;
    }
    Ok(())
}
