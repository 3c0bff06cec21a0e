//! Training `auto` and the baselines.
//!
//! Each view's classifier is cross-validated along its values of C and keeps the best. Their held-out decision values
//! then decide the blend, and those with a say in it are trained on all the graphs. Every limit is a number of graphs,
//! never a time, so the model does not depend on the machine.

mod corpus;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::search::right_answers;
use super::splits::{self, Holdout};
use super::{Part, Search, TrainError};
use crate::kernel::svm::{Blend, HeldOut};
use crate::kernel::views::{Scale, View};
use crate::kernel::{Kernel, Leaves, parallel};
use crate::model::ensemble::{Design, Ensemble, Member};
use crate::model::{Classifier, EnsembleKind, Settings, Validation, predicted_class};
use crate::sync::lock;
use crate::tree::TreeSettings;
pub(super) use corpus::Corpus;

const INNER_FOLDS: usize = 5;

/// The cross-validation stops at about this many held-out graphs.
const HELD_OUT: usize = 4000;

/// With many classes it stops sooner, at about this many decision values.
const DECISIONS: usize = 1 << 22;

/// The min-max kernel trains on a sample of at most this many graphs. With more, linear members train on them all.
const KERNEL_GRAPHS: usize = 20_000;

/// What the user has fixed.
#[derive(Clone, Copy, Debug)]
pub struct EnsembleOptions {
    pub kind: EnsembleKind,
    pub trees: TreeSettings,
    pub leaves: Leaves,
    /// Whether to read the nodes' attributes, where all graphs have the same number.
    pub attributes: bool,
    /// The most that one worker keeps of the Gram matrix.
    pub cache_bytes: usize,
}

/// The outcome of a cross-validation.
pub(super) struct Selection {
    /// Each member's C.
    members: Vec<(Member, f64)>,
    blend: Blend,
    plain_blend: Option<Blend>,
    /// Each held-out graph's class probabilities, holdout after holdout.
    pub scores: Vec<Vec<f64>>,
}

/// A trained ensemble.
pub(super) struct Tuned {
    pub classifier: Arc<dyn Classifier>,
    pub settings: Settings,
    pub validation: Validation,
}

/// The threads for one ensemble, and what to tell how many of its training runs are done, and out of how many.
#[derive(Clone, Copy)]
pub(super) struct Crew<'a> {
    pub workers: usize,
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

impl Crew<'_> {
    pub fn run<J: Sync, T: Send>(
        self,
        jobs: &[J],
        work: impl Fn(&J) -> Result<T, TrainError> + Sync,
    ) -> Result<Vec<T>, TrainError> {
        let done = AtomicUsize::new(0);
        (self.progress)(0, jobs.len());
        let work = |(): &mut (), job| {
            let result = work(job);
            (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, jobs.len());
            result
        };
        parallel::map(self.workers, jobs.iter(), || (), work).into_iter().collect()
    }
}

impl Selection {
    /// The weight and C of each member that has a say.
    pub fn settings(&self) -> Settings {
        let members = self.members.iter().zip(&self.blend.weights).filter(|member| *member.1 > 0.0);
        let entry = |(&(Member { view, kernel }, c), weight): (&(Member, f64), &f64)| {
            let view = serde_json::to_value(view).expect("a view is a name");
            let suffix = if kernel == Kernel::Linear { "_linear" } else { "" };
            let name = format!("{}{suffix}", view.as_str().unwrap_or_default());
            (name, serde_json::json!({"weight": (weight * 100.0).round() / 100.0, "c": c}))
        };
        members.map(entry).collect()
    }
}

impl Search<'_> {
    /// Chooses the members and their blend within `train`, and trains them on it.
    pub(super) fn tune(&self, corpus: &Corpus, train: &Part, crew: Crew) -> Result<Tuned, TrainError> {
        let classes = self.data.num_classes();
        let enough = HELD_OUT.min(DECISIONS / (classes * (classes - 1) / 2));
        let (mut holdouts, mut graphs) = (Vec::new(), 0);
        for Holdout { train, held_out } in splits::holdouts(train, self.inner_folds.unwrap_or(INNER_FOLDS), self.seed) {
            if graphs < enough {
                let held_out = splits::sample(&held_out, enough - graphs, self.seed);
                graphs += held_out.indices.len();
                holdouts.push(Holdout { train, held_out });
            }
        }
        let selection = self.select(corpus, &holdouts, train.indices.len(), crew)?;
        let truth = holdouts.iter().flat_map(|holdout| &holdout.held_out.classes);
        let right = right_answers(selection.scores.iter().map(Vec::as_slice), truth);
        let validation = Validation { accuracy: right as f64 / graphs as f64, graphs, folds: holdouts.len() };

        let settings = selection.settings();
        let Selection { members, mut blend, mut plain_blend, .. } = selection;
        let has_say = |at: &usize| plain_blend.iter().chain([&blend]).any(|blend| blend.weights[*at] > 0.0);
        let kept: Vec<usize> = (0..members.len()).filter(has_say).collect();
        for blend in plain_blend.iter_mut().chain([&mut blend]) {
            blend.weights = kept.iter().map(|&at| blend.weights[at]).collect();
        }
        let members: Vec<(Member, f64)> = kept.iter().map(|&at| members[at]).collect();
        let sample = splits::sample(train, KERNEL_GRAPHS, self.seed);
        let scale = corpus.scale(members.iter().map(|member| member.0.view), &sample);
        let machines = crew.run(&members, |&(member, c)| {
            let train = if member.kernel == Kernel::Linear { train } else { &sample };
            let weights = self.class_weights(train)?;
            Ok(corpus.with_problem(member, &scale, train, &[], &weights, |problem| problem.fit_uncalibrated(c)))
        })?;

        let members: Vec<Member> = members.into_iter().map(|member| member.0).collect();
        let mut reading = corpus.reading;
        if !members.iter().any(|member| member.view.reads_attributes()) {
            reading.attributes = 0;
        }
        let design = Design { kind: corpus.options.kind, reading, scale, members, blend, plain_blend };
        let classifier = Arc::new(Ensemble { design, trees: corpus.tree_settings(), classes, machines });
        Ok(Tuned { classifier, settings, validation })
    }

    /// Chooses by the scores on `holdouts`, for a model that is to train on so many `graphs`.
    pub(super) fn select(
        &self,
        corpus: &Corpus,
        holdouts: &[Holdout],
        graphs: usize,
        crew: Crew,
    ) -> Result<Selection, TrainError> {
        let mut members: Vec<Member> =
            corpus.views.iter().map(|&view| Member { view, kernel: Kernel::Minmax }).collect();
        if graphs > KERNEL_GRAPHS {
            let views = corpus.views.iter().filter(|view| matches!(view, View::Tree | View::Wl));
            members.extend(views.map(|&view| Member { view, kernel: Kernel::Linear }));
        }
        let paths: Vec<Vec<f64>> = members.iter().map(|&member| corpus.path(member, &holdouts[0].train)).collect();
        let classes: Vec<u32> = holdouts.iter().flat_map(|holdout| &holdout.held_out.classes).copied().collect();
        let class_weights = &self.class_weights(&holdouts[0].train)?;
        let held_out = HeldOut { classes: &classes, class_weights };
        let trial = |at: usize, Holdout { train, held_out }: &Holdout| {
            let (member, limit) =
                (members[at], if members[at].kernel == Kernel::Linear { graphs } else { KERNEL_GRAPHS });
            let train = &splits::sample(train, limit, self.seed);
            let scale: Scale = corpus.scale([member.view].into_iter(), train);
            self.class_weights(train).map(|weights| {
                corpus.with_problem(member, &scale, train, &held_out.indices, &weights, |problem| {
                    paths[at].iter().map(|&c| problem.held_out_decisions(c)).collect::<Vec<_>>()
                })
            })
        };
        let best = |path: &[f64], trials: BTreeMap<usize, Vec<Vec<f32>>>| {
            let joined = |step: usize| trials.values().map(|trial| &trial[step][..]).collect::<Vec<_>>().concat();
            let step = predicted_class(&(0..path.len()).map(|step| -held_out.loss(&joined(step))).collect::<Vec<_>>());
            (path[step], joined(step))
        };
        // With many classes trials are large, so a member's last one reduces them to those of its best C.
        let pending: Vec<Mutex<BTreeMap<_, _>>> = members.iter().map(|_| Mutex::default()).collect();
        let jobs: Vec<_> = (0..members.len()).flat_map(|at| (0..holdouts.len()).map(move |fold| (at, fold))).collect();
        let reduced = crew.run(&jobs, |&(at, fold)| {
            let (trial, mut trials) = (trial(at, &holdouts[fold])?, lock(&pending[at]));
            trials.insert(fold, trial);
            Ok((trials.len() == holdouts.len()).then(|| best(&paths[at], std::mem::take(&mut trials))))
        })?;
        let (costs, decisions): (Vec<f64>, Vec<Vec<f32>>) = reduced.into_iter().flatten().unzip();

        let reads_edges = |at: usize| members[at].view == View::EdgeLabels;
        let fit = |with_edge_labels: bool| {
            let offered =
                (0..members.len()).map(|at| (with_edge_labels || !reads_edges(at)).then(|| &decisions[at][..]));
            Blend::fit(held_out, &offered.collect::<Vec<_>>())
        };
        let blend = fit(true);
        let plain_blend = (0..members.len()).any(|at| reads_edges(at) && blend.weights[at] > 0.0).then(|| fit(false));
        let score = |row: usize| {
            let (pairs, mut scores) = (blend.num_pairs(), vec![0.0; class_weights.len()]);
            let mean = |at: usize| decisions.iter().zip(&blend.weights).map(|(all, w)| w * f64::from(all[at])).sum();
            blend.score(&(row * pairs..(row + 1) * pairs).map(mean).collect::<Vec<f64>>(), &mut scores);
            scores
        };
        let scores = (0..classes.len()).map(score).collect();
        Ok(Selection { members: members.into_iter().zip(costs).collect(), blend, plain_blend, scores })
    }
}
