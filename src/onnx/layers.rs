//! The layers that hold weights or behave differently in training.

use std::collections::HashMap;

use serde::Serialize;

use super::operators::{Members, VARIANCE_FLOOR};
use super::tensor::{Dimension, Tensor};

/// A named matrix of parameters or of batch-norm statistics.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Slot {
    pub name: String,
    pub shape: [usize; 2],
    #[serde(skip)]
    pub start: Start,
}

impl Slot {
    pub fn size(&self) -> usize {
        self.shape[0] * self.shape[1]
    }
}

/// A slot's values before training.
#[derive(Clone, Copy, Debug)]
pub(super) enum Start {
    Constant(f32),
    /// This value on the diagonal, and zero elsewhere.
    Diagonal(f32),
    /// Uniform between minus and plus this value.
    Uniform(f32),
}

/// Slots in the order that the forward pass asks for them, and the tensors that fill them.
#[derive(Default)]
pub(super) struct Slots {
    pub asked: Vec<Slot>,
    /// Empty in the first pass, which only learns what is asked for.
    pub values: Vec<Tensor>,
}

impl Slots {
    fn next(&mut self, name: String, shape: [usize; 2], start: Start) -> Tensor {
        let value = self.values.get(self.asked.len()).cloned();
        let value = value.unwrap_or_else(|| Tensor::input(&name, shape[0], shape[1]));
        self.asked.push(Slot { name, shape, start });
        value
    }
}

/// What a forward pass builds its layers with. Inputs and outputs have a row for each item and a column a feature.
#[derive(Default)]
pub struct Layers {
    pub(super) training: bool,
    /// Whether batches come padded, as `padding` describes.
    pub(super) padded: bool,
    pub(super) parameters: Slots,
    pub(super) statistics: Slots,
    /// In training, the batch's own value of each statistic.
    pub(super) observed: Vec<Tensor>,
    /// What batch normalisation runs over, along each axis.
    pub(super) members: HashMap<Dimension, Members>,
    /// Values that an explanation may show, by name.
    pub shown: Vec<(String, Tensor)>,
}

impl Layers {
    /// A matrix of parameters, which starts as PyTorch's weights of a linear layer of `inputs` inputs do.
    pub fn parameter(&mut self, name: &str, shape: [usize; 2], inputs: usize) -> Tensor {
        self.parameters.next(name.into(), shape, Start::Uniform((inputs as f32).sqrt().recip()))
    }

    /// The weights of a linear layer, a row an output. They start by Glorot and Bengio's rule, which suits tanh.
    pub fn glorot(&mut self, name: &str, shape: [usize; 2]) -> Tensor {
        self.parameters.next(name.into(), shape, Start::Uniform((6.0 / (shape[0] + shape[1]) as f32).sqrt()))
    }

    /// A square matrix of parameters, which starts as a multiple of the identity.
    pub fn diagonal(&mut self, name: &str, size: usize, value: f32) -> Tensor {
        self.parameters.next(name.into(), [size, size], Start::Diagonal(value))
    }

    /// Says that the axis `rows` has `each` rows for every index in `list`, and so where a padded batch's padding is.
    /// It must come before any batch normalisation along that axis.
    pub fn follow(&mut self, rows: impl Into<Dimension>, list: &Tensor, each: usize) {
        if self.padded {
            let rows = rows.into();
            let mask = if each == 1 { list.is_real() } else { list.is_real().widen(each) };
            self.members.insert(rows.clone(), Members::masked_by(mask.reshape(&[1.into(), rows])));
        }
    }

    /// A linear layer with a bias.
    pub fn linear(&mut self, name: &str, input: &Tensor, width: usize) -> Tensor {
        let inputs = input.length(1);
        let weight = self.parameter(&format!("{name}.weight"), [width, inputs], inputs);
        let bias = self.parameter(&format!("{name}.bias"), [1, width], inputs);
        input.product_plus(&weight.transpose(), Some(&bias))
    }

    /// A linear layer, plus `addend` if there is one, then batch normalisation and ReLU. The linear layer has no bias,
    /// which normalisation would cancel.
    pub fn linear_norm_relu(&mut self, name: &str, input: &Tensor, addend: Option<&Tensor>, width: usize) -> Tensor {
        let inputs = input.length(1);
        let weight = self.parameter(&format!("{name}.weight"), [width, inputs], inputs);
        let column =
            |slots: &mut Slots, part, start| slots.next(format!("{name}.{part}"), [width, 1], Start::Constant(start));
        let (scale, shift) = (column(&mut self.parameters, "scale", 1.0), column(&mut self.parameters, "shift", 0.0));
        let (mean, variance) =
            (column(&mut self.statistics, "mean", 0.0), column(&mut self.statistics, "variance", 1.0));
        if self.training {
            let mut sums = weight.product(&input.transpose());
            if let Some(addend) = addend {
                sums = sums + &addend.transpose();
            }
            let members = self.members.entry(sums.shape()[1].clone()).or_insert_with(|| {
                assert!(!self.padded, "{name} normalises along an axis whose padding is not known");
                Members::all_of(&sums)
            });
            let (normalised, observed) = sums.normalise_rows(&scale, &shift, members);
            self.observed.extend(observed);
            return normalised.relu().transpose();
        }
        // With its statistics fixed, normalisation folds into the linear layer.
        let factor = scale / &(&variance + VARIANCE_FLOOR).sqrt();
        let bias = shift - &(mean * &factor);
        let mut sums = input.product_plus(&(weight * &factor).transpose(), Some(&bias.transpose()));
        if let Some(addend) = addend {
            sums = sums + &(addend * &factor.transpose());
        }
        sums.relu()
    }

    /// In training, zeroes each element with probability `rate` and scales up the others.
    ///
    /// ONNX's own Dropout draws from a generator that no checkpoint can save. Here the batch supplies, under the name
    /// `seeds`, a uniform number for each row, and an element's draw is the fractional part of that number times its
    /// column's prime. So a training step is a pure function of its inputs.
    pub fn dropout(&mut self, seeds: &str, input: &Tensor, rate: f32) -> Tensor {
        if !self.training || rate == 0.0 {
            return input.clone();
        }
        let width = input.length(1);
        let is_prime = |n: &u32| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
        let primes = (100..).filter(is_prime).take(width).map(|prime| prime as f32).collect();
        let draws = Tensor::input(seeds, input.shape()[0].clone(), 1) * &Tensor::constant("", [1, width], primes);
        input * &(&(&draws.fraction() - rate).positive() * (1.0 / (1.0 - rate)))
    }
}
