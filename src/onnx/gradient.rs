//! Reverse-mode differentiation.

use std::collections::HashMap;

use super::tensor::{Tensor, in_order};

/// The gradient of `loss`, a 1 × 1 matrix, with respect to each of `parameters`, on all of which it must depend.
///
/// Rules offer a gradient to every operand. Those that no parameter needs are never reached from an output, and so
/// never enter a graph.
pub(super) fn gradients(loss: &Tensor, parameters: &[Tensor]) -> Vec<Tensor> {
    let mut known = HashMap::from([(loss.identity(), Tensor::scalar(1.0))]);
    for tensor in in_order([loss]).into_iter().rev() {
        let (Some(rule), Some(gradient)) = (tensor.0.rule.get(), known.get(&tensor.identity())) else { continue };
        for (operand, share) in rule(tensor, gradient) {
            assert_eq!(operand.shape(), share.shape(), "a gradient has the shape of its tensor");
            known.entry(operand.identity()).and_modify(|sum| *sum = &*sum + &share).or_insert(share);
        }
    }
    let gradient =
        |parameter: &Tensor| known.get(&parameter.identity()).expect("the loss uses every parameter").clone();
    parameters.iter().map(gradient).collect()
}
