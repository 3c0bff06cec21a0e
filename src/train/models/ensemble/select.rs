//! Choosing an ensemble's members and their blend.
//!
//! Each view's classifier is cross-validated along its values of C and keeps the best. Their held-out decision values
//! then decide the blend, and those with a weight in it are trained on all the graphs. Every limit is a number of
//! graphs, never a time, so the model does not depend on the machine.

use std::sync::Arc;

use rayon::prelude::*;

use super::counts::ViewCounts;
use super::tune::{Tuned, Tuning};
use crate::kernel::Kernel;
use crate::kernel::svm::{Blend, HeldOut};
use crate::model::Settings;
use crate::model::ensemble::{Design, Ensemble, Member};
use crate::train::data::Part;
use crate::train::error::TrainError;
use crate::train::judge::Judge;
use crate::train::learner::{Chosen, Fitted};
use crate::train::splits::{self, Holdout};
use crate::train::study::Study;

const INNER_FOLDS: usize = 5;

/// The cross-validation stops at about this many held-out graphs.
const HELD_OUT: usize = 4000;

/// With many classes it stops sooner, at about this many decision values.
const DECISIONS: usize = 1 << 22;

/// The outcome of a cross-validation.
pub(super) struct Selection {
    members: Vec<Tuned>,
    blend: Blend,
    /// For graphs without the labels or attributes of edges, if `blend` reads those.
    plain_blend: Option<Blend>,
    /// Each held-out graph's class probabilities, holdout after holdout.
    pub scores: Vec<Vec<f64>>,
}

/// Chooses the members and their blend within `train`, and trains them on it.
pub(super) fn fit(counts: &ViewCounts, study: Study, train: &Part) -> Result<Fitted, TrainError> {
    let holdouts = inner_holdouts(study, train)?;
    let selection = Selection::new(counts, study, &holdouts)?;
    let validation = Judge::new(study, &holdouts)?.validation(selection.scores.iter().map(Vec::as_slice));
    let chosen = Chosen { settings: selection.settings(), validation: Some(validation), curve: None };

    let Selection { members, blend, plain_blend, .. } = selection.without_idle_members();
    let scale = counts.scale(members.iter().map(|tuned| tuned.member.view), train);
    let stage = study.context.stage(members.len());
    let train_member = |tuned: &Tuned| {
        stage.run(|| counts.solve(tuned.member, &scale, train, &[], |problem| problem.fit_uncalibrated(tuned.c)))
    };
    let machines = members.par_iter().with_max_len(1).map(train_member).collect::<Result<_, _>>()?;

    let members: Vec<Member> = members.iter().map(|tuned| tuned.member).collect();
    let mut reading = counts.reading;
    if !members.iter().any(|member| member.view.reads_attributes()) {
        reading.attributes = 0;
    }
    let design = Design { kind: counts.kind, reading, scale, members, blend, plain_blend };
    let ensemble = Ensemble { design, trees: counts.tree_settings, classes: study.task.outputs(), machines };
    Ok(Fitted::new(Arc::new(ensemble), chosen, train))
}

/// As many of the inner folds as it takes to hold out enough graphs.
fn inner_holdouts(study: Study, train: &Part) -> Result<Vec<Holdout>, TrainError> {
    let classes = study.task.outputs();
    let seed = study.context.seed;
    let mut wanted = HELD_OUT.min(DECISIONS / (classes * (classes - 1) / 2));
    let mut holdouts = Vec::new();
    for Holdout { train, held_out } in study.holdouts(train, INNER_FOLDS)? {
        if wanted == 0 {
            break;
        }
        let held_out = splits::sample(&held_out, wanted, seed);
        wanted = wanted.saturating_sub(held_out.len());
        holdouts.push(Holdout { train, held_out });
    }
    Ok(holdouts)
}

impl Selection {
    /// Chooses by the scores on `holdouts`.
    pub fn new(counts: &ViewCounts, study: Study, holdouts: &[Holdout]) -> Result<Self, TrainError> {
        let members: Vec<_> = counts.views.iter().map(|&view| Member { view, kernel: Kernel::Minmax }).collect();
        let mut classes = Vec::new();
        for holdout in holdouts {
            classes.extend(holdout.held_out.classes()?);
        }
        let held_out = HeldOut { classes: &classes, class_weights: &study.class_weights(&holdouts[0].train)? };

        let stage = study.context.stage(members.len() * holdouts.len());
        let tuning = Tuning { counts, holdouts, held_out, stage: &stage };
        let members = members.into_par_iter().with_max_len(1).map(|member| tuning.tune(member));
        let members = members.collect::<Result<_, TrainError>>()?;
        Ok(Self::blended(members, held_out))
    }

    fn blended(members: Vec<Tuned>, held_out: HeldOut) -> Self {
        let reads_edges = |tuned: &Tuned| tuned.member.view.reads_edge_data();
        let fit = |with_edge_data: bool| {
            let offer = |tuned| (with_edge_data || !reads_edges(tuned)).then_some(&tuned.decisions[..]);
            Blend::fit(held_out, &members.iter().map(offer).collect::<Vec<_>>())
        };
        let blend = fit(true);
        let weighted = || members.iter().zip(blend.weights.iter().copied());
        let plain_blend = weighted().any(|(tuned, weight)| reads_edges(tuned) && weight > 0.0).then(|| fit(false));

        let pairs = blend.num_pairs();
        let score = |graph: usize| {
            let mean = |at: usize| weighted().map(|(tuned, weight)| weight * f64::from(tuned.decisions[at])).sum();
            let decisions: Vec<f64> = (graph * pairs..(graph + 1) * pairs).map(mean).collect();
            let mut scores = vec![0.0; held_out.class_weights.len()];
            blend.score(&decisions, &mut scores);
            scores
        };
        let scores = (0..held_out.classes.len()).map(score).collect();
        Self { members, blend, plain_blend, scores }
    }

    /// The weight and C of each member of the blend.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::new();
        for (tuned, &weight) in self.members.iter().zip(&self.blend.weights).filter(|&(_, &weight)| weight > 0.0) {
            let name = <&str>::from(tuned.member.view).to_owned();
            settings.insert(name, serde_json::json!({"weight": (weight * 100.0).round() / 100.0, "c": tuned.c}));
        }
        settings
    }

    /// Drops the members that have no weight in either blend.
    fn without_idle_members(mut self) -> Self {
        for at in (0..self.members.len()).rev() {
            if self.plain_blend.iter().chain([&self.blend]).all(|blend| blend.weights[at] <= 0.0) {
                self.members.remove(at);
                for blend in self.plain_blend.iter_mut().chain([&mut self.blend]) {
                    blend.weights.remove(at);
                }
            }
        }
        self
    }
}
