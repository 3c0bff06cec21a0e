//! What a training step takes beside its batch, and what it gives.

/// The numbers that change from step to step.
#[derive(Clone, Copy)]
pub struct Rates {
    /// Adam's.
    pub learning: f32,
    /// This step's share in the running average of the weights.
    pub averaging: f32,
}

/// What a batch gave before its step.
pub struct Outcome {
    pub loss: f32,
    /// The logarithms of the classes' scores, and the numbers in deviations, row after row.
    pub log_scores: Vec<f32>,
}
