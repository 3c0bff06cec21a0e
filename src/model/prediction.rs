//! What a model says of a graph.

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

/// A model's scores for one graph. [`Manifest::answers`](super::Manifest::answers) reads them target by target.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// For a single column of classes, the place of the predicted class among them. No class has a higher score.
    /// It is 0 for any other task.
    pub class: usize,
    /// Target after target: each class's probability, or the value of a number.
    pub scores: Vec<f64>,
}

/// What a prediction says of one target. It is serialised as the command prints it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer<'a> {
    /// Of a column of classes.
    Class {
        /// The first of the likeliest.
        class: &'a str,
        /// All of the target's classes.
        classes: &'a [String],
        /// The probability of each.
        scores: &'a [f64],
    },
    /// Of a column of numbers.
    Number {
        /// In the target's own units.
        value: f64,
        /// The low and high ends of a 90% interval, unless too few graphs were held out in training.
        interval: Option<[f64; 2]>,
    },
}

impl<'a> Answer<'a> {
    /// The predicted class, for a column of classes.
    pub fn class(self) -> Option<&'a str> {
        if let Self::Class { class, .. } = self { Some(class) } else { None }
    }

    /// The ends of the 90% interval, for a number that has one.
    pub fn interval(self) -> Option<[f64; 2]> {
        if let Self::Number { interval, .. } = self { interval } else { None }
    }
}

impl Serialize for Answer<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        match *self {
            Self::Class { class, classes, scores } => {
                fields.serialize_entry("class", class)?;
                fields.serialize_entry("scores", &ByName(classes.iter().zip(scores)))?;
            }
            Self::Number { value, interval } => {
                fields.serialize_entry("value", &value)?;
                fields.serialize_entry("low", &interval.map(|[low, _]| low))?;
                fields.serialize_entry("high", &interval.map(|[_, high]| high))?;
            }
        }
        fields.end()
    }
}

/// Names with their values, serialised as an object that keeps their order.
pub(crate) struct ByName<I>(pub I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for ByName<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// The place of the first greatest score.
pub fn predicted_class<T: PartialOrd>(scores: &[T]) -> usize {
    (0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}
