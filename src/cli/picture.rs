//! `entrotree show` and `entrotree explain`: one graph, looked at closely.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::arguments::{InputArgs, TreeArgs};
use super::network::DeviceArgs;
use super::progress::Progress;
use super::table::with_flags;
use super::{Outcome, Usage, one_line};
use crate::graph::Record;
use crate::model::Model;
use crate::pipeline::{self, Found};
use crate::sink::{WholeFile, check_apart};
use crate::tree::{Tree, TreeBuilder, TreeSettings};
use crate::view::{self, ExplainError, Explained, Paint};

#[derive(clap::Args)]
struct GraphArgs {
    /// The graph's id; for TU data its number, from 1. Not needed if the input is one graph
    #[arg(long, allow_hyphen_values = true)]
    id: Option<String>,
    /// Replace the output file if it exists
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    input: InputArgs,
}

impl GraphArgs {
    /// The file to write, which is none of the input's or the `model`'s.
    fn create(&self, output: &Path, model: Option<&Path>) -> anyhow::Result<WholeFile> {
        check_apart(output, self.input.input().paths().chain(model))?;
        Ok(WholeFile::create(output, self.overwrite)?)
    }

    /// The graph, and its tree under `settings`.
    fn read(&self, settings: Option<TreeSettings>) -> anyhow::Result<(Record, Option<Tree>)> {
        let input = self.input.input();
        if input.path() == "-" && io::stdin().is_terminal() {
            return Err(Usage("name an INPUT, or pipe graphs to standard input".into()).into());
        }
        match (Progress::during("reading", || pipeline::find(&input, self.id.as_deref()))?, &self.id) {
            (Found::Graph(record, stored), _) => {
                let tree = settings.map(|settings| match stored {
                    Some((own, tree)) if own == settings => tree,
                    _ => {
                        Progress::during("building the tree", || TreeBuilder::default().build(&record.graph, settings))
                    }
                });
                Ok((*record, tree))
            }
            (Found::Missing(ids), _) if ids.is_empty() => bail!("the input has no graphs"),
            (Found::Missing(ids), Some(id)) => bail!("no graph has the id {id:?}; the input's ids begin {ids:?}"),
            (Found::Missing(ids), None) => Err(Usage(format!("choose a graph with --id, such as {:?}", ids[0])).into()),
        }
    }
}

/// Draw a graph, coloured by its modules, beside its tree
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree show data/molecules.jsonl --id g2 -o g2.svg")]
pub struct Show {
    /// The picture to write [default: standard output]
    #[arg(short, long, value_name = "FILE.svg")]
    output: Option<PathBuf>,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    trees: TreeArgs,
}

impl Show {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let file = self.output.as_ref().map(|path| self.graph.create(path, None)).transpose()?;
        let (record, tree) = self.graph.read(Some(self.trees.settings(&self.graph.input.input())))?;
        let picture = view::picture(&record, tree.as_ref(), Paint::Modules);
        match file {
            Some(file) => save(file, &picture)?,
            None => io::stdout().lock().write_all(picture.as_bytes())?,
        }
        Ok(Outcome::Done)
    }
}

/// Say which parts of a graph gave it its class or its value
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree explain model data/molecules.jsonl --id g2 -o g2.html")]
pub struct Explain {
    /// A model folder that train wrote
    model: PathBuf,
    /// The target to explain. Not needed if the model has one
    #[arg(long, value_name = "NAME")]
    predict: Option<String>,
    /// The class whose score is explained [default: the predicted one]
    #[arg(long, allow_hyphen_values = true)]
    class: Option<String>,
    /// Print JSON, with the score of every node
    #[arg(long)]
    json: bool,
    /// Write a page with a picture
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
    #[command(flatten)]
    graph: GraphArgs,
}

impl Explain {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let file = self.output.as_ref().map(|path| self.graph.create(path, Some(&self.model))).transpose()?;
        let model = Model::load(&self.model)?;
        DeviceArgs::CPU.start(&model)?;
        let (record, tree) = self.graph.read(model.manifest().trees.first().copied())?;
        let explained =
            match Explained::new(&model, &record, tree.as_ref(), self.predict.as_deref(), self.class.as_deref()) {
                Err(ExplainError::Choice(cause)) => return Err(Usage(with_flags(&cause)).into()),
                explained => explained?,
            };

        if let Some(file) = file {
            save(file, &view::explanation_page(&explained))?;
        }
        let mut out = io::stdout().lock();
        if self.json {
            writeln!(out, "{}", serde_json::to_string(&explained)?)?;
        } else if self.output.is_none() {
            explained.summary().iter().try_for_each(|line| writeln!(out, "{}", one_line(line)))?;
            for ranking in explained.rankings() {
                writeln!(out, "\n{}", ranking.title)?;
                for (what, score) in &ranking.rows {
                    writeln!(out, "{:>9}  {}", explained.show(*score), one_line(what))?;
                }
            }
        }
        Ok(Outcome::Done)
    }
}

/// Writes a picture or a page.
pub(super) fn save(mut file: WholeFile, text: &str) -> anyhow::Result<()> {
    file.write(|out| out.write_all(text.as_bytes()))?;
    Ok(file.finish()?)
}
