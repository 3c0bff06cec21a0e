//! `entrotree train`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::bail;

use super::cluster;
use super::options::LearnArgs;
use super::screen::{Screen, Spelling};
use crate::cli::arguments::ClusterArgs;
use crate::cli::table::All;
use crate::cli::{Usage, note};
use crate::flow::Cluster;
use crate::model::{self, Manifest, Model, describe};
use crate::pipeline::Learning;
use crate::store::comparable;
use crate::train::{self, Columns, Destination, GraphSet, ModelSpec, Targets};

/// How every line of metrics starts.
const METRICS_START: &[u8] = br#"{"epoch":"#;

#[derive(clap::Args)]
#[command(after_help = "Example: entrotree train data/molecules.jsonl -o model")]
pub struct TrainArgs {
    /// The model folder to write [default: that of --update, which is replaced]
    #[arg(short, long, value_name = "MODEL", required_unless_present = "update")]
    output: Option<PathBuf>,
    /// Replace a model that is already there
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    learn: LearnArgs<All>,
    /// Write a line of JSON for each epoch to this file, or with `-` to standard output
    #[arg(long, value_name = "FILE", help_heading = "Neural models")]
    metrics: Option<PathBuf>,
    /// Continue from the last checkpoint, with other --epochs, --patience, --learning-rate or decay if given
    #[arg(long, help_heading = "Neural models")]
    resume: bool,
    /// Add the graphs to this model, without those that it was trained on. Its targets and settings stay
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["resume", "metrics", "hosts"])]
    update: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

/// How a model comes about.
pub enum Way {
    Alone,
    Together(Cluster),
    /// From the model in this folder.
    Update(PathBuf),
}

impl TrainArgs {
    pub fn run(self) -> anyhow::Result<()> {
        let learning = self.learn.learning();
        learning.spec.check()?;
        if self.resume {
            learning.spec.check_one_run("resume")?;
        }
        if self.metrics.is_some() {
            learning.spec.check_one_run("metrics")?;
        }
        let columns = Columns { split_column: None, ..learning.columns.clone() };
        if self.update.is_some() && (learning.spec != ModelSpec::default() || columns != Columns::default()) {
            return Err(Usage("--update keeps the model's targets and settings, so they cannot be given".into()).into());
        }
        let overwrite = self.overwrite || self.output.is_none();
        let path = self.output.or(self.update.clone()).expect("one of the two is required");
        let way = match (self.update, self.cluster.hosts()?) {
            (Some(model), _) => Way::Update(model),
            (None, Some(hosts)) => Way::Together(cluster::join(&hosts, &learning, None)?),
            (None, None) => Way::Alone,
        };
        let destination = Destination { path, overwrite, resume: self.resume };
        train(&learning, &destination, &way, self.metrics.as_deref(), Spelling::Flags)
    }
}

/// Trains and saves a model, and says how that went.
pub fn train(
    learning: &Learning,
    destination: &Destination,
    way: &Way,
    metrics: Option<&Path>,
    spelling: Spelling,
) -> anyhow::Result<()> {
    let started = Instant::now();
    // Whatever is in the way is found before the input is read.
    let leads = !matches!(way, Way::Together(cluster) if cluster.hosts().process() > 0);
    let _claim = leads.then(|| model::claim(&destination.path)).transpose()?;
    // The others leave the model's folder and the metrics to process 0.
    leads.then(|| destination.check()).transpose()?;
    let metrics = metrics.filter(|_| leads);
    if let Some(path) = metrics.filter(|path| *path != "-") {
        check_metrics(path, destination)?;
    }
    let model = Screen::watch(learning, spelling, metrics, |context| {
        let Learning { input, columns, spec, .. } = learning;
        let graphs = GraphSet::open(input, &context)?;
        let targets = || Targets::read_columns(&graphs, columns, &context);
        match way {
            Way::Alone => train::fit_claimed(spec, &graphs, &targets()?, destination, &context).map(Some),
            Way::Together(cluster) => train::fit_together(spec, &graphs, &targets()?, destination, &context, cluster),
            Way::Update(old) => {
                let model = train::update(&Model::load(old)?, &graphs, columns, &context)?;
                model.save(&destination.path, destination.overwrite)?;
                Ok(Some(model))
            }
        }
    })?;
    let Some(model) = model else {
        note("Done; process 0 has written the model");
        return Ok(());
    };

    let Manifest { model, task, training, .. } = model.manifest();
    let learned = match (task.classes(), task.targets()) {
        (Some(classes), _) => format!("of {} classes", classes.len()),
        (None, [only]) => format!("to predict {:?}", only.name),
        (None, targets) => format!("to predict {} targets", targets.len()),
    };
    let seconds = started.elapsed().as_secs_f64();
    note(format_args!("trained {model} on {} graphs {learned} in {seconds:.1} s", training.graphs));
    note(format_args!("settings: {}", describe(&training.settings)));
    if let Some(validation) = training.validation {
        note(format_args!(
            "validation {}: {} on the {} held-out graphs that chose them; `evaluate` gives a fair estimate",
            validation.metric.label(),
            validation.shown(),
            validation.graphs
        ));
    }
    note(format_args!("wrote {}", destination.path.display()));
    Ok(())
}

/// Checks that `path` holds nothing, or else the metrics of a run that is being replaced or continued.
fn check_metrics(path: &Path, destination: &Destination) -> anyhow::Result<()> {
    if comparable(path).starts_with(comparable(&destination.path)) {
        bail!("the metrics cannot go inside the model's folder, which is written whole at the end");
    }
    if crate::store::is_in_bucket(path) {
        bail!("the metrics are written line by line, which a bucket cannot take: name a file on disk");
    }
    let mut start = Vec::new();
    if path.is_file() {
        // A file that cannot be read is found out when it is written.
        let _ = File::open(path).and_then(|file| file.take(METRICS_START.len() as u64).read_to_end(&mut start));
    }
    let may_replace =
        destination.overwrite || destination.resume || crate::store::exists(&destination.checkpoint_folder());
    if !(start.is_empty() || may_replace && start == METRICS_START) {
        bail!("{} exists; choose another file, or pass --overwrite if it holds old metrics", path.display());
    }
    Ok(())
}
