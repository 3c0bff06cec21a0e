//! Adam (Kingma and Ba, 2015) with its usual constants, on all parameters as one column.

use super::tensor::Tensor;

const DECAYS: [f32; 2] = [0.9, 0.999];
/// One minus each decay, which single precision would not compute exactly.
const GAINS: [f32; 2] = [0.1, 0.001];
const EPSILON: f32 = 1e-8;
/// Added to every gradient. The moments of a parameter that gets no gradient, such as a rare label's, would otherwise
/// decay into subnormal numbers, on which many processors are a hundred times slower.
const GRADIENT_FLOOR: f32 = 1e-16;

/// What Adam keeps between steps. All of it starts at zero.
pub(super) struct Moments {
    /// Decayed sums of the gradients.
    pub first: Tensor,
    /// Decayed sums of their squares.
    pub second: Tensor,
    /// The total weight in each of those two sums. Dividing by it is Adam's bias correction.
    pub weights: Tensor,
}

/// The parameters and moments after one step.
pub(super) fn step(parameters: &Tensor, gradients: &Tensor, moments: &Moments, rate: &Tensor) -> (Tensor, Moments) {
    let gradients = gradients + GRADIENT_FLOOR;
    let first = &moments.first * DECAYS[0] + &gradients;
    let second = &moments.second * DECAYS[1] + &(&gradients * &gradients);
    let weights = &(&moments.weights - &(&moments.weights * &Tensor::constant("", [2, 1], GAINS.into()))) + 1.0;
    // The corrections go into the two scalars, which saves two passes over the parameters.
    let [first_weight, second_weight] = &weights.split(&[1, 1], 0)[..] else { unreachable!() };
    let root = second_weight.sqrt();
    let change = &first * &(rate * &root / first_weight) / &(second.sqrt() + &(&root * EPSILON));
    (parameters - &change, Moments { first, second, weights })
}
