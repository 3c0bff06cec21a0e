//! Adds graphs to a kernel ridge model, without those that it was trained on.
//!
//! The old graphs' loss is a quadratic around the old coefficients, whose matrix A the model keeps or its centres give.
//! With K the new graphs' kernel values and r their errors, the coefficients then change by (A + KᵀK)⁻¹ Kᵀr.

use std::sync::Arc;

use faer::{Mat, MatRef};

use super::centres::{self, CENTRES, MOST_EXACT};
use super::regression::{JITTER, clear_gaps, make_up_for_gaps, mean_share};
use super::responses;
use super::rows::KernelRows;
use crate::kernel::ridge::{Basis, Factor, Sums, product};
use crate::kernel::views::Subject;
use crate::model::ridge::{Comparison, Response, Ridge};
use crate::model::{Manifest, Model, Training};
use crate::train::data::{LoadedGraphs, Part};
use crate::train::error::TrainError;
use crate::train::study::Study;

pub(in crate::train) fn updatable(model: &Model) -> Result<&Ridge, TrainError> {
    model.classifier::<Ridge>().filter(|model| model.ridge.is_some()).ok_or(TrainError::NotUpdatable)
}

/// The views, their weights, the ridge and the calibration stay as they were chosen.
pub(in crate::train) fn update(
    study: Study,
    old: &Ridge,
    manifest: &Manifest,
    train: &Part,
) -> Result<Model, TrainError> {
    let responses = &old.readout.responses;
    let old_size = old.comparison.basis.num_centres();
    let is_exact = old.factor.is_none() && old_size + train.len() <= MOST_EXACT;
    let room = match old.factor {
        None if is_exact => train.len(),
        None => CENTRES.saturating_sub(old_size),
        Some(_) => 0,
    };
    let added = centres::in_order(&centres::sample(train, responses, room, study.context.seed));
    let sample = study.graphs.subset(&added.indices, None, study.context)?;
    let comparison = extended(study, &old.comparison, &sample)?;
    let size = comparison.basis.num_centres();
    let old_coefficients = MatRef::from_column_major_slice(&old.coefficients, old_size, responses.len());
    let mut coefficients = Mat::zeros(size, responses.len());
    coefficients.get_mut(..old_size, ..).copy_from(old_coefficients);

    let mut training = Training { graphs: manifest.training.graphs + train.len(), ..manifest.training.clone() };
    training.class_sizes.iter_mut().zip(train.counts()).for_each(|(size, more)| *size += more);
    training.settings.insert("centres".into(), size.into());
    training.data += &format!(", {}", study.graphs.name());
    let shares = shares_known(study, responses, &training);

    let mut sums = old_sums(old, &comparison.basis, mean_share(&shares))?;
    KernelRows::new(study, &comparison, &sample, &added.indices)?.pass(train, 0..train.len(), |places, kernel| {
        let mut errors =
            responses::matrix(responses, train, places) - product(kernel.transpose(), coefficients.as_ref());
        clear_gaps(errors.as_mut(), responses, train, places);
        sums.add(kernel, errors.as_ref());
    })?;
    let factor = Factor::of(&sums.gram);
    coefficients += make_up_for_gaps(factor.solve(sums.moments.as_ref()), &shares);

    let model = Ridge {
        kind: old.kind,
        task: old.task.clone(),
        comparison,
        readout: old.readout.clone(),
        coefficients: coefficients.col_iter().flat_map(|column| column.iter().copied()).collect(),
        ridge: old.ridge,
        factor: (!is_exact).then(|| factor.to_bytes()),
    };
    Ok(Model::new(Arc::new(model), old.task.clone(), manifest.calibration.clone(), training))
}

/// The `old` comparison, with the graphs of `sample` as further centres.
fn extended(study: Study, old: &Comparison, sample: &LoadedGraphs) -> Result<Comparison, TrainError> {
    sample.check(0..sample.len(), |graph| old.check(graph))?;
    let trees = old.trees.map(|settings| sample.trees(settings, study.context)).transpose()?;
    let subject = |at: usize| Subject::new(sample.graph(at), trees.as_ref().map(|trees| &trees[at]), old.reading);
    let basis = old.basis.extended(&Vec::from_iter((0..sample.len()).map(subject)), &old.scale);
    Ok(Comparison { trees: old.trees, reading: old.reading, scale: old.scale.clone(), basis })
}

/// For each response, the share of the old and new graphs that have it.
fn shares_known(study: Study, responses: &[Response], training: &Training) -> Vec<f64> {
    let share = |response: &Response| {
        let sizes =
            study.task.columns().nth(response.target).and_then(|column| training.class_sizes.get(column.scores));
        sizes.map_or(1.0, |sizes| sizes.iter().sum::<usize>() as f64 / training.graphs as f64)
    };
    responses.iter().map(share).collect()
}

/// Sums whose matrix is A, for the centres of `basis`.
fn old_sums(old: &Ridge, basis: &Basis, mean_share: f64) -> Result<Sums, TrainError> {
    let size = basis.num_centres();
    let responses = old.readout.responses.len();
    let mut sums = Sums::new(size, responses);
    if let Some(factor) = &old.factor {
        sums.gram = Factor::matrix_of(factor, size).ok_or(TrainError::NotUpdatable)?;
        return Ok(sums);
    }
    let own = basis.gram();
    let ridge = old.ridge.ok_or(TrainError::NotUpdatable)? / mean_share;
    let jitter = |row, column| if row == column { JITTER } else { 0.0 };
    sums.gram = Mat::from_fn(size, size, |row, column| ridge * (own[(row, column)] + jitter(row, column)));
    let old_size = old.comparison.basis.num_centres();
    sums.add(own.get(.., ..old_size), Mat::zeros(old_size, responses).as_ref());
    Ok(sums)
}
