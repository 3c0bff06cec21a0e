//! `entrotree train`.

use std::path::PathBuf;
use std::time::Instant;

use super::options::LearnArgs;
use crate::cli::network::JobArgs;
use crate::cli::{Usage, note};
use crate::model::{Manifest, check_destination, describe};

#[derive(clap::Args)]
#[command(after_help = "Example: entrotree train data/molecules.jsonl -o model")]
pub struct TrainArgs {
    /// The model folder to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Replace a model that is already there
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    learn: LearnArgs,
    #[command(flatten)]
    job: JobArgs,
}

impl TrainArgs {
    pub fn run(self) -> anyhow::Result<()> {
        let started = Instant::now();
        let Manifest { model, classes, training, .. } = self.train()?;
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

    /// Trains and saves the model. One network streams its input and keeps checkpoints; all else is a search.
    fn train(&self) -> anyhow::Result<Manifest> {
        let (learn, shared) = (&self.learn, self.learn.shared());
        let recipes = learn.model().network().map(|kind| learn.network.recipes(kind, &shared)).transpose()?;
        if let Some([recipe]) = recipes.as_deref().filter(|_| learn.inner_folds.is_none()) {
            learn.wl_et.check_unused()?;
            let output = (&*self.output, self.overwrite);
            self.job.run(recipe.clone(), learn.network.device, &shared, learn.data_name(), output)?;
            return Ok(Manifest::read(&self.output)?);
        }
        if self.job != JobArgs::default() {
            let rule = "--validation, --metrics and --resume need one neural model, with one value for each setting";
            return Err(Usage(format!("{rule} and no --inner-folds")).into());
        }
        check_destination(&self.output, self.overwrite)?;
        let model = super::search(learn, |search, classes| {
            Ok(search.train(&classes.part(0..classes.of_graph.len()), &learn.data_name())?)
        })?;
        model.save(&self.output, self.overwrite)?;
        Ok(model.manifest().clone())
    }
}
