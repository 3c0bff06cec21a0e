//! The columns that the regression fits, and the probabilities that its results stand for.

use faer::Mat;

use crate::model::Metric;
use crate::model::ridge::{Readout, Response};
use crate::train::calibrate::scaling;
use crate::train::data::Part;
use crate::train::error::TrainError;
use crate::train::splits::Holdout;
use crate::train::study::Study;

/// Standardised by `train`.
pub(super) fn of(train: &Part) -> Vec<Response> {
    let prior = train.prior();
    let mut responses = Vec::new();
    for column in train.task().columns() {
        for class in Response::classes(&column) {
            let mean = prior[column.scores.start + class.unwrap_or(0)];
            let deviation = match class {
                Some(_) if mean * (1.0 - mean) > 0.0 => (mean * (1.0 - mean)).sqrt(),
                Some(_) => 1.0,
                None => train.moments(column.index).deviation,
            };
            responses.push(Response { target: column.index, class, mean, deviation });
        }
    }
    responses
}

/// A row for each of the graphs at `places` in `part`, with the mean, 0, for a missing value.
pub(super) fn matrix(responses: &[Response], part: &Part, places: &[usize]) -> Mat<f64> {
    Mat::from_fn(places.len(), responses.len(), |row, at| responses[at].of(part.row(places[row])).unwrap_or(0.0))
}

/// The readout under which the `results` of the held-out graphs make their classes likeliest.
pub(super) fn calibrate(
    study: Study,
    holdouts: &[Holdout],
    responses: &[Response],
    results: &[f64],
) -> Result<Readout, TrainError> {
    let mut readout = Readout { responses: responses.to_vec(), scalings: Vec::new() };
    let outputs = study.task.outputs();
    let mut logits = vec![0.0; results.len() / responses.len() * outputs];
    for (results, logits) in results.chunks(responses.len()).zip(logits.chunks_mut(outputs)) {
        readout.logits(study.task, results, logits);
    }
    let train = &holdouts[0].train;
    let weights = study.calibration_weights(train)?;
    // Offsets move the boundary between classes, which least squares has already put where it suits plain accuracy.
    let with_offsets = study.metric(train) != Metric::Accuracy || weights.iter().any(|&weight| weight != weights[0]);
    for column in study.task.columns() {
        let truth = holdouts.iter().flat_map(|holdout| holdout.held_out.column(column.index));
        let known = truth.zip(logits.chunks(outputs)).filter(|(class, _)| !class.is_nan());
        readout.scalings.push(column.classes.map(|_| {
            let own: Vec<f64> = known.clone().flat_map(|(_, row)| &row[column.scores.clone()]).copied().collect();
            let classes: Vec<u32> = known.map(|(class, _)| class as u32).collect();
            scaling(&own, &classes, &weights[column.scores.clone()], with_offsets)
        }));
    }
    Ok(readout)
}
