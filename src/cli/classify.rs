//! `entrotree classify`.

use std::path::{Path, PathBuf};

use super::arguments::{FlowArgs, InputArgs};
use super::network::DeviceArgs;
use super::{Outcome, summary};
use crate::choice::Choice;
use crate::cli::choice::choice;
use crate::model::Model;
use crate::pipeline::{Job, Plan, Running, Sink, Step, digest};
use crate::sink::{Encoding, Policy};
use crate::source::Connector;

/// Predict the classes or numbers of each graph in files or on a stream
#[derive(clap::Args)]
#[command(visible_alias = "predict", after_help = "Example: entrotree classify model data/molecules.jsonl")]
pub struct Classify {
    /// A folder that train wrote
    model: PathBuf,
    /// The folder for a Parquet table of the predictions, and for rejected records [default: print a line a graph]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace finished output. Files that entrotree did not write stay
    #[arg(long, requires = "output")]
    overwrite: bool,
    /// What is printed
    #[arg(long, value_parser = choice::<Encoding>(), value_name = "FORMAT", default_value = Encoding::default().name(), conflicts_with = "output")]
    print: Encoding,
    /// Print the summary as JSON on standard output
    #[arg(long, requires = "output")]
    json: bool,
    #[command(flatten)]
    flow: FlowArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

/// A model that is ready to predict, and a hash of it.
pub fn load_model(path: &Path, device: DeviceArgs) -> anyhow::Result<(Model, String)> {
    let model = Model::load(path)?;
    device.start(&model)?;
    // The manifest holds the hashes of the other files.
    Ok((model, digest(std::fs::read(path.join("model.json"))?)))
}

impl Classify {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let (model, id) = load_model(&self.model, self.device)?;
        let sink = self.output.map_or(Sink::StandardOutput(self.print), Sink::Table);
        let policy = Policy { overwrite: self.overwrite, live: true, keep_record: false };
        let plan = Plan {
            source: Connector::Input(self.input.input()),
            job: Job::single(Step::Classify { model, id }, sink),
            running: Running { reject: true, policy, ..self.flow.running()? },
        };
        summary::run(&plan, "Classified", None, self.json)
    }
}
