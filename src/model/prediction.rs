//! What a model says of a graph.

/// A model's answer for one graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// The place of the predicted class among the model's classes. No class has a higher score.
    pub class: usize,
    /// Each class's probability.
    pub scores: Vec<f64>,
}

impl Prediction {
    /// The prediction of the first class with the greatest score.
    pub(crate) fn new(scores: Vec<f64>) -> Self {
        Self { class: predicted_class(&scores), scores }
    }
}

/// The place of the first greatest score.
pub fn predicted_class<T: PartialOrd>(scores: &[T]) -> usize {
    (0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}
