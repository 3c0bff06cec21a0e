//! The operators on tensors, each with its gradient.

use std::ops::{Add, Div, Mul, Sub};

use super::proto::{Attribute, FLOAT};
use super::tensor::{Dimension, Origin, Tensor};

/// Added to a variance before its root is taken.
pub(super) const VARIANCE_FLOOR: f32 = 1e-5;

/// Element-wise arithmetic, in which an axis of length 1 repeats, and each operand's gradient before that is undone.
macro_rules! arithmetic {
    ($trait:ident, $method:ident, |$left:pat_param, $right:pat_param, $output:pat_param, $gradient:ident| $shares:expr) => {
        impl $trait<&Tensor> for &Tensor {
            type Output = Tensor;

            fn $method(self, other: &Tensor) -> Tensor {
                self.broadcast(stringify!($trait), other).with_rule(|output, $gradient| {
                    let [left, right] = output.inputs() else { unreachable!() };
                    let ($left, $right, $output) = (left, right, output);
                    let shares: [Tensor; 2] = $shares;
                    let pairs = [left, right].into_iter().zip(shares);
                    pairs.map(|(operand, share)| (operand.clone(), share.sum_to(operand.shape()))).collect()
                })
            }
        }

        impl $trait<&Tensor> for Tensor {
            type Output = Tensor;

            fn $method(self, other: &Tensor) -> Tensor {
                (&self).$method(other)
            }
        }

        impl $trait<f32> for &Tensor {
            type Output = Tensor;

            fn $method(self, other: f32) -> Tensor {
                self.$method(&Tensor::scalar(other))
            }
        }
    };
}

arithmetic!(Add, add, |_, _, _, gradient| [gradient.clone(), gradient.clone()]);
arithmetic!(Sub, sub, |_, _, _, gradient| [gradient.clone(), gradient * -1.0]);
arithmetic!(Mul, mul, |left, right, _, gradient| [gradient * right, gradient * left]);
arithmetic!(Div, div, |_, right, output, gradient| [gradient / right, gradient * output / &(right * -1.0)]);

impl Tensor {
    /// The transpose. Products take it at no cost.
    pub fn transpose(&self) -> Self {
        self.transpose_of().cloned().unwrap_or_else(|| {
            let shape = [self.shape()[1].clone(), self.shape()[0].clone()];
            Self::operator("Transpose", &[self], &[], &shape).with_slope(|_, gradient| gradient.transpose())
        })
    }

    /// The matrix product.
    pub fn product(&self, other: &Self) -> Self {
        self.product_plus(other, None)
    }

    /// The matrix product, with `bias` added to every row.
    pub fn product_plus(&self, other: &Self, bias: Option<&Self>) -> Self {
        assert_eq!(self.shape()[1], other.shape()[0], "the inner axes of a product agree");
        let flag = |name, factor: &Self| Attribute::integer(name, factor.transpose_of().is_some().into());
        let flags = [flag("transA", self), flag("transB", other)];
        let stored = [self, other].map(|factor| factor.transpose_of().unwrap_or(factor));
        let inputs: Vec<&Self> = stored.into_iter().chain(bias).collect();
        let shape = [self.shape()[0].clone(), other.shape()[1].clone()];
        let (left, right, bias) = (self.clone(), other.clone(), bias.cloned());
        Self::operator("Gemm", &inputs, &flags, &shape).with_rule(move |_, gradient| {
            // Each gradient is computed in the layout that its factor is stored in.
            let mut shares = vec![
                match left.transpose_of() {
                    Some(stored) => (stored.clone(), right.product(&gradient.transpose())),
                    None => (left.clone(), gradient.product(&right.transpose())),
                },
                match right.transpose_of() {
                    Some(stored) => (stored.clone(), gradient.transpose().product(&left)),
                    None => (right.clone(), left.transpose().product(gradient)),
                },
            ];
            shares.extend(bias.iter().map(|bias| (bias.clone(), gradient.sum_to(bias.shape()))));
            shares
        })
    }

    pub fn relu(&self) -> Self {
        // A hard sigmoid this steep is the step function, in one pass where Greater and Cast take two.
        let step = [Attribute::float("alpha", 1e38), Attribute::float("beta", 0.0)];
        self.map("Relu", &[]).with_slope(move |output, gradient| gradient * &output.map("HardSigmoid", &step))
    }

    pub fn sqrt(&self) -> Self {
        self.map("Sqrt", &[]).with_slope(|output, gradient| gradient / &(output * 2.0))
    }

    /// The logarithm of each row's softmax.
    pub fn log_softmax(&self) -> Self {
        self.map("LogSoftmax", &[])
            .with_slope(|output, gradient| gradient - &(output.map("Exp", &[]) * &gradient.reduce("ReduceSum", &[1])))
    }

    /// Each row's softmax.
    pub fn softmax(&self) -> Self {
        self.map("Softmax", &[])
            .with_slope(|output, gradient| (gradient - &(gradient * output).reduce("ReduceSum", &[1])) * output)
    }

    /// The sum of all products of corresponding elements, as a 1 × 1 matrix.
    pub fn dot(&self, other: &Self) -> Self {
        let (left, right) = (self.clone(), other.clone());
        let sum = (self * other).reduce("ReduceSum", &[0, 1]);
        sum.with_rule(move |_, gradient| vec![(left.clone(), &right * gradient), (right.clone(), &left * gradient)])
    }

    /// The rows at `indices`, out of a fixed number of rows.
    pub fn gather(&self, indices: &Self) -> Self {
        let (rows, indices) = (self.length(0), indices.clone());
        let extent = Self::lengths(&[rows, 1]);
        self.rows_at(&indices).with_slope(move |_, gradient| gradient.scatter(&indices, &extent, rows.into()))
    }

    /// Adds row `i` into row `segments[i]` of a matrix of zeros, which has a row for each element of the list `like`.
    pub fn segment_sum(&self, segments: &Self, like: &Self) -> Self {
        let extent = Self::operator("Shape", &[&like.as_column()], &[], &[2.into()]);
        let (rows, segments) = (self.clone(), segments.clone());
        let sums = self.scatter(&segments, &extent, like.shape()[0].clone());
        sums.with_rule(move |_, gradient| vec![(rows.clone(), gradient.rows_at(&segments))])
    }

    /// Matrices end to end along `axis`, on which their lengths are fixed.
    pub fn concatenate(parts: &[Self], axis: usize) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        let lengths: Vec<usize> = parts.iter().map(|part| part.length(axis)).collect();
        let mut shape = parts[0].shape().to_vec();
        shape[axis] = lengths.iter().sum::<usize>().into();
        let inputs: Vec<&Self> = parts.iter().collect();
        Self::operator("Concat", &inputs, &[Attribute::integer("axis", axis as i64)], &shape).with_rule(
            move |output, gradient| output.inputs().iter().cloned().zip(gradient.split(&lengths, axis)).collect(),
        )
    }

    /// Batch normalisation of each row, then its `scale` and `shift`. Also gives the rows' means and variances.
    ///
    /// Features lie along rows here because ONNX Runtime broadcasts and reduces along a row at twice the speed. The
    /// gradient is written out, as it takes half the passes that the primitives' rules would.
    pub(super) fn normalise_rows(&self, scale: &Self, shift: &Self) -> (Self, [Self; 2]) {
        let mean = self.reduce("ReduceMean", &[1]);
        let centred = self - &mean;
        let variance = (&centred * &centred).reduce("ReduceMean", &[1]);
        let floored = &variance + VARIANCE_FLOOR;
        let deviation = floored.sqrt();
        let factor = scale / &deviation;
        let (input, scale, shift) = (self.clone(), scale.clone(), shift.clone());
        let output = (&centred * &factor).broadcast("Add", &shift).with_rule(move |_, gradient| {
            let aligned = gradient * &centred;
            let along = &centred * &(aligned.reduce("ReduceMean", &[1]) / &floored);
            vec![
                (input.clone(), (gradient - &gradient.reduce("ReduceMean", &[1]) - &along) * &factor),
                (scale.clone(), aligned.reduce("ReduceSum", &[1]) / &deviation),
                (shift.clone(), gradient.reduce("ReduceSum", &[1])),
            ]
        });
        (output, [mean, variance])
    }

    /// 1 where the fractional part of an element is at least `threshold`, and 0 elsewhere. It has no gradient.
    pub(super) fn fraction_at_least(&self, threshold: f32) -> Self {
        let fraction = self - &self.map("Floor", &[]);
        let above = fraction.broadcast("GreaterOrEqual", &Self::scalar(threshold));
        above.map("Cast", &[Attribute::integer("to", FLOAT.into())])
    }

    /// Pieces of the given lengths along `axis`. They have no gradient.
    pub(super) fn split(&self, lengths: &[usize], axis: usize) -> Vec<Self> {
        let inputs = vec![self.clone(), Self::lengths(lengths)];
        let piece = |(output, &length): (usize, &usize)| {
            let mut shape = self.shape().to_vec();
            shape[axis] = length.into();
            let (inputs, attributes) = (inputs.clone(), vec![Attribute::integer("axis", axis as i64)]);
            Self::new(Origin::Operator { name: "Split", inputs, attributes, output, outputs: lengths.len() }, shape)
        };
        lengths.iter().enumerate().map(piece).collect()
    }

    /// The same elements in another fixed shape. Where that takes an operator, it has no gradient.
    pub(super) fn reshape(&self, shape: [usize; 2]) -> Self {
        if [self.length(0), self.length(1)] == shape {
            return self.clone();
        }
        Self::operator("Reshape", &[self, &Self::lengths(&shape)], &[], &shape.map(Dimension::Fixed))
    }

    /// The rule of an operator through whose first input alone gradients pass.
    fn with_slope(self, slope: impl Fn(&Self, &Self) -> Self + 'static) -> Self {
        self.with_rule(move |output, gradient| vec![(output.inputs()[0].clone(), slope(output, gradient))])
    }

    fn transpose_of(&self) -> Option<&Self> {
        matches!(self.0.origin, Origin::Operator { name: "Transpose", .. }).then(|| &self.inputs()[0])
    }

    fn map(&self, name: &'static str, attributes: &[Attribute]) -> Self {
        Self::operator(name, &[self], attributes, self.shape())
    }

    fn broadcast(&self, name: &'static str, other: &Self) -> Self {
        let longer = |pair| match pair {
            (length, &Dimension::Fixed(1)) | (&Dimension::Fixed(1), length) => Dimension::clone(length),
            (left, right) if left == right => left.clone(),
            _ => panic!("{name} of the shapes {:?} and {:?}", self.shape(), other.shape()),
        };
        let shape: Vec<Dimension> = self.shape().iter().zip(other.shape()).map(longer).collect();
        Self::operator(name, &[self, other], &[], &shape)
    }

    fn reduce(&self, name: &'static str, axes: &[usize]) -> Self {
        let mut shape = self.shape().to_vec();
        axes.iter().for_each(|&axis| shape[axis] = 1.into());
        Self::operator(name, &[self, &Self::lengths(axes)], &[], &shape)
    }

    /// Sums over the axes along which a tensor of `shape` was repeated to match this one.
    fn sum_to(&self, shape: &[Dimension]) -> Self {
        let axes: Vec<usize> = (0..shape.len()).filter(|&axis| shape[axis] != self.shape()[axis]).collect();
        if axes.is_empty() { self.clone() } else { self.reduce("ReduceSum", &axes) }
    }

    fn as_column(&self) -> Self {
        Self::operator("Unsqueeze", &[self, &Self::lengths(&[1])], &[], &[self.shape()[0].clone(), 1.into()])
    }

    fn rows_at(&self, indices: &Self) -> Self {
        Self::operator("Gather", &[self, indices], &[], &[indices.shape()[0].clone(), self.shape()[1].clone()])
    }

    /// Adds row `i` into row `indices[i]` of zeros. `extent` holds the number of those rows, and 1.
    ///
    /// ScatterND is the fast operator for this, but its CPU kernel loses sums when a session has several threads, as
    /// it has by default. So files hold ScatterElements, which our own one-thread sessions replace on loading.
    fn scatter(&self, indices: &Self, extent: &Self, rows: Dimension) -> Self {
        let width = self.length(1);
        let shape = [rows, width.into()];
        let zeros = Self::operator("Expand", &[&Self::constant("", [1, width], vec![0.0; width]), extent], &[], &shape);
        let places = Self::operator("Expand", &[&indices.as_column(), &Self::lengths(&[1, width])], &[], self.shape());
        Self::operator("ScatterElements", &[&zeros, &places, self], &[Attribute::text("reduction", "add")], &shape)
    }
}
