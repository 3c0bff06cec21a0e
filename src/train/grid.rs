//! The choice among a grid of settings, by their scores on held-out graphs.
//!
//! Settings are searched in two ways. A *candidate* is trained from scratch: a height and a kernel, or a network's
//! shape. A *step* is a point that one training run passes on its way: a value of C, or an epoch. Every candidate that
//! is not screened out is tried on every holdout. The outcome depends neither on the workers nor on the order in which
//! trials end.

use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::context::Stage;
use super::data::Part;
use super::error::TrainError;
use super::judge::{Judge, Merit};
use super::learner::{Answers, Chosen, Curve, Fitted, Protocol};
use super::splits::{self, Holdout, Split};
use super::study::Study;
use crate::model::{Classifier, Settings, predicted_class};

/// Long shots are screened by training on so many graphs, and scoring so many others.
const SCREENING_TRAIN: usize = 1500;
const SCREENING_HELD_OUT: usize = 1000;

/// The settings that a model leaves to be chosen. Workers call its methods at the same time.
pub(super) trait Grid: Sync {
    /// At least one. Of two that score alike, the earlier wins.
    fn candidates(&self) -> Vec<Settings>;

    /// Whether a candidate is seldom the best. On validation sets, it then has to beat the others by more than one
    /// standard error, so that it does not win by luck. On many graphs, it first has to do so on a sample of them.
    fn is_long_shot(&self, _candidate: usize) -> bool {
        false
    }

    /// Whether its probabilities are to be rescaled to fit the held-out graphs.
    fn wants_calibration(&self) -> bool {
        false
    }

    /// How many folds of `train` choose the settings by default. With 1, a tenth of it is held out.
    fn inner_folds(&self, train: &Part) -> usize;

    /// The setting that changes from step to step.
    fn step_name(&self) -> &'static str;

    /// Its value at a step, counted from 0.
    fn step_value(&self, candidate: usize, step: usize) -> Value;

    /// Trains on the holdout's training graphs, and scores the others after every step.
    ///
    /// Under the nested protocol those are a validation set, which may end the run early. Under the paper's they are a
    /// test fold, and every step is run.
    fn trial(&self, candidate: usize, holdout: &Holdout, protocol: Protocol) -> Result<Trial, TrainError>;

    /// Trains on `train` up to and including `step`.
    fn fit(&self, candidate: usize, train: &Part, step: usize) -> Result<Arc<dyn Classifier>, TrainError>;
}

/// What one training run showed.
pub(super) struct Trial {
    /// For each step, at least one, a row of scores for each held-out graph.
    pub steps: Vec<Vec<f32>>,
    /// Where there is just one validation set, this is taken instead of choosing a step and calling [`Grid::fit`].
    pub kept: Option<Kept>,
}

/// The step that a run itself found best on its validation set, and the classifier as it was then.
pub(super) struct Kept {
    pub step: usize,
    pub classifier: Arc<dyn Classifier>,
}

/// Chooses the settings by holding out parts of `train`, and then trains on all of it.
pub(super) fn fit(grid: &dyn Grid, study: Study, train: &Part) -> Result<Fitted, TrainError> {
    let search = Search::new(grid, study, Protocol::Nested);
    let holdouts = search.inner_holdouts(train)?;
    search.fit(train, &holdouts, &study.context.stage(search.runs(&holdouts) + 1))
}

/// Trains and tests on each split.
pub(super) fn test(
    grid: &dyn Grid,
    study: Study,
    splits: &[Split],
    protocol: Protocol,
) -> Result<Vec<Answers>, TrainError> {
    let search = Search::new(grid, study, protocol);
    match protocol {
        Protocol::Nested => search.nested(splits),
        Protocol::Paper => search.paper(splits),
    }
}

struct Search<'a> {
    grid: &'a dyn Grid,
    study: Study<'a>,
    protocol: Protocol,
    candidates: Vec<Settings>,
}

/// A candidate at its best step on some holdouts.
struct Choice {
    candidate: usize,
    step: usize,
    merit: Merit,
    /// For each holdout, the held-out graphs' scores.
    scores: Vec<Vec<f32>>,
    kept: Option<Arc<dyn Classifier>>,
    /// The candidate's score after each step.
    curve: Vec<Option<f64>>,
    /// For each holdout, the plain accuracy at whichever step suits it best. Only test folds have it.
    peaks: Vec<Option<f64>>,
}

impl<'a> Search<'a> {
    fn new(grid: &'a dyn Grid, study: Study<'a>, protocol: Protocol) -> Self {
        Self { grid, study, protocol, candidates: grid.candidates() }
    }

    fn inner_holdouts(&self, train: &Part) -> Result<Vec<Holdout>, TrainError> {
        self.study.holdouts(train, self.grid.inner_folds(train))
    }

    fn runs(&self, holdouts: &[Holdout]) -> usize {
        self.candidates.len() * holdouts.len()
    }

    fn fit(&self, train: &Part, holdouts: &[Holdout], stage: &Stage) -> Result<Fitted, TrainError> {
        let judge = Judge::new(self.study, holdouts)?;
        let choice = self.choose(holdouts, &judge, stage)?;
        let classifier = stage.run(|| match &choice.kept {
            Some(kept) => Ok(kept.clone()),
            None => self.grid.fit(choice.candidate, train, choice.step),
        })?;
        let rows = choice.scores.iter().flat_map(|scores| scores.chunks(self.study.task.outputs()));
        let chosen = Chosen { validation: Some(judge.validation(rows)), ..self.chosen(&choice, &judge) };
        let scores = choice.scores.iter().flatten().map(|&score| score.into()).collect();
        let learned = if choice.kept.is_some() { &holdouts[0].train } else { train };
        let fitted = Fitted::new(classifier, chosen, learned).with_held_out(holdouts, scores);
        Ok(if self.grid.wants_calibration() { fitted.calibrated() } else { fitted })
    }

    fn nested(&self, splits: &[Split]) -> Result<Vec<Answers>, TrainError> {
        let inner = |split: &Split| match self.study.spec.inner_folds {
            None if !split.validation.is_empty() => Ok(split.validation.clone()),
            _ => self.inner_holdouts(&split.train),
        };
        let holdouts: Vec<Vec<Holdout>> = splits.iter().map(inner).collect::<Result<_, _>>()?;
        let stage = self.study.context.stage(holdouts.iter().map(|own| self.runs(own) + 1).sum());
        (splits.par_iter().zip(&holdouts).with_max_len(1))
            .map(|(split, holdouts)| self.fit(&split.train, holdouts, &stage)?.answer(self.study, split))
            .collect()
    }

    fn paper(&self, splits: &[Split]) -> Result<Vec<Answers>, TrainError> {
        let holdouts: Vec<Holdout> = splits.iter().map(Split::as_holdout).collect();
        let stage = self.study.context.stage(self.runs(&holdouts));
        let judge = Judge::new(self.study, &holdouts)?;
        let choice = self.choose(&holdouts, &judge, &stage)?;
        let widen = |row: &[f32]| row.iter().map(|&score| score.into()).collect();
        let answers = |(scores, &peak): (&Vec<f32>, _)| Answers {
            chosen: self.chosen(&choice, &judge),
            peak,
            calibration: Vec::new(),
            scores: scores.chunks(self.study.task.outputs()).map(widen).collect(),
        };
        Ok(choice.scores.iter().zip(&choice.peaks).map(answers).collect())
    }

    /// The long shots that would lose to another candidate on a sample of `holdout`, if that is large enough to sample.
    /// The others are close to each other too often for a sample to order them.
    fn screened_out(&self, holdout: &Holdout) -> Result<Vec<usize>, TrainError> {
        let all = 0..self.candidates.len();
        let (mut long_shots, favourites): (Vec<_>, Vec<_>) = all.clone().partition(|&one| self.grid.is_long_shot(one));
        let is_large = holdout.train.len() > SCREENING_TRAIN && holdout.held_out.len() >= SCREENING_HELD_OUT;
        if self.protocol == Protocol::Paper || !is_large || long_shots.is_empty() || favourites.is_empty() {
            return Ok(Vec::new());
        }
        let seed = self.study.context.seed;
        let sample = Holdout {
            train: splits::sample(&holdout.train, SCREENING_TRAIN, seed),
            held_out: splits::sample(&holdout.held_out, SCREENING_HELD_OUT, seed),
        };
        let judge = Judge::new(self.study, std::slice::from_ref(&sample))?;
        let best_merit = |candidate| {
            let trial = self.grid.trial(candidate, &sample, self.protocol)?;
            Ok(self.best_step(candidate, vec![trial], &judge).merit)
        };
        let merits: Vec<Merit> =
            all.into_par_iter().with_max_len(1).map(best_merit).collect::<Result<_, TrainError>>()?;
        long_shots.retain(|&long_shot| favourites.iter().any(|&favourite| merits[favourite] > merits[long_shot]));
        Ok(long_shots)
    }

    fn choose(&self, holdouts: &[Holdout], judge: &Judge, stage: &Stage) -> Result<Choice, TrainError> {
        let screened_out = self.screened_out(&holdouts[0])?;
        stage.skip(screened_out.len() * holdouts.len());
        let rest: Vec<usize> = (0..self.candidates.len()).filter(|one| !screened_out.contains(one)).collect();
        // Trials are large, so a candidate's are reduced to its best step as soon as it has them all.
        let try_candidate = |candidate| {
            let trial = |holdout| stage.run(|| self.grid.trial(candidate, holdout, self.protocol));
            let trials = holdouts.par_iter().with_max_len(1).map(trial).collect::<Result<_, _>>()?;
            Ok(self.best_step(candidate, trials, judge))
        };
        let choices = rest.into_par_iter().with_max_len(1).map(try_candidate);
        let better = |earlier: Choice, later: Choice| Ok(if later.merit > earlier.merit { later } else { earlier });
        choices.try_reduce_with(better).expect("a grid has a candidate")
    }

    fn best_step(&self, candidate: usize, mut trials: Vec<Trial>, judge: &Judge) -> Choice {
        let is_validating = self.protocol == Protocol::Nested;
        let kept = trials[0].kept.take().filter(|_| is_validating && trials.len() == 1);
        let steps = trials.iter().map(|trial| trial.steps.len()).min().unwrap_or(0);
        let score = |step: usize| judge.score(trials.iter().map(|trial| &trial.steps[step][..]));
        let scores: Vec<_> = (0..steps).map(score).collect();
        let is_doubted = is_validating && self.grid.is_long_shot(candidate);
        let merits: Vec<Merit> = scores.iter().map(|&score| judge.merit(score, is_doubted)).collect();
        let step = kept.as_ref().map_or_else(|| predicted_class(&merits), |kept| kept.step);
        let peak = |(holdout, trial): (usize, &Trial)| {
            trial.steps.iter().filter_map(|scores| judge.accuracy(holdout, scores)).reduce(f64::max)
        };
        Choice {
            candidate,
            step,
            merit: merits[step],
            kept: kept.map(|kept| kept.classifier),
            curve: scores.iter().map(|score| score.value).collect(),
            peaks: trials.iter().enumerate().filter(|_| !is_validating).map(peak).collect(),
            scores: trials.into_iter().map(|mut trial| trial.steps.swap_remove(step)).collect(),
        }
    }

    fn chosen(&self, choice: &Choice, judge: &Judge) -> Chosen {
        let setting = self.grid.step_name().to_owned();
        let value = |step| self.grid.step_value(choice.candidate, step);
        let mut settings = self.candidates[choice.candidate].clone();
        settings.insert(setting.clone(), value(choice.step));
        let point = |(step, &score): (usize, &Option<f64>)| value(step).as_f64().zip(score);
        let points: Vec<_> = choice.curve.iter().enumerate().filter_map(point).collect();
        let curve = (points.len() > 1).then_some(Curve { setting, metric: judge.metric(), points });
        Chosen { settings, validation: None, curve }
    }
}
