//! `entrotree classify`.

use std::path::{Path, PathBuf};

use super::arguments::{FlowArgs, InputArgs};
use super::network::DeviceArgs;
use super::{Outcome, Usage, summary};
use crate::choice::Choice;
use crate::cli::choice::choice;
use crate::flow::Asked;
use crate::model::Model;
use crate::pipeline::{Job, Plan, Running, Sink, Step, digest};
use crate::sink::{Encoding, Policy, check_apart};
use crate::source::Connector;

/// Predict the classes or numbers of each graph in files or on a stream
#[derive(clap::Args)]
#[command(visible_alias = "predict", after_help = "Example: entrotree classify model data/molecules.jsonl")]
pub struct Classify {
    /// A folder that train wrote
    model: PathBuf,
    /// Add `similarity`: how like the nearest training graph each graph is, from 0 to 1
    #[arg(long)]
    similarity: bool,
    #[command(flatten)]
    answers: AnswerArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

/// The graphs that a model is asked about, and where its answers go.
#[derive(clap::Args)]
pub struct AnswerArgs {
    /// The folder for a Parquet table of the answers, and for rejected records [default: print a line a graph]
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
}

impl AnswerArgs {
    /// Fails if the answers would go into `folder`, which is read.
    pub fn check_apart(&self, folder: &Path) -> anyhow::Result<()> {
        Ok(self.output.iter().try_for_each(|output| check_apart(output, [folder]))?)
    }

    /// Takes each graph through `step`, and then says what it has `done`.
    pub fn run(self, step: Step, done: &str) -> anyhow::Result<Outcome> {
        let sink = self.output.map_or(Sink::StandardOutput(self.print), Sink::Table);
        let policy = Policy { overwrite: self.overwrite, live: true, keep_record: false };
        let plan = Plan {
            source: Connector::Input(self.input.input()),
            job: Job::single(step, sink),
            running: Running { reject: true, policy, ..self.flow.running()? },
        };
        summary::run(&plan, done, None, self.json)
    }
}

/// A model that is ready to predict, and a hash of it.
pub fn load_model(path: &Path, device: DeviceArgs) -> anyhow::Result<(Model, String)> {
    let model = Model::load(path)?;
    device.start(&model)?;
    // The manifest holds the hashes of the other files.
    Ok((model, digest(crate::store::read(&path.join("model.json"))?)))
}

impl Classify {
    pub fn run(self) -> anyhow::Result<Outcome> {
        self.answers.check_apart(&self.model)?;
        let (model, id) = load_model(&self.model, self.device)?;
        if self.similarity && !model.has_similarity() {
            return Err(Usage("this model cannot give --similarity: use the default model, or `similar`".into()).into());
        }
        let asked = if self.similarity { Asked::WithSimilarity } else { Asked::Predictions };
        self.answers.run(Step::Classify { model, id, asked }, "Classified")
    }
}
