//! The training loop.
//!
//! Every random choice follows from the seed, the epoch and the batch's place in it. So a [`Snapshot`] is all that it
//! takes to go on exactly as an undisturbed run would.

use std::time::Instant;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::error::NetworkError;
use super::examples::{self, Example, Examples, WINDOW_BLOCKS};
use super::recipe::Recipe;
use crate::model::network::{Design, Sample};
use crate::model::predicted_class;
use crate::onnx::{Batch, Device, Rates, Runtime, Session, State, Stepper};
use crate::train::context::Epoch;
use crate::train::error::TrainError;

/// The running average of the weights mostly covers the last part, of this many, of the steps so far.
const AVERAGE_PARTS: f64 = 20.0;
/// How many batches may wait, ready, for the device.
const PREFETCH: usize = 8;

/// Totals over the graphs seen in an epoch.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    batches: u64,
    pub graphs: usize,
    correct: usize,
    loss: f64,
    /// The class weights of the graphs that were classified correctly.
    weighted_correct: f64,
}

impl Totals {
    /// Counts a batch, given a row of scores for each of its `classes` and the sum of their losses.
    fn add(&mut self, classes: &[u32], scores: &[f32], loss: f64, class_weights: &[f64]) {
        for (row, &class) in scores.chunks(class_weights.len()).zip(classes) {
            if predicted_class(row) == class as usize {
                self.correct += 1;
                self.weighted_correct += class_weights[class as usize];
            }
        }
        self.batches += 1;
        self.graphs += classes.len();
        self.loss += loss;
    }

    fn mean(&self, total: f64) -> Option<f64> {
        (self.graphs > 0).then(|| total / self.graphs as f64)
    }
}

/// How far a run has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Position {
    /// The finished epochs.
    pub history: Vec<Epoch>,
    /// The part of the next epoch that is done.
    pub current: Totals,
    pub steps: u64,
    /// What an epoch must reach to be the best: the weighted count of correct validation graphs, then minus their loss.
    record: Option<(f64, f64)>,
}

impl Position {
    /// The epoch whose weights are kept.
    fn best(&self) -> Option<&Epoch> {
        self.history.iter().rfind(|epoch| epoch.best)
    }
}

/// A run at one moment.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub position: Position,
    pub state: State,
    /// The weights of the best epoch.
    pub best: Vec<f32>,
}

/// What stays the same throughout a run.
#[derive(Clone, Copy)]
pub(super) struct Setup<'a> {
    pub recipe: &'a Recipe,
    pub design: &'a Design,
    /// Each class's weight in the loss and in the choice of the best epoch.
    pub class_weights: &'a [f64],
    pub training: &'a dyn Examples,
    /// Scored after every epoch. It may be empty.
    pub held_out: &'a dyn Examples,
    /// Whether the held-out graphs choose the best epoch and may end the run. Otherwise the last epoch is the best.
    pub validating: bool,
    pub seed: u64,
    /// Whether another thread may make the batches.
    pub may_prefetch: bool,
}

/// The input of one training step.
struct Step {
    /// One, or several for threads to share.
    parts: Vec<Batch>,
    /// Of the graphs in all the parts, in order.
    classes: Vec<u32>,
}

/// A network in training.
pub(super) struct Run<'a> {
    setup: Setup<'a>,
    stepper: Stepper,
    scorer: Session,
    position: Position,
    /// The run after its last whole epoch, or as it started.
    sound: Snapshot,
}

impl Setup<'_> {
    /// The generator for one purpose: 0 for the first weights, and an epoch's number for its order and its batches.
    fn random(&self, epoch: usize, batch: Option<u64>) -> ChaCha8Rng {
        let key = [self.seed, epoch as u64, batch.map_or(0, |batch| batch + 1), 0];
        ChaCha8Rng::from_seed(bytemuck::cast(key.map(u64::to_le)))
    }

    /// Checks, before any is allocated, that the mask of every batch that could be drawn fits in memory.
    fn check_masks(&self) -> Result<(), NetworkError> {
        let Some(share) = self.design.mask_share() else { return Ok(()) };
        let mut shares = Vec::new();
        for place in 0..self.training.blocks() {
            shares.extend(self.training.block(place)?.iter().map(|example| share(&example.sample)));
        }
        shares.sort_by(|a, b| b.total_cmp(a));
        // The graphs that are left over join the last batch.
        let times: f64 = shares.iter().take(self.recipe.batch_size * 3 / 2).sum();
        if times > 1.0 { Err(NetworkError::Mask { times }) } else { Ok(()) }
    }

    /// Makes an epoch's batches, but for the first `done`, and hands each on, `in_parts` or as one.
    fn batches(
        &self,
        epoch: usize,
        done: u64,
        in_parts: bool,
        mut hand_on: impl FnMut(Step) -> Result<(), NetworkError>,
    ) -> Result<(), NetworkError> {
        let mut count = 0;
        examples::shuffled(self.training, self.recipe.batch_size, &mut self.random(epoch, None), |examples| {
            count += 1;
            if count <= done {
                return Ok(());
            }
            let parts = if in_parts { examples::parts(examples, self.design) } else { vec![examples.into()] };
            let total: f64 = examples.iter().map(|example| self.class_weights[example.class as usize]).sum();
            let mut random = self.random(epoch, Some(count));
            let batch = |part: &Vec<&Example>| {
                let (samples, classes) = unzip(part);
                let mut batch = self.design.batch(&samples, Some(&mut random));
                let mut targets = vec![0.0; classes.len() * self.design.classes];
                for (row, class) in targets.chunks_mut(self.design.classes).zip(classes) {
                    row[class as usize] = (self.class_weights[class as usize] / total) as f32;
                }
                batch.matrix("targets", self.design.classes, targets);
                batch
            };
            let classes = parts.iter().flatten().map(|example| example.class).collect();
            hand_on(Step { parts: parts.iter().map(batch).collect(), classes })
        })
    }
}

impl<'a> Run<'a> {
    /// Starts a run, or continues it from a snapshot.
    pub fn new(setup: Setup<'a>, from: Option<Snapshot>) -> Result<Self, NetworkError> {
        setup.check_masks()?;
        let runtime = Runtime::get()?;
        let network = setup.design.network();
        let sound = from.unwrap_or_else(|| {
            let state = network.start(&mut setup.random(0, None));
            Snapshot { position: Position::default(), best: state.weights().into(), state }
        });
        Ok(Self {
            setup,
            stepper: Stepper::open(runtime, &network, &sound.state)?,
            scorer: Session::open(runtime, &network.validation_graph())?,
            position: sound.position.clone(),
            sound,
        })
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    /// The epoch whose weights are kept, once the run is finished.
    pub fn best(&self) -> &Epoch {
        self.position.best().expect("there is at least one epoch")
    }

    /// The run after its last whole epoch, or as it started. All of its numbers are finite.
    pub fn sound(&self) -> &Snapshot {
        &self.sound
    }

    /// The run as it is now, which may be within an epoch.
    pub fn snapshot(&self) -> Result<Snapshot, NetworkError> {
        Ok(Snapshot { position: self.position.clone(), state: self.finite_state()?, best: self.sound.best.clone() })
    }

    /// Whether the epochs or the patience are used up.
    pub fn is_finished(&self) -> bool {
        let schedule = self.setup.recipe.schedule;
        let done = self.position.history.len();
        let since_best = done - self.position.best().map_or(0, |best| best.epoch);
        done >= schedule.epochs || (schedule.patience > 0 && since_best >= schedule.patience)
    }

    /// Trains to the end of the epoch, then hands the held-out graphs' class probabilities to `scored`, in order.
    pub fn epoch(
        &mut self,
        mut after_batch: impl FnMut(&Self) -> Result<(), NetworkError>,
        mut scored: impl FnMut(&[f32]),
    ) -> Result<&Epoch, NetworkError> {
        let started = Instant::now();
        let setup = self.setup;
        let epoch = self.position.history.len() + 1;
        let done = self.position.current.batches;
        let in_parts = self.stepper.takes_parts();
        let mut learn = |step: Step| self.step(&step).and_then(|()| after_batch(self));
        // Where one core steps on examples in memory, fetching a batch from another's cache costs more than making it.
        let is_waited_for =
            in_parts || setup.training.blocks() > WINDOW_BLOCKS || Runtime::get()?.device() == Device::Cuda;
        if setup.may_prefetch && is_waited_for {
            std::thread::scope(|scope| {
                let (sender, receiver) = crossbeam_channel::bounded(PREFETCH);
                // Sending fails only once the receiver has an error of its own to return.
                let send = move |batch| sender.send(batch).map_err(|_| TrainError::CANCELLED.into());
                let maker = scope.spawn(move || setup.batches(epoch, done, in_parts, send));
                receiver.into_iter().try_for_each(&mut learn)?;
                maker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })?;
        } else {
            setup.batches(epoch, done, in_parts, &mut learn)?;
        }

        let state = self.finite_state()?;
        let mut held_out = Totals::default();
        examples::in_order(setup.held_out, |examples| {
            let (samples, classes) = unzip(examples);
            let scores = self.scorer.scores(&setup.design.batch(&samples, None), Some(state.weights()))?;
            if !scores.iter().all(|score| score.is_finite()) {
                return Err(self.diverged());
            }
            let right = scores.chunks(setup.design.classes).zip(&classes).map(|(row, &class)| row[class as usize]);
            let loss = right.map(|score| -f64::from(score.max(f32::MIN_POSITIVE)).ln()).sum();
            held_out.add(&classes, &scores, loss, setup.class_weights);
            scored(&scores);
            Ok(())
        })?;

        let training = std::mem::take(&mut self.position.current);
        let merit = Some((held_out.weighted_correct, -held_out.loss));
        let best = !setup.validating || merit >= self.position.record;
        self.position.history.push(Epoch {
            epoch,
            learning_rate: setup.recipe.schedule.learning_rate(epoch - 1),
            loss: training.mean(training.loss).unwrap_or_default(),
            accuracy: training.mean(training.correct as f64).unwrap_or_default(),
            validation_loss: held_out.mean(held_out.loss),
            validation_accuracy: held_out.mean(held_out.correct as f64),
            best,
            seconds: Some(started.elapsed().as_secs_f64()),
        });
        if best {
            self.position.record = merit;
            self.sound.best = state.weights().into();
        }
        self.sound.position = self.position.clone();
        self.sound.state = state;
        Ok(&self.position.history[epoch - 1])
    }

    fn step(&mut self, Step { parts, classes }: &Step) -> Result<(), NetworkError> {
        let recipe = self.setup.recipe;
        let averaging =
            if recipe.averaged { AVERAGE_PARTS / (AVERAGE_PARTS + self.position.steps as f64) } else { 1.0 };
        let learning_rate = recipe.schedule.learning_rate(self.position.history.len());
        let outcome =
            self.stepper.step(parts, Rates { learning: learning_rate as f32, averaging: averaging as f32 })?;
        if !outcome.loss.is_finite() {
            return Err(self.diverged());
        }
        self.position.steps += 1;
        let loss = f64::from(outcome.loss) * classes.len() as f64;
        self.position.current.add(classes, &outcome.log_scores, loss, self.setup.class_weights);
        Ok(())
    }

    fn finite_state(&self) -> Result<State, NetworkError> {
        Some(self.stepper.state()?).filter(State::is_finite).ok_or_else(|| self.diverged())
    }

    fn diverged(&self) -> NetworkError {
        let done = self.position.history.len();
        NetworkError::Diverged { epoch: done + 1, learning_rate: self.setup.recipe.schedule.learning_rate(done) }
    }
}

fn unzip<'a>(examples: &[&'a Example]) -> (Vec<&'a Sample>, Vec<u32>) {
    examples.iter().map(|example| (&example.sample, example.class)).unzip()
}
