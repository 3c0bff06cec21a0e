//! The training loop.
//!
//! Every random choice follows from the seed, the epoch and the batch's place in it. So a [`Snapshot`] is all that it
//! takes to go on exactly as an undisturbed run would.

use std::slice;
use std::time::Instant;

use super::error::NetworkError;
use super::examples::{self, WINDOW_BLOCKS};
use super::position::{Position, Snapshot};
use super::setup::{Order, Setup, Step};
use crate::model::Validation;
use crate::onnx::{Device, Rates, Session, State, Stepper};
use crate::train::calibrate::HeldOutScores;
use crate::train::context::Epoch;
use crate::train::error::TrainError;
use crate::train::judge::{Judge, Merit};

/// The running average of the weights mostly covers the last part, of this many, of the steps so far.
const AVERAGE_PARTS: f64 = 20.0;
/// How many batches may wait, ready, for the device.
const PREFETCH: usize = 8;

/// A network in training.
pub(super) struct Run<'a> {
    setup: Setup<'a>,
    judge: Judge,
    stepper: Stepper,
    scorer: Session,
    position: Position,
    /// The run after its last whole epoch, or as it started.
    sound: Snapshot,
    /// How the best epoch fared, if there has been one and graphs are held out.
    record: Option<Verdict>,
}

/// How some weights fare on the held-out graphs.
struct Verdict {
    /// A row for each graph.
    scores: Vec<f32>,
    loss: f64,
    validation: Validation,
    merit: Merit,
}

impl<'a> Run<'a> {
    /// Starts a run, or continues it from a snapshot.
    pub fn new(setup: Setup<'a>, from: Option<Snapshot>) -> Result<Self, NetworkError> {
        setup.check_masks()?;
        let network = setup.design.network().with_weight_decay(setup.recipe.weight_decay as f32);
        let sound = from.unwrap_or_else(|| {
            let state = network.start(&mut setup.random(0, None));
            Snapshot { position: Position::default(), best: state.weights().into(), state }
        });
        let mut run = Self {
            setup,
            judge: Judge::new(setup.study, slice::from_ref(setup.holdout))?,
            stepper: Stepper::open(setup.runtime, &network, &sound.state)?,
            scorer: Session::open(setup.runtime, &network.validation_graph())?,
            position: sound.position.clone(),
            sound,
            record: None,
        };
        if run.position.best().is_some() {
            run.record = run.verdict(&run.sound.best.clone())?;
        }
        Ok(run)
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    /// The epoch whose weights are kept, once the run is finished.
    pub fn best(&self) -> &Epoch {
        self.position.best().expect("there is at least one epoch")
    }

    /// That epoch's score, if graphs are held out.
    pub fn validation(&self) -> Option<Validation> {
        self.record.as_ref().map(|record| record.validation)
    }

    /// Its row of scores for each held-out graph.
    pub fn held_out_scores(&self) -> Vec<f64> {
        self.record.iter().flat_map(|record| &record.scores).map(|&score| score.into()).collect()
    }

    /// Its weights, with the last layer rescaled so that the probabilities fit the held-out graphs.
    pub fn calibrated_weights(&self) -> Result<Vec<f32>, TrainError> {
        let mut weights = self.sound.best.clone();
        if self.record.is_some() {
            let scores = HeldOutScores::new(slice::from_ref(self.setup.holdout), &self.held_out_scores());
            self.setup.design.calibrate(&mut weights, &scores.calibration(self.setup.study, true)?);
        }
        Ok(weights)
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

    /// Trains to the end of the epoch, then hands the held-out graphs' scores to `scored`.
    pub fn epoch(
        &mut self,
        after_batch: impl FnMut(&Self) -> Result<(), NetworkError>,
        scored: impl FnOnce(&[f32]),
    ) -> Result<&Epoch, NetworkError> {
        let started = Instant::now();
        let Setup { recipe, design, validating, .. } = self.setup;
        let epoch = self.position.history.len() + 1;
        self.learn(epoch, after_batch)?;
        let state = self.finite_state()?;
        let verdict = self.verdict(state.weights())?;
        scored(verdict.as_ref().map_or(&[], |verdict| &verdict.scores));

        let merit = |verdict: &Option<Verdict>| verdict.as_ref().map(|verdict| verdict.merit);
        let best = !validating || merit(&verdict) >= merit(&self.record);
        let totals = std::mem::take(&mut self.position.current);
        let graphs = totals.graphs.max(1) as f64;
        self.position.history.push(Epoch {
            epoch,
            learning_rate: recipe.schedule.learning_rate(epoch - 1),
            loss: totals.loss / graphs,
            accuracy: design.heads.classes().map(|_| totals.correct as f64 / graphs),
            validation_loss: verdict.as_ref().map(|verdict| verdict.loss),
            validation_accuracy: verdict.as_ref().and_then(|verdict| verdict.validation.accuracy),
            metric: Some(self.judge.metric()),
            validation_score: verdict.as_ref().and_then(|verdict| verdict.validation.value),
            best,
            seconds: Some(started.elapsed().as_secs_f64()),
        });
        if best {
            self.record = verdict;
            self.sound.best = state.weights().into();
        }
        self.sound.position = self.position.clone();
        self.sound.state = state;
        Ok(&self.position.history[epoch - 1])
    }

    /// Takes the steps that are left of an epoch.
    fn learn(
        &mut self,
        epoch: usize,
        mut after_batch: impl FnMut(&Self) -> Result<(), NetworkError>,
    ) -> Result<(), NetworkError> {
        let setup = self.setup;
        let weights = &setup.study.class_weights(&setup.holdout.train)?;
        let order = Order { epoch, done: self.position.current.batches, in_parts: self.stepper.takes_parts(), weights };
        let learn = |step: Step| self.step(&step).and_then(|()| after_batch(self));
        // Where one core steps on examples in memory, fetching a batch from another's cache costs more than making it.
        let is_waited_for =
            order.in_parts || setup.training.blocks() > WINDOW_BLOCKS || setup.runtime.device() == Device::Cuda;
        if !(setup.may_prefetch && is_waited_for) {
            return setup.batches(order, learn);
        }
        std::thread::scope(|scope| {
            let (sender, receiver) = crossbeam_channel::bounded(PREFETCH);
            // Sending fails only once the receiver has an error of its own to return.
            let send = move |batch| sender.send(batch).map_err(|_| TrainError::CANCELLED.into());
            let maker = scope.spawn(move || setup.batches(order, send));
            receiver.into_iter().try_for_each(learn)?;
            maker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn step(&mut self, Step { parts, truths }: &Step) -> Result<(), NetworkError> {
        let recipe = self.setup.recipe;
        let averaging =
            if recipe.averaged { AVERAGE_PARTS / (AVERAGE_PARTS + self.position.steps as f64) } else { 1.0 };
        let learning = recipe.schedule.learning_rate(self.position.history.len());
        let outcome = self.stepper.step(parts, Rates { learning: learning as f32, averaging: averaging as f32 })?;
        if !outcome.loss.is_finite() {
            return Err(self.diverged());
        }
        self.position.steps += 1;
        let totals = &mut self.position.current;
        totals.batches += 1;
        totals.graphs += truths.len();
        totals.loss += f64::from(outcome.loss) * truths.len() as f64;
        if let Some(classes) = self.setup.design.heads.classes() {
            let rows = truths.iter().zip(outcome.log_scores.chunks(classes));
            totals.correct += rows.filter(|(truth, row)| truth.is_predicted_by(row)).count();
        }
        Ok(())
    }

    /// Scores the held-out graphs, if there are any.
    fn verdict(&mut self, weights: &[f32]) -> Result<Option<Verdict>, NetworkError> {
        let Setup { design, held_out, runtime, .. } = self.setup;
        if held_out.count() == 0 {
            return Ok(None);
        }
        let outputs = design.heads.outputs();
        let mut scores = Vec::with_capacity(held_out.count() * outputs);
        let mut loss = 0.0;
        let mut known: usize = 0;
        examples::in_order(held_out, runtime.device(), |examples| {
            let rows = self.scorer.scores(&design.batch(&examples::samples(examples), None), Some(weights))?;
            for (example, row) in examples.iter().zip(rows.chunks(outputs)) {
                for term in example.truth.losses(&design.heads, row) {
                    loss += term;
                    known += 1;
                }
            }
            scores.extend(rows);
            Ok(())
        })?;
        if !scores.iter().all(|score| score.is_finite()) {
            return Err(self.diverged());
        }
        let merit = self.judge.merit(self.judge.score([&scores[..]].into_iter()), false);
        let validation = self.judge.validation(scores.chunks(outputs));
        Ok(Some(Verdict { scores, loss: loss / known.max(1) as f64, validation, merit }))
    }

    fn finite_state(&self) -> Result<State, NetworkError> {
        Some(self.stepper.state()?).filter(State::is_finite).ok_or_else(|| self.diverged())
    }

    fn diverged(&self) -> NetworkError {
        let done = self.position.history.len();
        NetworkError::Diverged { epoch: done + 1, learning_rate: self.setup.recipe.schedule.learning_rate(done) }
    }
}
