//! The choice of a candidate and a step by their scores on held-out graphs.
//!
//! Every candidate is tried on every holdout, and the workers share these trials. The outcome does not depend on the
//! number of workers or on the order in which trials end.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::ensemble::{Corpus, Crew, Tuned};
use super::splits::Holdout;
use super::{ClassWeight, Dataset, EnsembleOptions, Learner, Part, TrainError, Trainer, Trial, splits};
use crate::kernel::parallel;
use crate::model::{Classifier, Model, Settings, Training, Validation, predicted_class};
use crate::sync::lock;

/// How a model's settings are found.
pub enum Approach {
    /// The best of a learner's candidates and steps.
    Grid(Box<dyn Learner>),
    /// A blend of classifiers, which validates its own members.
    Ensemble(EnsembleOptions),
}

/// An approach at work on a data set.
pub struct Search<'a> {
    pub approach: &'a Approach,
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
    /// The candidate's accuracy after each step.
    pub curve: Vec<f64>,
    /// For each holdout, the plain accuracy at whichever step suits it best. Only test folds have it.
    pub peaks: Vec<f64>,
}

/// Means over the holdouts, compared in this order: the weighted accuracy, and the probabilities' log-likelihood.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Merit(i64, f64);

/// A search through a learner's candidates.
pub(super) struct Grid<'a> {
    pub search: &'a Search<'a>,
    pub learner: &'a dyn Learner,
    pub candidates: Vec<Settings>,
}

/// A candidate's trainer, for as long as a job has yet to take it.
#[derive(Default)]
struct Prepared<'a> {
    jobs_left: usize,
    shared: Option<Arc<dyn Trainer + 'a>>,
}

impl Search<'_> {
    /// Chooses the settings by holding out parts of `train`, and then trains on all of it. `name` names the data.
    pub fn train(&self, train: &Part, name: &str) -> Result<Model, TrainError> {
        let Tuned { classifier, settings, validation } = match self.approach {
            Approach::Grid(learner) => Grid::new(self, &**learner)?.tune(train)?,
            Approach::Ensemble(options) => self.tune(&Corpus::new(self.data, *options)?, train, self.crew())?,
        };
        let names = self.data.class_names();
        let training = Training {
            data: name.into(),
            class_sizes: train.class_sizes(names.len()),
            seed: self.seed,
            settings: self.with_class_weight(settings),
            validation: Some(validation),
        };
        Ok(Model::new(classifier, names.to_vec(), training))
    }

    pub(super) fn crew(&self) -> Crew<'_> {
        Crew { workers: self.data.workers(), progress: self.progress }
    }

    pub(super) fn class_weights(&self, train: &Part) -> Result<Vec<f64>, TrainError> {
        self.class_weight.weights(self.data.class_names(), &train.class_sizes(self.data.num_classes()))
    }

    pub(super) fn with_class_weight(&self, mut settings: Settings) -> Settings {
        if *self.class_weight != ClassWeight::Equal {
            settings.insert("class_weight".into(), self.class_weight.to_string().into());
        }
        settings
    }
}

impl<'a> Grid<'a> {
    pub fn new(search: &'a Search<'a>, learner: &'a dyn Learner) -> Result<Self, TrainError> {
        Ok(Self { search, learner, candidates: learner.candidates(search.data)? })
    }

    fn tune(&self, train: &Part) -> Result<Tuned, TrainError> {
        let groups = [self.inner_holdouts(train)];
        let choice = self.choose(&groups, true)?.remove(0);
        let classifier = match &choice.kept {
            Some(kept) => kept.clone(),
            None => {
                let trainer = self.learner.prepare(self.search.data, &self.candidates[choice.candidate])?;
                trainer.fit(train, choice.step, self.search.seed)?
            }
        };
        Ok(Tuned { classifier, settings: self.settings(&choice), validation: self.validation(&groups[0], &choice) })
    }

    pub fn inner_holdouts(&self, train: &Part) -> Vec<Holdout> {
        let folds = self
            .search
            .inner_folds
            .unwrap_or_else(|| self.learner.inner_folds(train.indices.len(), self.search.data.num_classes()));
        splits::holdouts(train, folds, self.search.seed)
    }

    pub fn settings(&self, choice: &Choice) -> Settings {
        let mut settings = self.candidates[choice.candidate].clone();
        settings.extend(self.learner.step(&settings, choice.step));
        settings
    }

    pub fn validation(&self, group: &[Holdout], choice: &Choice) -> Validation {
        let rows = choice.scores.iter().flat_map(|scores| scores.chunks(self.search.data.num_classes()));
        let truth = || group.iter().flat_map(|holdout| &holdout.held_out.classes);
        let right = right_answers(rows, truth());
        Validation { accuracy: right as f64 / truth().count() as f64, graphs: truth().count(), folds: group.len() }
    }

    /// Makes a choice for each group, from the scores on that group's holdouts alone.
    pub fn choose(&self, groups: &[Vec<Holdout>], may_stop: bool) -> Result<Vec<Choice>, TrainError> {
        let holdouts = || groups.iter().enumerate().flat_map(|(group, all)| (0..all.len()).map(move |at| (group, at)));
        let jobs: Vec<_> =
            (0..self.candidates.len()).flat_map(|candidate| holdouts().map(move |job| (candidate, job))).collect();
        // Trials are large, so each candidate's are reduced as soon as a group has them all.
        let pending: Vec<Mutex<Vec<(usize, Trial)>>> =
            (0..self.candidates.len() * groups.len()).map(|_| Mutex::default()).collect();
        let best: Vec<Mutex<Option<Choice>>> = groups.iter().map(|_| Mutex::default()).collect();
        self.run(&jobs, |trainer, candidate, &(group, at)| {
            let Holdout { train, held_out } = &groups[group][at];
            let trial = trainer.trial(train, held_out, may_stop, self.search.seed)?;
            let mut trials = lock(&pending[candidate * groups.len() + group]);
            trials.push((at, trial));
            if trials.len() == groups[group].len() {
                trials.sort_by_key(|trial| trial.0);
                let trials = trials.drain(..).map(|trial| trial.1).collect();
                let choice = self.best_step(candidate, &groups[group], trials, may_stop)?;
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
        candidate: usize,
        group: &[Holdout],
        mut trials: Vec<Trial>,
        validating: bool,
    ) -> Result<Choice, TrainError> {
        let names = self.search.data.class_names();
        let weights = group.iter().map(|holdout| self.search.class_weights(&holdout.train));
        let weights = weights.collect::<Result<Vec<_>, _>>()?;
        let kept = trials[0].kept.take().filter(|_| validating && group.len() == 1);
        let graphs: usize = group.iter().map(|holdout| holdout.held_out.indices.len()).sum();
        let doubted = validating && self.learner.is_long_shot(&self.candidates[candidate]);
        let scores = |step: usize| {
            let (mut accuracy, mut likelihood) = (0.0, 0.0);
            for ((holdout, trial), weights) in group.iter().zip(&trials).zip(&weights) {
                let total: f64 = holdout.held_out.classes.iter().map(|&class| weights[class as usize]).sum();
                for (row, &class) in trial.steps[step].chunks(names.len()).zip(&holdout.held_out.classes) {
                    let share = weights[class as usize] / total / group.len() as f64;
                    accuracy += share * f64::from(predicted_class(row) == class as usize);
                    likelihood += share * f64::from(row[class as usize].max(1e-9)).ln();
                }
            }
            (accuracy, likelihood)
        };
        let steps = trials.iter().map(|trial| trial.steps.len()).min().unwrap_or(0);
        let (curve, likelihoods): (Vec<f64>, Vec<f64>) = (0..steps).map(scores).unzip();
        let merit = |(&accuracy, likelihood): (&f64, f64)| {
            let doubt = if doubted { ((accuracy * (1.0 - accuracy)).max(0.0) / graphs as f64).sqrt() } else { 0.0 };
            // Rounded, so that equal accuracies are equal however they were added up.
            Merit(((accuracy - doubt) * 1e9).round() as i64, likelihood)
        };
        let merits: Vec<Merit> = curve.iter().zip(likelihoods).map(merit).collect();
        let step = kept.as_ref().map_or_else(|| predicted_class(&merits), |kept| kept.0);
        let peak = |(holdout, trial): (&Holdout, &Trial)| {
            let truth = &holdout.held_out.classes;
            let most = trial.steps.iter().map(|scores| right_answers(scores.chunks(names.len()), truth)).max();
            most.unwrap_or(0) as f64 / truth.len() as f64
        };
        let peaks = group.iter().zip(&trials).filter(|_| !validating).map(peak).collect();
        let scores = trials.into_iter().map(|mut trial| trial.steps.swap_remove(step)).collect();
        Ok(Choice { candidate, step, merit: merits[step], scores, kept: kept.map(|kept| kept.1), curve, peaks })
    }

    /// Runs jobs, each for one candidate, on the workers. A candidate is prepared for its first job and dropped after
    /// its last, so jobs should come candidate by candidate. The first error stops the rest.
    pub fn run<J: Sync, T: Send>(
        &self,
        jobs: &[(usize, J)],
        work: impl Fn(&dyn Trainer, usize, &J) -> Result<T, TrainError> + Sync,
    ) -> Result<Vec<T>, TrainError> {
        let prepared: Vec<Mutex<Prepared>> = self.candidates.iter().map(|_| Mutex::default()).collect();
        jobs.iter().for_each(|job| lock(&prepared[job.0]).jobs_left += 1);
        let trainer = |candidate: usize| {
            let Prepared { jobs_left, shared } = &mut *lock(&prepared[candidate]);
            let trainer = match shared.take() {
                Some(trainer) => trainer,
                None => self.learner.prepare(self.search.data, &self.candidates[candidate])?.into(),
            };
            *jobs_left -= 1;
            *shared = (*jobs_left > 0).then(|| trainer.clone());
            Ok(trainer)
        };
        let (done, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        (self.search.progress)(0, jobs.len());
        let attempt = |(): &mut (), (candidate, job): &(usize, J)| {
            (!failed.load(Ordering::Relaxed)).then(|| {
                let result = trainer(*candidate).and_then(|trainer| work(&*trainer, *candidate, job));
                failed.fetch_or(result.is_err(), Ordering::Relaxed);
                (self.search.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, jobs.len());
                result
            })
        };
        parallel::map(self.search.data.workers(), jobs.iter(), || (), attempt).into_iter().flatten().collect()
    }
}

/// How many rows of scores predict their graph's class.
pub(super) fn right_answers<'a, T: PartialOrd + 'a>(
    rows: impl Iterator<Item = &'a [T]>,
    truth: impl IntoIterator<Item = &'a u32>,
) -> usize {
    rows.zip(truth).filter(|&(row, &class)| predicted_class(row) == class as usize).count()
}
