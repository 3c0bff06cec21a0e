//! The commands that train and evaluate models.

mod evaluate;
mod folds;
mod options;
mod report;
mod train;
mod wl_et;

use indicatif::{ProgressBar, ProgressStyle};

use options::LearnArgs;
pub(super) use options::Shared;

use super::{Outcome, note};
use crate::train::{Approach, Classes, Dataset, Search};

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
            Self::Train(args) => args.run()?,
            Self::Evaluate(args) => args.run()?,
        }
        Ok(Outcome::Done)
    }
}

/// Reads the whole input, with its trees if it has any.
fn load(shared: &Shared) -> anyhow::Result<(Dataset, Classes)> {
    let wanted =
        |stored: &crate::tree::TreeSettings| shared.heights.is_empty() || shared.heights.contains(&stored.height);
    let stored = shared.input.stored_settings().filter(wanted);
    let mut loaded = crate::pipeline::load(&shared.input, stored.as_slice(), shared.workers)?;
    let (data, classes) = Dataset::new(loaded.records, shared.workers)?;
    match classes.of_graph.iter().filter(|class| class.is_none()).count() {
        0 => {}
        count => note(format_args!("{count} of the {} graphs have no class, and are left out", data.graphs().len())),
    }
    let data = match stored.zip(loaded.trees.pop()) {
        Some((settings, trees)) => data.with_trees(settings, trees),
        None => data,
    };
    Ok((data, classes))
}

/// Loads the input and runs `work` on the search that the arguments describe, under a progress bar.
fn search<T>(args: &LearnArgs, work: impl FnOnce(&Search, &Classes) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let shared = args.shared();
    let approach = args.approach(&shared)?;
    let (data, classes) = load(&shared)?;
    if matches!(approach, Approach::Ensemble(options) if options.attributes) && data.attribute_width().is_none() {
        note("warning: the nodes differ in their number of attributes, so attributes are left out");
    }
    let style = ProgressStyle::with_template("training {wide_bar} {pos}/{len} runs, {elapsed}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let progress = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let search = Search {
        approach: &approach,
        data: &data,
        class_weight: &shared.class_weight,
        inner_folds: args.inner_folds.map(usize::from),
        seed: shared.seed,
        progress: &progress,
    };
    let result = work(&search, &classes);
    bar.finish_and_clear();
    if let Approach::Grid(learner) = &approach
        && let Some(warning) = learner.warning()
    {
        note(format_args!("warning: {warning}"));
    }
    result
}
