//! `entrotree embed` and `entrotree similar`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, ensure};

use super::arguments::{FlowArgs, InputArgs, OutputArgs};
use super::classify::AnswerArgs;
use super::learn::Spelling;
use super::progress::Progress;
use super::table::Flags;
use super::{Outcome, Usage, picture, summary};
use crate::flow::Asked;
use crate::graph::Record;
use crate::model::{self, Model};
use crate::pipeline::{self, Step, digest, load_within};
use crate::sink::{self, WholeFile, check_apart};
use crate::source::{Connector, Input, read_catalogue};
use crate::table::embeddings::MODEL_FOLDER;
use crate::table::{Kind, Manifest};
use crate::train::{self, Context, EmbeddingSpec, GraphSet};
use crate::view::{self, Placed};

/// Give each graph a vector, for clustering, outliers and search. It needs no labels
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree embed data/molecules.jsonl -o embedded")]
pub struct Embed {
    #[command(flatten)]
    output: OutputArgs,
    /// Put the graphs in the space of an earlier run: its DIR, or DIR/_model
    #[arg(long)]
    model: Option<PathBuf>,
    /// Also draw a map of the graphs, coloured by their classes
    #[arg(long, value_name = "FILE.svg", conflicts_with = "hosts")]
    map: Option<PathBuf>,
    #[command(flatten)]
    spec: Flags<EmbeddingSpec>,
    /// Decides which graphs the space is fitted to
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "model")]
    seed: u64,
    #[command(flatten)]
    flow: FlowArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// The model of a folder that `embed` wrote, or that model's own folder.
fn load(path: &Path) -> anyhow::Result<Model> {
    let model = load_within(path)?;
    ensure!(model.is_embedding(), "{} is a model that train wrote, and only those of embed can embed", path.display());
    Ok(model)
}

/// A hash that a model has before it is saved, and after it is loaded.
fn identity(model: &Model) -> anyhow::Result<String> {
    Ok(digest(model.files()?.values().map(digest).collect::<String>()))
}

fn check_rereadable(input: &Input, advice: &str) -> Result<(), Usage> {
    match Connector::Input(input.clone()).is_pipe() {
        true => Err(Usage(format!("a stream cannot be read twice: {advice}"))),
        false => Ok(()),
    }
}

/// More points would only cover each other.
const MAPPED: usize = 4000;

fn draw_map(model: &Model, input: &Input, seed: u64) -> anyhow::Result<String> {
    let (records, total) = pipeline::sample(input, MAPPED, seed)?;
    let inputs: Vec<_> = records.iter().map(|record| model::Input { graph: &record.graph, tree: None }).collect();
    let answers = model.predictor()?.predict(&inputs)?;
    let placed = records.into_iter().zip(answers).filter_map(|(Record { id, class, .. }, answer)| {
        Some(Placed { id, class, embedding: answer.ok()?.scores.into_iter().map(|score| score as f32).collect() })
    });
    let placed: Vec<_> = placed.collect();
    ensure!(!placed.is_empty(), "no graph can be put on the map: leave out --map to see why");
    Ok(view::map(&input.name(), &placed, total))
}

impl Embed {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let input = self.input.input();
        let running = self.flow.running()?;
        let folder = self.output.folder().join(MODEL_FOLDER);
        // Whatever is in the way is found before the work.
        if !self.output.overwrite && Manifest::read_unchecked(self.output.folder())?.is_some() {
            return Err(sink::Error::Finished(self.output.folder().into()).into());
        }
        let map = self.map.as_ref().map(|path| self.create_map(path, &input)).transpose()?;
        let model = match &self.model {
            Some(_) if self.spec.options != EmbeddingSpec::default() => {
                return Err(Usage("--model settles the dimensions and how graphs are read".into()).into());
            }
            Some(path) => load(path)?,
            None => Progress::during("fitting", || self.fit(&input, running.workers))
                .map_err(|error| Spelling::Flags.error(error))?,
        };
        let map = map
            .map(|file| anyhow::Ok((file, Progress::during("drawing", || draw_map(&model, &input, self.seed))?)))
            .transpose()?;
        let step = Step::Classify { model: model.clone(), id: identity(&model)?, asked: Asked::Embedding };
        let plan = self.output.plan(input, step, &self.flow)?;
        // The model is saved before the table is finished, so that the same command makes up for a failure.
        let mut save = || if running.leads() { Ok(model.save(&folder, true)?) } else { Ok(()) };
        let outcome = summary::run_then(&plan, &mut save, ("Embedded", None), self.output.json)?;
        map.map(|(file, picture)| picture::save(file, &picture)).transpose()?;
        Ok(outcome)
    }

    fn create_map(&self, path: &Path, input: &Input) -> anyhow::Result<WholeFile> {
        check_rereadable(input, "convert it first, or leave out --map")?;
        check_apart(path, input.paths().chain(self.model.as_deref()))?;
        Ok(WholeFile::create(path, self.output.overwrite)?)
    }

    fn fit(&self, input: &Input, workers: usize) -> anyhow::Result<Model> {
        check_rereadable(input, "pass --model, or convert it first")?;
        let context = Context::new(workers)?.with_seed(self.seed);
        let graphs = GraphSet::open_with(input, self.output.skip_bad, &context)?;
        Ok(train::embedding(&self.spec.options, &graphs, &context)?)
    }
}

/// Find the graphs of a library that are most like each query
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree similar embedded data/molecules.jsonl --top 3")]
pub struct Similar {
    /// A folder that embed wrote
    library: PathBuf,
    /// How many graphs to find for each query
    #[arg(long, value_name = "K", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    top: u16,
    #[command(flatten)]
    answers: AnswerArgs,
}

impl Similar {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let name = self.library.display();
        self.answers.check_apart(&self.library)?;
        let manifest = Manifest::read(&self.library)?.filter(|manifest| manifest.stamp.table == Kind::Embeddings);
        let manifest = manifest.with_context(|| format!("{name} is not a folder that embed wrote: run embed first"))?;
        let model = load(&self.library.join(MODEL_FOLDER))?;
        ensure!(
            manifest.stamp.settings["id"] == identity(&model)?,
            "the model in {name} is not the one that made its embeddings: run embed again"
        );
        let catalogue =
            Progress::during("loading", || read_catalogue(&self.library, &manifest, model.manifest().task.outputs()))?;
        let asked = Asked::Similar { catalogue: Arc::new(catalogue), top: self.top.into() };
        let id = digest(serde_json::to_vec(&manifest)?);
        self.answers.run(Step::Classify { model, id, asked }, "Searched for")
    }
}
