//! The choice of a candidate and a step by their scores on held-out graphs.
//!
//! Every candidate is tried on every holdout, and the workers share these trials. The outcome does not depend on the
//! number of workers or on the order in which trials end.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::splits::Holdout;
use super::{ClassWeight, Dataset, Learner, Part, TrainError, Trainer, Trial, splits};
use crate::kernel::parallel;
use crate::model::{Classifier, Model, Settings, Training, Validation, predicted_class};

/// A learner at work on a data set.
pub struct Search<'a> {
    pub learner: &'a dyn Learner,
    pub data: &'a Dataset,
    /// Settings are chosen by accuracy under these weights.
    pub class_weight: &'a ClassWeight,
    /// The folds of the training graphs that choose the settings, if not the learner's or the splits' own.
    pub inner_folds: Option<usize>,
    pub seed: u64,
    /// Told the number of training runs that are done, and the number in this stage.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

/// The best candidate and step for a group of holdouts.
pub(super) struct Choice {
    pub candidate: usize,
    pub step: usize,
    merit: Merit,
    /// For each holdout, the held-out graphs' class probabilities.
    pub scores: Vec<Vec<f32>>,
    pub kept: Option<Arc<dyn Classifier>>,
}

/// Means over the holdouts, compared in this order: the weighted accuracy, and the probabilities' log-likelihood.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Merit(i64, f64);

/// A candidate's trainer, for as long as a job has yet to take it.
#[derive(Default)]
struct Prepared<'a> {
    jobs_left: usize,
    shared: Option<Arc<dyn Trainer + 'a>>,
}

impl Search<'_> {
    /// Chooses the settings by holding out parts of `train`, and then trains on all of it. `name` names the data.
    pub fn train(&self, train: &Part, name: &str) -> Result<Model, TrainError> {
        let candidates = self.learner.candidates(self.data)?;
        let groups = [self.inner_holdouts(train)];
        let choice = self.choose(&candidates, &groups, true)?.remove(0);
        let classifier = match &choice.kept {
            Some(kept) => kept.clone(),
            None => {
                self.learner.prepare(self.data, &candidates[choice.candidate])?.fit(train, choice.step, self.seed)?
            }
        };
        let names = self.data.class_names();
        let training = Training {
            data: name.into(),
            class_sizes: train.class_sizes(names.len()),
            seed: self.seed,
            settings: self.settings(&candidates, &choice),
            validation: Some(self.validation(&groups[0], &choice)),
        };
        Ok(Model::new(classifier, names.to_vec(), training))
    }

    pub(super) fn inner_holdouts(&self, train: &Part) -> Vec<Holdout> {
        let folds = self.inner_folds.unwrap_or_else(|| self.learner.inner_folds(train.indices.len()));
        splits::holdouts(train, folds, self.seed)
    }

    pub(super) fn settings(&self, candidates: &[Settings], choice: &Choice) -> Settings {
        let mut settings = candidates[choice.candidate].clone();
        settings.extend(self.learner.step(&settings, choice.step));
        if *self.class_weight != ClassWeight::Equal {
            settings.insert("class_weight".into(), self.class_weight.to_string().into());
        }
        settings
    }

    pub(super) fn validation(&self, group: &[Holdout], choice: &Choice) -> Validation {
        let rows = choice.scores.iter().flat_map(|scores| scores.chunks(self.data.num_classes()));
        let truth = || group.iter().flat_map(|holdout| &holdout.held_out.classes);
        let right = rows.zip(truth()).filter(|&(row, &class)| predicted_class(row) == class as usize).count();
        Validation { accuracy: right as f64 / truth().count() as f64, graphs: truth().count(), folds: group.len() }
    }

    /// Makes a choice for each group, from the scores on that group's holdouts alone.
    pub(super) fn choose(
        &self,
        candidates: &[Settings],
        groups: &[Vec<Holdout>],
        may_stop: bool,
    ) -> Result<Vec<Choice>, TrainError> {
        let holdouts = || groups.iter().enumerate().flat_map(|(group, all)| (0..all.len()).map(move |at| (group, at)));
        let jobs: Vec<_> =
            (0..candidates.len()).flat_map(|candidate| holdouts().map(move |job| (candidate, job))).collect();
        // Trials are large, so each candidate's are reduced as soon as a group has them all.
        let pending: Vec<Mutex<Vec<(usize, Trial)>>> =
            (0..candidates.len() * groups.len()).map(|_| Mutex::default()).collect();
        let best: Vec<Mutex<Option<Choice>>> = groups.iter().map(|_| Mutex::default()).collect();
        self.run(candidates, &jobs, |trainer, candidate, &(group, at)| {
            let Holdout { train, held_out } = &groups[group][at];
            let trial = trainer.trial(train, held_out, may_stop, self.seed)?;
            let mut trials = lock(&pending[candidate * groups.len() + group]);
            trials.push((at, trial));
            if trials.len() == groups[group].len() {
                trials.sort_by_key(|trial| trial.0);
                let trials = trials.drain(..).map(|trial| trial.1).collect();
                let choice = self.best_step(candidates, candidate, &groups[group], trials, may_stop)?;
                let mut best = lock(&best[group]);
                if best.as_ref().is_none_or(|best| (choice.merit, best.candidate) > (best.merit, candidate)) {
                    *best = Some(choice);
                }
            }
            Ok(())
        })?;
        Ok(best.iter().map(|best| lock(best).take().expect("a learner has a candidate")).collect())
    }

    fn best_step(
        &self,
        candidates: &[Settings],
        candidate: usize,
        group: &[Holdout],
        mut trials: Vec<Trial>,
        validating: bool,
    ) -> Result<Choice, TrainError> {
        let names = self.data.class_names();
        let weights = |holdout: &Holdout| self.class_weight.weights(names, &holdout.train.class_sizes(names.len()));
        let weights = group.iter().map(weights).collect::<Result<Vec<_>, _>>()?;
        let kept = trials[0].kept.take().filter(|_| validating && group.len() == 1);
        let graphs: usize = group.iter().map(|holdout| holdout.held_out.indices.len()).sum();
        let doubted = validating && self.learner.is_long_shot(&candidates[candidate]);
        let merit = |step: usize| {
            let (mut accuracy, mut likelihood) = (0.0, 0.0);
            for ((holdout, trial), weights) in group.iter().zip(&trials).zip(&weights) {
                let total: f64 = holdout.held_out.classes.iter().map(|&class| weights[class as usize]).sum();
                for (row, &class) in trial.steps[step].chunks(names.len()).zip(&holdout.held_out.classes) {
                    let share = weights[class as usize] / total / group.len() as f64;
                    accuracy += share * f64::from(predicted_class(row) == class as usize);
                    likelihood += share * f64::from(row[class as usize].max(1e-9)).ln();
                }
            }
            if doubted {
                accuracy -= ((accuracy * (1.0 - accuracy)).max(0.0) / graphs as f64).sqrt();
            }
            // Rounded, so that equal accuracies are equal however they were added up.
            Merit((accuracy * 1e9).round() as i64, likelihood)
        };
        let steps = match kept {
            Some((step, _)) => step..step + 1,
            None => 0..trials.iter().map(|trial| trial.steps.len()).min().unwrap_or(0),
        };
        let best = steps.map(|step| (step, merit(step))).reduce(|best, next| if next.1 > best.1 { next } else { best });
        let (step, merit) = best.expect("a trial has a step");
        let scores = trials.into_iter().map(|mut trial| trial.steps.swap_remove(step)).collect();
        Ok(Choice { candidate, step, merit, scores, kept: kept.map(|kept| kept.1) })
    }

    /// Runs jobs, each for one candidate, on the workers. A candidate is prepared for its first job and dropped after
    /// its last, so jobs should come candidate by candidate. The first error stops the rest.
    pub(super) fn run<J: Sync, T: Send>(
        &self,
        candidates: &[Settings],
        jobs: &[(usize, J)],
        work: impl Fn(&dyn Trainer, usize, &J) -> Result<T, TrainError> + Sync,
    ) -> Result<Vec<T>, TrainError> {
        let prepared: Vec<Mutex<Prepared>> = candidates.iter().map(|_| Mutex::default()).collect();
        jobs.iter().for_each(|job| lock(&prepared[job.0]).jobs_left += 1);
        let trainer = |candidate: usize| {
            let Prepared { jobs_left, shared } = &mut *lock(&prepared[candidate]);
            let trainer = match shared.take() {
                Some(trainer) => trainer,
                None => self.learner.prepare(self.data, &candidates[candidate])?.into(),
            };
            *jobs_left -= 1;
            *shared = (*jobs_left > 0).then(|| trainer.clone());
            Ok(trainer)
        };
        let (done, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        (self.progress)(0, jobs.len());
        let attempt = |(): &mut (), (candidate, job): &(usize, J)| {
            (!failed.load(Ordering::Relaxed)).then(|| {
                let result = trainer(*candidate).and_then(|trainer| work(&*trainer, *candidate, job));
                failed.fetch_or(result.is_err(), Ordering::Relaxed);
                (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, jobs.len());
                result
            })
        };
        parallel::map(self.data.workers(), jobs.iter(), || (), attempt).into_iter().flatten().collect()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("another worker panicked")
}
