//! A graph's targets on their way into the loss.

use super::error::NetworkError;
use crate::model::network::Heads;
use crate::model::{Column, predicted_class};
use crate::onnx::{Batch, Head};
use crate::train::data::Part;

/// No class has this place, and as a number's bits it is NaN.
const MISSING: u32 = u32::MAX;

/// The heads of a network that trains on `train`, whose numbers set the scales.
pub(super) fn heads(train: &Part) -> Result<Heads, NetworkError> {
    let head = |column: Column| {
        if let Some(names) = column.classes {
            return Ok(Head::Classes(names.len()));
        }
        let moments = train.moments(column.index);
        let is_single = (moments.mean as f32).is_finite() && (moments.deviation as f32).is_normal();
        let head = Head::Number { mean: moments.mean, deviation: moments.deviation };
        is_single.then_some(head).ok_or_else(|| NetworkError::Scale(column.name.into()))
    };
    train.task().columns().map(head).collect::<Result<Vec<_>, _>>().map(Heads::from)
}

/// A word for each target: a class's place, or the bits of a standardised number. If graphs have weights, the bits
/// of its own follow.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Truth(pub Box<[u32]>);

/// A target that a graph has.
struct Known {
    /// The place in a row of scores of its class or number.
    output: usize,
    head: Head,
    /// A number, standardised.
    value: f32,
}

impl Truth {
    pub fn new(heads: &Heads, part: &Part, place: usize) -> Self {
        let word = |(head, &value): (&Head, &f64)| match *head {
            Head::Classes(count) if value < count as f64 => value as u32,
            Head::Number { mean, deviation } if !value.is_nan() => (((value - mean) / deviation) as f32).to_bits(),
            _ => MISSING,
        };
        let weight = part.weight(place).map(|weight| (weight as f32).to_bits());
        Self(heads.iter().zip(part.row(place)).map(word).chain(weight).collect())
    }

    fn weight(&self, heads: &Heads) -> f64 {
        self.0.get(heads.len()).map_or(1.0, |&bits| f32::from_bits(bits).into())
    }

    fn known(&self, heads: &Heads) -> impl Iterator<Item = Known> {
        heads.placed().zip(&self.0).filter(|(_, word)| **word != MISSING).map(|((first, head), &word)| match head {
            Head::Classes(_) => Known { output: first + word as usize, head, value: 0.0 },
            Head::Number { .. } => Known { output: first, head, value: f32::from_bits(word) },
        })
    }

    /// Whether a row of scores for a single column of classes has the right one first.
    pub fn is_predicted_by(&self, scores: &[f32]) -> bool {
        predicted_class(scores) == self.0[0] as usize
    }

    /// The loss of each target that it has, given a row of scores.
    pub fn losses(&self, heads: &Heads, scores: &[f32]) -> impl Iterator<Item = f64> {
        self.known(heads).map(|known| match known.head {
            Head::Classes(_) => -f64::from(scores[known.output].max(f32::MIN_POSITIVE)).ln(),
            Head::Number { mean, deviation } => {
                ((f64::from(scores[known.output]) - mean) / deviation - f64::from(known.value)).powi(2)
            }
        })
    }
}

/// The loss of one batch: a weighted mean over the targets that its graphs have.
pub(super) struct Loss<'a> {
    heads: &'a Heads,
    /// For each place in a row of scores.
    weights: &'a [f64],
    total: f64,
}

impl<'a> Loss<'a> {
    pub fn new<'b>(heads: &'a Heads, weights: &'a [f64], truths: impl Iterator<Item = &'b Truth>) -> Self {
        let terms = |truth: &'b Truth| truth.known(heads).map(move |known| truth.weight(heads) * weights[known.output]);
        let total = truths.flat_map(terms).sum();
        Self { heads, weights, total }
    }

    /// Supplies the inputs `targets` and `values` for some of the batch's graphs.
    pub fn fill<'b>(&self, batch: &mut Batch, truths: impl ExactSizeIterator<Item = &'b Truth>) {
        let width = self.weights.len();
        let mut targets = vec![0.0; truths.len() * width];
        let mut values = targets.clone();
        for (row, truth) in truths.enumerate() {
            for Known { output, value, .. } in truth.known(self.heads) {
                targets[row * width + output] = (truth.weight(self.heads) * self.weights[output] / self.total) as f32;
                values[row * width + output] = value;
            }
        }
        batch.matrix("targets", width, targets);
        batch.matrix("values", width, values);
    }
}
