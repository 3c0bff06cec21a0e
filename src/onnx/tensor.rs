//! Symbolic tensors. Each remembers how it was computed, so a graph is just what its outputs can reach.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use super::proto::{self, Attribute, FLOAT, INT64};

/// The length of one axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    Fixed(usize),
    /// A length that each batch decides. Axes of one name have one length.
    Named(String),
}

impl From<usize> for Dimension {
    fn from(length: usize) -> Self {
        Self::Fixed(length)
    }
}

impl From<&str> for Dimension {
    fn from(name: &str) -> Self {
        Self::Named(name.into())
    }
}

/// Given a tensor and its gradient, the gradients that it passes on, each with the tensor that it belongs to.
pub(super) type Rule = Box<dyn Fn(&Tensor, &Tensor) -> Vec<(Tensor, Tensor)>>;

/// Where a tensor's values come from.
pub(super) enum Origin {
    Input { name: String, element: i32 },
    Constant(proto::Tensor),
    Operator { name: &'static str, inputs: Vec<Tensor>, attributes: Vec<Attribute>, output: usize, outputs: usize },
}

pub(super) struct Node {
    pub origin: Origin,
    pub shape: Vec<Dimension>,
    /// A tensor without a rule is a constant as far as gradients go.
    pub rule: OnceCell<Rule>,
}

/// A value in a graph: a matrix of floats, a stack of such matrices, or a list of indices. Clones are the same value.
#[derive(Clone)]
pub struct Tensor(pub(super) Rc<Node>);

impl Tensor {
    /// A matrix that each batch supplies.
    pub fn input(name: &str, rows: impl Into<Dimension>, columns: usize) -> Self {
        Self::new(Origin::Input { name: name.into(), element: FLOAT }, vec![rows.into(), columns.into()])
    }

    /// A list of indices that each batch supplies.
    pub fn indices(name: &str, length: impl Into<Dimension>) -> Self {
        Self::new(Origin::Input { name: name.into(), element: INT64 }, vec![length.into()])
    }

    pub fn scalar(value: f32) -> Self {
        Self::constant("", [1, 1], vec![value])
    }

    /// A stack of one identity matrix, which arithmetic repeats for every matrix of another stack.
    pub fn identities(size: usize) -> Self {
        let values = (0..size * size).map(|place| f32::from(place % (size + 1) == 0)).collect();
        Self::constant("", [size, size], values).view(1, &[size, size])
    }

    pub(super) fn ones(shape: [usize; 2]) -> Self {
        Self::constant("", shape, vec![1.0; shape[0] * shape[1]])
    }

    /// A matrix that is stored in the graph, under `name` unless that is empty.
    pub(super) fn constant(name: &str, shape: [usize; 2], values: Vec<f32>) -> Self {
        let dims = shape.map(|length| length as i64).into();
        let stored =
            proto::Tensor { name: name.into(), dims, data_type: FLOAT, float_data: values, int64_data: vec![] };
        Self::new(Origin::Constant(stored), shape.map(Dimension::Fixed).into())
    }

    /// A constant list of lengths or axes.
    pub(super) fn lengths(values: &[usize]) -> Self {
        Self::integers(values.iter().map(|&value| value as i64).collect())
    }

    pub(super) fn integers(int64_data: Vec<i64>) -> Self {
        let length = int64_data.len();
        let stored = proto::Tensor { dims: vec![length as i64], data_type: INT64, int64_data, ..Default::default() };
        Self::new(Origin::Constant(stored), vec![length.into()])
    }

    /// The one output of an ONNX operator, as yet without a gradient.
    pub(super) fn operator(
        name: &'static str,
        inputs: &[&Self],
        attributes: &[Attribute],
        shape: &[Dimension],
    ) -> Self {
        let inputs = inputs.iter().copied().cloned().collect();
        Self::new(Origin::Operator { name, inputs, attributes: attributes.into(), output: 0, outputs: 1 }, shape.into())
    }

    pub(super) fn new(origin: Origin, shape: Vec<Dimension>) -> Self {
        Self(Rc::new(Node { origin, shape, rule: OnceCell::new() }))
    }

    /// Says how gradients pass through this tensor. They may skip to any tensor that it was computed from.
    pub(super) fn with_rule(self, rule: impl Fn(&Self, &Self) -> Vec<(Self, Self)> + 'static) -> Self {
        assert!(self.0.rule.set(Box::new(rule)).is_ok(), "a tensor has one rule");
        self
    }

    pub fn shape(&self) -> &[Dimension] {
        &self.0.shape
    }

    /// The length of an axis that is the same in every batch.
    pub fn length(&self, axis: usize) -> usize {
        match &self.shape()[axis] {
            Dimension::Fixed(length) => *length,
            Dimension::Named(name) => panic!("the length of the axis {name} is not fixed"),
        }
    }

    /// Tells this tensor from all others that are alive.
    pub(super) fn identity(&self) -> *const Node {
        Rc::as_ptr(&self.0)
    }

    pub(super) fn inputs(&self) -> &[Self] {
        match &self.0.origin {
            Origin::Operator { inputs, .. } => inputs,
            _ => &[],
        }
    }
}

/// The outputs and all that they are computed from, each after its inputs.
pub(super) fn in_order<'a>(outputs: impl IntoIterator<Item = &'a Tensor>) -> Vec<&'a Tensor> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    for output in outputs {
        let mut stack = vec![(output, false)];
        while let Some((tensor, ready)) = stack.pop() {
            if ready {
                order.push(tensor);
            } else if seen.insert(tensor.identity()) {
                stack.push((tensor, true));
                stack.extend(tensor.inputs().iter().rev().map(|input| (input, false)));
            }
        }
    }
    order
}
