//! One model from one corpus, with checkpoints on the way.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checkpoint::{self, Identity, Workspace};
use super::corpus::Prepared;
use super::examples::Examples;
use super::run::{Run, Snapshot, Task};
use super::{Corpus, Metrics, NetworkError, Recipe};
use crate::model::network::{Design, Trained};
use crate::model::{self, Files, Model, ModelError, Training, Validation};
use crate::train::{ClassWeight, TrainError};

/// The least time between checkpoints.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);
/// A run trains for at least this many times as long as it spends writing checkpoints.
const CHECKPOINT_RATIO: u32 = 50;

/// What a job tells its observer.
pub enum Event<'a> {
    /// The graphs are encoded, and training starts. `history` holds the epochs of a run that is resumed.
    Started {
        design: &'a Design,
        training: usize,
        validation: usize,
        unclassified: usize,
        history: Option<&'a [Metrics]>,
    },
    /// This many training graphs of the present epoch are done.
    Batch {
        graphs: usize,
    },
    Epoch(&'a Metrics),
}

/// A job's result.
pub struct Finished {
    /// The number of epochs that were run.
    pub epochs: usize,
    /// The epoch that the model is from.
    pub best: Metrics,
}

/// The training of one model.
pub struct Job<'a> {
    pub recipe: Recipe,
    pub class_weight: ClassWeight,
    pub seed: u64,
    /// The share of each class that is held out to choose the epoch, from 0 to below 1.
    pub validation: f64,
    pub workers: usize,
    /// The input's name, for the model's record.
    pub data: String,
    pub output: &'a Path,
    pub overwrite: bool,
    /// Whether to continue a run even under another schedule, or when its model is finished. The very same run, if it
    /// was interrupted, is continued in any case.
    pub resume: bool,
}

impl Job<'_> {
    /// The folder that holds the checkpoint until the model is saved.
    pub fn checkpoint_folder(&self) -> PathBuf {
        let output = std::fs::canonicalize(self.output).unwrap_or_else(|_| self.output.components().collect());
        output.with_added_extension("checkpoint")
    }

    /// Checks, before any work, that the model may be written or its run resumed.
    pub fn check(&self) -> Result<(), ModelError> {
        let resumable = self.resume && self.output.join(checkpoint::FILE).exists();
        model::check_destination(self.output, self.overwrite || resumable)
    }

    /// Trains and saves the model. When `observe` returns false, the job saves a checkpoint and stops.
    pub fn run(&self, corpus: &Corpus, mut observe: impl FnMut(Event) -> bool) -> Result<Finished, NetworkError> {
        self.check().map_err(TrainError::from)?;
        let workspace = Workspace::open(self.checkpoint_folder())?;
        let prepared = corpus.prepare(&self.recipe, (self.validation, self.seed), &workspace.folder, self.workers)?;
        let Prepared { design, training, validation, unclassified, .. } = &prepared;
        let (recipe, seed) = (&self.recipe, self.seed);
        let identity = Identity {
            recipe: recipe.clone(),
            class_weight: self.class_weight.to_string(),
            seed,
            validation: self.validation,
            data: prepared.fingerprint.clone(),
        };
        let class_weights = &self.class_weight.weights(&prepared.classes, &training.class_sizes)?;
        let task = Task {
            recipe,
            design,
            class_weights,
            training,
            held_out: validation,
            validating: true,
            seed,
            workers: self.workers,
        };
        let (snapshot, from_model) = self.starting_point(&workspace, &identity)?;
        let resumed = snapshot.is_some();
        let mut run = Run::new(task, snapshot)?;

        // Resuming a run that turns out to be finished changes nothing, and so needs no leave to overwrite.
        let unchanged = from_model && run.is_finished();
        if !unchanged {
            model::check_destination(self.output, self.overwrite).map_err(TrainError::from)?;
        }
        let (training, validation, history) =
            (training.count(), validation.count(), resumed.then(|| &run.position().history[..]));
        observe(Event::Started { design, training, validation, unclassified: *unclassified, history });
        train(&mut run, |snapshot| workspace.save(&identity, snapshot), observe)?;
        let best = run.position().best().expect("there is at least one epoch").clone();
        if !unchanged {
            self.model(&prepared, &identity, run.sound().clone(), &best).save(self.output, self.overwrite).or_else(
                |error| {
                    workspace.save(&identity, run.sound())?;
                    Err(NetworkError::Train(error.into()))
                },
            )?;
        }
        workspace.discard();
        Ok(Finished { epochs: run.position().history.len(), best })
    }

    /// The snapshot to go on from, if there is one that this job should take, and whether that would be the model's own.
    fn starting_point(
        &self,
        workspace: &Workspace,
        identity: &Identity,
    ) -> Result<(Option<Snapshot>, bool), NetworkError> {
        let read = |path: PathBuf| {
            let Some((mut stored, snapshot)) = checkpoint::read(&path)? else { return Ok(None) };
            if self.resume {
                stored.recipe.schedule = identity.recipe.schedule;
            }
            difference(&stored, identity)
                .map_or(Ok(Some(snapshot)), |cause| Err(NetworkError::Checkpoint { path, cause }))
        };
        let interrupted = match read(workspace.checkpoint()) {
            Err(NetworkError::Checkpoint { .. }) if self.overwrite && !self.resume => None,
            found => found?,
        };
        let finished = if self.resume { read(self.output.join(checkpoint::FILE)) } else { Ok(None) };
        Ok(match (interrupted, finished) {
            // The process was killed between saving the model and deleting the checkpoint.
            (Some(interrupted), Ok(Some(finished)))
                if !self.overwrite && interrupted.position.steps <= finished.position.steps =>
            {
                (Some(finished), true)
            }
            (Some(interrupted), _) => (Some(interrupted), false),
            (None, finished) => (finished?, true),
        })
    }

    fn model(&self, prepared: &Prepared, identity: &Identity, mut last: Snapshot, best: &Metrics) -> Model {
        // Without its times, a run gives the same bytes whenever it is repeated.
        last.position.history.iter_mut().for_each(|metrics| metrics.seconds = None);
        let records = Files::from([(checkpoint::FILE.into(), checkpoint::encode(identity, &last))]);
        let mut settings =
            Recipe { architecture: prepared.design.architecture.clone(), ..self.recipe.clone() }.settings();
        settings.insert("epoch".into(), best.epoch.into());
        if self.class_weight != ClassWeight::Equal {
            settings.insert("class_weight".into(), identity.class_weight.clone().into());
        }
        let graphs = prepared.validation.count();
        let training = Training {
            data: self.data.clone(),
            class_sizes: prepared.training.class_sizes.clone(),
            seed: self.seed,
            settings,
            validation: best.validation_accuracy.map(|accuracy| Validation { accuracy, graphs, folds: 1 }),
        };
        Model::new(
            Arc::new(Trained::new(prepared.design.clone(), &last.best, records)),
            prepared.classes.clone(),
            training,
        )
    }
}

/// Runs the remaining epochs. However that fails, a checkpoint of finite numbers is left.
fn train(
    run: &mut Run,
    save: impl Fn(&Snapshot) -> Result<(), NetworkError>,
    mut observe: impl FnMut(Event) -> bool,
) -> Result<(), NetworkError> {
    let mut due = Instant::now() + CHECKPOINT_INTERVAL;
    let mut going = true;
    while !run.is_finished() {
        let after_batch = |run: &Run| {
            going &= observe(Event::Batch { graphs: run.position().current.graphs });
            let now = Instant::now();
            if now >= due || !going {
                save(&run.snapshot()?)?;
                due = Instant::now() + CHECKPOINT_INTERVAL.max(now.elapsed() * CHECKPOINT_RATIO);
            }
            if going { Ok(()) } else { Err(NetworkError::Interrupted { epoch: run.position().history.len() + 1 }) }
        };
        match run.epoch(after_batch, |_| {}) {
            Ok(metrics) => going = observe(Event::Epoch(metrics)),
            // Weights can be finite and yet already lost, so this goes back to the last that were validated.
            Err(error @ NetworkError::Diverged { .. }) => return save(run.sound()).and(Err(error)),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The first way in which a stored run is not the wanted one.
fn difference(stored: &Identity, wanted: &Identity) -> Option<String> {
    let [old, new] =
        [stored, wanted].map(|identity| serde_json::to_value(identity).expect("an identity is plain data"));
    let changed = old.as_object()?.iter().find(|&(name, value)| name != "data" && new[name] != *value);
    match changed {
        Some((name, value)) => Some(format!("its {} is {value}, not {}", name.replace('_', " "), new[name])),
        None => (stored != wanted).then(|| "it was trained on other graphs".into()),
    }
}
