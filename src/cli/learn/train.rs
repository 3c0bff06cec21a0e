//! `entrotree train`.

use std::path::PathBuf;
use std::time::Instant;

use super::options::LearnArgs;
use super::report::describe;
use crate::cli::note;
use crate::model::{Manifest, check_destination};

#[derive(clap::Args)]
pub struct TrainArgs {
    /// The model folder to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Replace a model that is already there
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    learn: LearnArgs,
}

impl TrainArgs {
    pub fn run(self) -> anyhow::Result<()> {
        let started = Instant::now();
        check_destination(&self.output, self.overwrite)?;
        let model = super::search(&self.learn, |search, classes| {
            Ok(search.train(&classes.part(0..classes.of_graph.len()), &self.learn.data_name())?)
        })?;
        model.save(&self.output, self.overwrite)?;

        let Manifest { model, classes, training, .. } = model.manifest();
        let (graphs, seconds) = (training.class_sizes.iter().sum::<usize>(), started.elapsed().as_secs_f64());
        note(format_args!("trained {model} on {graphs} graphs of {} classes in {seconds:.1} s", classes.len()));
        note(format_args!("settings: {}", describe(&training.settings)));
        if let Some(validation) = training.validation {
            note(format_args!(
                "validation accuracy: {:.1}% on the {} held-out graphs that chose them; `evaluate` gives a fair estimate",
                100.0 * validation.accuracy,
                validation.graphs
            ));
        }
        note(format_args!("wrote {}", self.output.display()));
        Ok(())
    }
}
