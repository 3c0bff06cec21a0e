//! One network from one run, with checkpoints on the way if it has a destination.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checkpoint::{self, Checkpoint, Identity, Workspace};
use super::device::Load;
use super::encode::Encoded;
use super::error::NetworkError;
use super::examples::Examples;
use super::hold_out::{VALIDATION, hold_out};
use super::position::Snapshot;
use super::recipe::Recipe;
use super::run::Run;
use super::setup::Setup;
use crate::model::network::Trained;
use crate::model::{Files, Model, check_destination};
use crate::options::fields;
use crate::store::Store;
use crate::train::context::Event;
use crate::train::data::Part;
use crate::train::destination::{CHECKPOINT_FILE, Destination};
use crate::train::error::TrainError;
use crate::train::learner::{Chosen, Fitted};
use crate::train::splits::Holdout;
use crate::train::study::Study;

/// The least time between checkpoints.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);
/// A run trains for at least this many times as long as it spends writing checkpoints.
const CHECKPOINT_RATIO: u32 = 50;

/// Trains without checkpoints. The encoded graphs go to the system's temporary folder.
pub(in crate::train) fn fit(study: Study, recipe: &Recipe, train: &Part) -> Result<Fitted, NetworkError> {
    let job = Job::new(study, recipe, train, &std::env::temp_dir())?;
    let mut run = job.start(None)?;
    job.train(&mut run, None)?;
    job.fitted(&run)
}

/// Whether the run that training into `destination` would continue was begun by version 1.
pub(in crate::train) fn continues_version_1(destination: &Destination) -> bool {
    // A checkpoint that cannot be read is reported once the run starts.
    let read = |folder: &Path| checkpoint::read(&Store::new(folder)).ok().flatten();
    let interrupted = read(&destination.checkpoint_folder()).filter(|_| destination.resume || !destination.overwrite);
    let found = interrupted.or_else(|| destination.resume.then(|| read(&destination.path)).flatten());
    found.is_some_and(|checkpoint| checkpoint.identity.is_of_version_1)
}

/// Trains from the last checkpoint on, and saves the model.
pub(in crate::train) fn fit_into(
    study: Study,
    recipe: &Recipe,
    train: &Part,
    destination: &Destination,
) -> Result<Model, NetworkError> {
    let workspace = Workspace::open(destination.checkpoint_folder())?;
    let mut job = Job::new(study, recipe, train, workspace.store.folder())?;
    job.identity.is_of_version_1 = continues_version_1(destination);
    let start = job.starting_point(&workspace, destination)?;
    let is_models_own = start.as_ref().is_some_and(|start| start.is_models_own);
    let resumed_after = start.as_ref().map(|start| start.snapshot.position.history.len());
    let mut run = job.start(start.map(|start| start.snapshot))?;

    // Resuming a run that turns out to be finished changes nothing, and so needs no leave to overwrite.
    let is_saved = is_models_own && run.is_finished();
    if !is_saved {
        check_destination(&destination.path, destination.overwrite)?;
    }
    match resumed_after {
        Some(epochs) => job.note(&format!("resuming after {epochs} whole epochs")),
        None if destination.resume => job.note("there is no checkpoint, so training starts from the beginning"),
        None => {}
    }
    job.train(&mut run, Some(&workspace)).map_err(|error| with_advice(error, workspace.store.folder().into()))?;

    let fitted = job.fitted(&run)?;
    let model = if is_saved { fitted.into_model(study) } else { fitted.save(study, destination) };
    match model {
        Ok(_) => workspace.discard(),
        Err(_) => workspace.save(&job.identity, run.sound())?,
    }
    Ok(model?)
}

/// Says where the checkpoint is, in an error that has left one.
fn with_advice(error: NetworkError, folder: PathBuf) -> NetworkError {
    match error {
        NetworkError::Diverged { .. } => NetworkError::Recoverable { cause: error.into(), folder },
        NetworkError::Train(TrainError::Cancelled { .. }) => TrainError::Cancelled { checkpoint: Some(folder) }.into(),
        other => other,
    }
}

struct Job<'a> {
    study: Study<'a>,
    holdout: Holdout,
    encoded: Encoded,
    identity: Identity,
}

/// Where a run goes on from.
struct Start {
    snapshot: Snapshot,
    /// Whether it is the finished model's, not that of an interrupted run.
    is_models_own: bool,
}

impl<'a> Job<'a> {
    fn new(study: Study<'a>, recipe: &Recipe, train: &Part, folder: &Path) -> Result<Self, NetworkError> {
        let holdout = hold_out(study, train)?;
        let encoded = Encoded::new(study, recipe, &holdout, folder)?;
        let identity = Identity {
            recipe: recipe.clone(),
            class_weight: study.class_weight().to_string(),
            seed: study.context.seed,
            validation: study.spec.validation.unwrap_or(VALIDATION),
            metric: study.metric(&holdout.train),
            is_of_version_1: false,
            data: encoded.fingerprint.clone(),
        };
        Ok(Self { study, holdout, encoded, identity })
    }

    fn note(&self, line: &str) {
        self.study.context.tell(Event::Note(line));
    }

    /// The snapshot to go on from, if there is one that this job should take.
    fn starting_point(&self, workspace: &Workspace, destination: &Destination) -> Result<Option<Start>, NetworkError> {
        let read = |store: &Store, is_models_own| {
            let Some(Checkpoint { mut identity, snapshot }) = checkpoint::read(store)? else { return Ok(None) };
            if destination.resume {
                identity.recipe.schedule = self.identity.recipe.schedule;
            }
            match identity.difference(&self.identity) {
                Some(cause) => Err(NetworkError::Checkpoint { path: store.path(CHECKPOINT_FILE), cause }),
                None => Ok(Some(Start { snapshot, is_models_own })),
            }
        };
        let interrupted = match read(&workspace.store, false) {
            Err(NetworkError::Checkpoint { .. }) if destination.overwrite && !destination.resume => None,
            found => found?,
        };
        let finished = if destination.resume { read(&Store::new(&destination.path), true) } else { Ok(None) };
        let steps = |start: &Start| start.snapshot.position.steps;
        match (interrupted, finished) {
            // The process was killed between saving the model and deleting the checkpoint.
            (Some(interrupted), Ok(Some(finished)))
                if !destination.overwrite && steps(&interrupted) <= steps(&finished) =>
            {
                Ok(Some(finished))
            }
            (Some(interrupted), _) => Ok(Some(interrupted)),
            (None, finished) => finished,
        }
    }

    fn start(&self, from: Option<Snapshot>) -> Result<Run<'_>, NetworkError> {
        let Encoded { design, training, validation, nodes, .. } = &self.encoded;
        let recipe = &self.identity.recipe;
        let setup = Setup {
            study: self.study,
            recipe,
            design,
            runtime: Load { recipe, graphs: training.count(), nodes: *nodes }.runtime(self.study)?,
            holdout: &self.holdout,
            training,
            held_out: validation,
            validating: true,
            may_prefetch: self.study.context.workers() > 1,
        };
        Run::new(setup, from)
    }

    /// Runs the remaining epochs. However that fails, a checkpoint of finite numbers is left in `workspace`.
    fn train(&self, run: &mut Run, workspace: Option<&Workspace>) -> Result<(), NetworkError> {
        let context = self.study.context;
        let Encoded { design, training, validation, .. } = &self.encoded;
        self.note(&format!(
            "training on {} graphs and validating on {}, with {} labels and degrees and {} attributes as inputs",
            training.count(),
            validation.count(),
            design.encoding.categories(),
            design.encoding.attributes(),
        ));
        context.tell(Event::Started { graphs: training.count(), epochs: self.identity.recipe.schedule.epochs });
        run.position().history.iter().for_each(|epoch| context.tell(Event::Epoch(epoch)));

        let mut due = Instant::now() + CHECKPOINT_INTERVAL;
        while !run.is_finished() {
            let after_step = |run: &Run| {
                context.tell(Event::Step { graphs: run.position().current.graphs });
                let going_on = context.check_stop();
                let now = Instant::now();
                if let Some(workspace) = workspace.filter(|_| now >= due || going_on.is_err()) {
                    workspace.save(&self.identity, &run.snapshot()?)?;
                    due = Instant::now() + CHECKPOINT_INTERVAL.max(now.elapsed() * CHECKPOINT_RATIO);
                }
                Ok(going_on?)
            };
            match run.epoch(after_step, |_| {}) {
                Ok(epoch) => context.tell(Event::Epoch(epoch)),
                Err(error) => {
                    // Weights can be finite and yet already lost, so this goes back to the last that were validated.
                    if let (NetworkError::Diverged { .. }, Some(workspace)) = (&error, workspace) {
                        workspace.save(&self.identity, run.sound())?;
                    }
                    return Err(error);
                }
            }
        }
        self.note(&format!("kept epoch {} of {}", run.best().epoch, run.position().history.len()));
        Ok(())
    }

    fn fitted(&self, run: &Run) -> Result<Fitted, NetworkError> {
        let design = &self.encoded.design;
        let mut last = run.sound().clone();
        // Without its times, a run gives the same bytes whenever it is repeated.
        last.position.history.iter_mut().for_each(|epoch| epoch.seconds = None);
        let records = Files::from([(CHECKPOINT_FILE.into(), checkpoint::encode(&self.identity, &last))]);

        // The design has the number of clusters that a pooling rate came to.
        let mut settings = fields(&Recipe { architecture: design.architecture.clone(), ..self.identity.recipe });
        settings.insert("epoch".into(), run.best().epoch.into());
        let weights = if self.identity.is_of_version_1 { last.best } else { run.calibrated_weights()? };
        let classifier = Arc::new(Trained::new(design.clone(), &weights, records));
        let chosen = Chosen { settings, validation: run.validation(), curve: None };
        let fitted = Fitted::new(classifier, chosen, &self.holdout.train);
        Ok(fitted.with_held_out(std::slice::from_ref(&self.holdout), run.held_out_scores()))
    }
}
