//! Training a [kernel ridge model](crate::kernel::ridge), for any task and any number of graphs.
//!
//! 1. Some training graphs become the centres, and a sample of those weighs the views.
//! 2. The regression is solved for a few ridges without the held-out graphs, which choose one, choose how far
//!    the targets are pooled, and calibrate the scores.
//! 3. It is solved once more on all the training graphs.

mod centres;
mod design;
mod embedding;
mod pooling;
mod regression;
mod responses;
mod rows;
mod trial;
mod update;

use std::sync::Arc;

use serde_json::json;

pub(super) use design::{Terms, Views};
pub use embedding::{EmbeddingSpec, embedding};
pub(in crate::train) use update::{updatable, update};

use crate::kernel::ridge::product;
use crate::model::Settings;
use crate::model::ridge::Ridge;
use crate::train::data::Part;
use crate::train::error::TrainError;
use crate::train::judge::{Judge, Merit};
use crate::train::learner::{Chosen, Fitted};
use crate::train::splits::Holdout;
use crate::train::study::Study;
use centres::{CENTRES, MOST_EXACT};
use design::Design;
use regression::{Gaps, Regression};
use rows::KernelRows;
use trial::Trial;

const INNER_FOLDS: usize = 5;

/// No further fold is held out once there are so many held-out graphs.
const HELD_OUT: usize = 1500;

/// The ridges that are tried, as multiples of the one that suits the sample. The first is preferred.
const FOR_NUMBERS: [f64; 3] = [1.0, 0.25, 4.0];
/// The centres have far more of a rare class than the data does, so classes tend to need more.
const FOR_CLASSES: [f64; 3] = [1.0, 4.0, 16.0];

pub(super) struct Outcome {
    pub fitted: Fitted,
    /// On the held-out graphs.
    pub merit: Merit,
}

pub(super) fn fit(study: Study, train: &Part, terms: &Terms) -> Result<Outcome, TrainError> {
    let is_exact = train.len() <= MOST_EXACT;
    let holdouts = holdouts(study, train, is_exact)?;
    let responses = responses::of(train);
    let centres = match is_exact {
        true => train.clone(),
        false => centres::sample(&holdouts[0].train, &responses, CENTRES, study.context.seed),
    };
    let centres = centres::in_order(&centres);
    let stage = study.context.stage(3);
    let shared_trees = (is_exact && terms.reads_trees()).then_some(terms.trees);
    let sample = study.graphs.subset(&centres.indices, shared_trees, study.context)?;
    let Design { comparison, shares, ridge } =
        stage.run(|| design::choose(study, terms, &sample, &centres, &responses))?;
    let rows = KernelRows::new(study, &comparison, &sample, &centres.indices)?;
    drop(sample);
    let mut regression = Regression::new(rows, &responses, is_exact);

    let ridges = match &terms.ridges[..] {
        [] if study.task.columns().all(|column| column.classes.is_some()) => FOR_CLASSES.map(|by| by * ridge).to_vec(),
        [] => FOR_NUMBERS.map(|by| by * ridge).to_vec(),
        given => given.to_vec(),
    };
    let judge = Judge::new(study, &holdouts)?;
    let mut trial = Trial { study, holdouts: &holdouts, judge: &judge, regression: &mut regression };
    let best = stage.run(|| trial.best(&ridges, terms.ridges.is_empty()))?;
    let mut coefficients = match holdouts[0].train.len() == train.len() {
        true => best.coefficients,
        false => stage.run(|| regression.solve(train, best.ridge, Gaps::Skipped))?,
    };
    let factor = regression.into_factor().map(|factor| factor.to_bytes());

    let mut settings = Settings::from_iter(shares.into_iter().map(|(name, share)| (name, json!({"weight": share}))));
    settings.insert("centres".into(), centres.len().into());
    settings.insert("ridge".into(), format!("{:.2e}", best.ridge).parse::<f64>().ok().into());
    if let Some(pooling) = best.pooling {
        coefficients = product(coefficients.as_ref(), pooling.weights.as_ref());
        settings.insert("pooling".into(), pooling.strength.into());
    }
    let validation = judge.validation(best.scores.chunks(study.task.outputs()));
    let chosen = Chosen { settings, validation: Some(validation), curve: None };
    let coefficients = coefficients.col_iter().flat_map(|column| column.iter().copied()).collect();
    let model = Ridge {
        kind: terms.kind,
        task: study.task.clone(),
        comparison,
        readout: best.readout,
        coefficients,
        ridge: Some(best.ridge),
        factor,
    };
    let fitted = Fitted::new(Arc::new(model), chosen, train).with_held_out(&holdouts, best.scores);
    Ok(Outcome { fitted, merit: best.merit })
}

/// As many of the inner folds as it takes to hold out enough graphs. Beyond exact sizes, one.
fn holdouts(study: Study, train: &Part, is_exact: bool) -> Result<Vec<Holdout>, TrainError> {
    let mut holdouts: Vec<Holdout> = study.holdouts(train, if is_exact { INNER_FOLDS } else { 1 })?;
    let enough = HELD_OUT.div_ceil(holdouts[0].held_out.len());
    holdouts.truncate(if is_exact { enough } else { 1 });
    Ok(holdouts)
}
