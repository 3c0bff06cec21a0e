//! `entrotree inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};
use indicatif::HumanBytes;
use serde_json::{Value, json};

use super::Outcome;
use super::summary::{self, counted};
use crate::model;
use crate::table::{Kind, Manifest};

/// Describe a folder of results or a model
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree inspect out/shapes --json")]
pub struct Inspect {
    /// A folder that another command wrote
    #[arg(value_name = "DIR|MODEL")]
    folder: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let name = self.folder.display();
        crate::store::Facts::of(&self.folder).with_context(|| format!("cannot read {name}"))?;
        let (facts, words) = match Manifest::read(&self.folder)? {
            Some(manifest) => describe_table(&manifest),
            None if model::is_model(&self.folder) => describe_model(&model::Manifest::read(&self.folder)?),
            None => bail!("{name} is not a folder that entrotree wrote"),
        };
        writeln!(io::stdout().lock(), "{}", if self.json { facts.to_string() } else { format!("{name}: {words}") })?;
        Ok(Outcome::Done)
    }
}

fn describe_table(Manifest { stamp, source, summary, shards, .. }: &Manifest) -> (Value, String) {
    let (rows, bytes) = shards.iter().fold((0, 0), |(rows, bytes), shard| (rows + shard.rows, bytes + shard.bytes));
    let mut facts = summary::to_json(summary, stamp.trees);
    for (key, value) in [
        ("table", json!(stamp.table)),
        ("format_version", json!(stamp.format_version)),
        ("written_by", json!(stamp.written_by)),
        ("settings", stamp.settings.clone()),
        ("source", json!(source)),
        ("shards", json!(shards.len())),
        ("rows", json!(rows)),
        ("bytes", json!(bytes)),
    ] {
        facts[key] = value;
    }
    let mut lines = summary::lines(summary, stamp.trees);
    lines.extend((!stamp.settings.is_null()).then(|| ("settings", stamp.settings.to_string())));
    let (rows, shards) = (counted(rows, "row"), counted(shards.len() as u64, "shard"));
    lines.push(("stored", format!("{rows} in {shards}, {}", HumanBytes(bytes))));
    lines.push(("format", format!("version {}, written by {}", stamp.format_version, stamp.written_by)));
    let kind = match stamp.table {
        Kind::Trees => "encoding trees",
        Kind::Counts => "WL-ET label counts",
        Kind::Predictions => "predictions",
        Kind::Embeddings => "embeddings",
        Kind::Similar => "the most similar graphs",
        Kind::Changes => "a change log",
        Kind::Rejections => "records rejected in a run",
    };
    (facts, format!("{kind} of {} from {source:?}{}", counted(summary.graphs, "graph"), summary::table(&lines)))
}

fn describe_model(manifest: &model::Manifest) -> (Value, String) {
    let model::Manifest { model, task, trees, needs, training, .. } = manifest;
    let mut lines = Vec::new();
    for column in task.columns().filter(|_| model != model::EMBEDDING) {
        let sizes = training.class_sizes.get(column.scores).unwrap_or_default();
        let class = |(class, size): (&String, _)| format!("{} ({size})", class.escape_debug());
        let half_width = manifest.calibration.get(column.index).and_then(model::Calibration::half_width);
        let values = match (column.classes, half_width) {
            (Some(classes), _) => classes.iter().zip(sizes).map(class).collect::<Vec<_>>().join(", "),
            (None, Some(half_width)) => format!("a number, ± {} nine times in ten", model::significant(half_width)),
            (None, None) => "a number".into(),
        };
        lines.push(match task.classes() {
            Some(_) => ("classes", values),
            None => ("target", format!("{}: {values}", column.name.escape_debug())),
        });
    }
    for &tree in trees {
        lines.push(("trees", summary::describe_trees(tree)));
    }
    lines.extend(needs.node_labels.then(|| ("needs", "node labels".into())));
    lines.extend(
        (needs.node_attributes > 0).then(|| ("needs", counted(needs.node_attributes as u64, "node attribute"))),
    );
    lines.push(("settings", model::describe(&training.settings)));
    lines.extend(training.validation.map(|score| {
        (score.metric.label(), format!("{} on the {} held-out graphs that chose them", score.shown(), score.graphs))
    }));
    let words = format!("{model} model, trained on {:?} with seed {}", training.data, training.seed);
    (json!(manifest), words + &summary::table(&lines))
}
