//! The operators that compute, each with its gradient. Those that only move elements are in `arrange`.

use std::ops::{Add, Div, Mul, Sub};

use super::proto::{Attribute, FLOAT};
use super::tensor::{Dimension, Origin, Tensor};

/// Added to a variance before its root is taken.
pub(super) const VARIANCE_FLOOR: f32 = 1e-5;

/// The columns that batch normalisation runs over.
///
/// Padding must be zero in its input, and is zero in its output. So the ReLU that follows passes no gradient there.
#[derive(Clone)]
pub(super) struct Members {
    /// As a 1 × 1 matrix.
    count: Tensor,
    /// Where there is padding, a row with 0 for it and 1 for the others.
    mask: Option<Tensor>,
}

impl Members {
    /// All the columns of a matrix. Reading their number off its shape would fall back from CUDA to the CPU.
    pub fn all_of(matrix: &Tensor) -> Self {
        Self { count: (&(&matrix.slice(0, 0..1) * 0.0) + 1.0).sum_along(&[1]), mask: None }
    }

    pub fn masked_by(mask: Tensor) -> Self {
        Self { count: mask.sum_along(&[1]), mask: Some(mask) }
    }
}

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
                self.$method(&Tensor::scalar(other).view(1, &vec![1; self.shape()[1..].len()]))
            }
        }
    };
}

arithmetic!(Add, add, |_, _, _, gradient| [gradient.clone(), gradient.clone()]);
arithmetic!(Sub, sub, |_, _, _, gradient| [gradient.clone(), gradient * -1.0]);
arithmetic!(Mul, mul, |left, right, _, gradient| [gradient * right, gradient * left]);
arithmetic!(Div, div, |_, right, output, gradient| [gradient / right, gradient * output / &(right * -1.0)]);

impl Tensor {
    /// The transpose of a matrix, which products take at no cost, or of each matrix of a stack.
    pub fn transpose(&self) -> Self {
        self.transpose_of().cloned().unwrap_or_else(|| {
            let mut shape = self.shape().to_vec();
            shape[self.shape().len() - 2..].reverse();
            let order = (shape.len() == 3).then(|| Attribute::integers("perm", &[0, 2, 1]));
            Self::operator("Transpose", &[self], order.as_slice(), &shape)
                .with_slope(|_, gradient| gradient.transpose())
        })
    }

    /// The product of two matrices, or of the corresponding matrices of two stacks.
    pub fn product(&self, other: &Self) -> Self {
        let ([count, rows, inner], [other_count, other_inner, columns]) = (self.shape(), other.shape()) else {
            return self.product_plus(other, None);
        };
        assert_eq!([count, inner], [other_count, other_inner], "the stacks of a product agree");
        let shape = [count.clone(), rows.clone(), columns.clone()];
        let (left, right) = (self.clone(), other.clone());
        Self::operator("MatMul", &[self, other], &[], &shape)
            .with_rule(move |_, gradient| left.factor_gradients(&right, gradient))
    }

    /// The matrix product plus `bias`, which is one row for all rows, or a whole matrix.
    pub fn product_plus(&self, other: &Self, bias: Option<&Self>) -> Self {
        assert_eq!(self.shape()[1], other.shape()[0], "the inner axes of a product agree");
        let flag = |name, factor: &Self| Attribute::integer(name, factor.transpose_of().is_some().into());
        let flags = [flag("transA", self), flag("transB", other)];
        let stored = [self, other].map(|factor| factor.transpose_of().unwrap_or(factor));
        let inputs: Vec<&Self> = stored.into_iter().chain(bias).collect();
        let shape = [self.shape()[0].clone(), other.shape()[1].clone()];
        let (left, right, bias) = (self.clone(), other.clone(), bias.cloned());
        Self::operator("Gemm", &inputs, &flags, &shape).with_rule(move |_, gradient| {
            let mut shares = left.factor_gradients(&right, gradient);
            shares.extend(bias.iter().map(|bias| (bias.clone(), gradient.sum_to(bias.shape()))));
            shares
        })
    }

    pub fn relu(&self) -> Self {
        self.map("Relu", &[]).with_slope(|output, gradient| gradient * &output.positive())
    }

    /// 1 where an element is above zero, and 0 elsewhere. It has no gradient.
    pub fn positive(&self) -> Self {
        // A hard sigmoid this steep is the step function, in one pass where Greater and Cast take two.
        self.map("HardSigmoid", &[Attribute::float("alpha", 1e38), Attribute::float("beta", 0.0)])
    }

    /// The greater of each two elements. On a tie, the gradient goes to this one.
    pub fn max(&self, other: &Self) -> Self {
        self + &(other - self).relu()
    }

    pub fn tanh(&self) -> Self {
        self.map("Tanh", &[]).with_slope(|output, gradient| gradient * &(Self::scalar(1.0) - &(output * output)))
    }

    /// Each row's sum, as a column.
    pub fn row_sums(&self) -> Self {
        self.product(&Self::ones([self.length(1), 1]))
    }

    /// A column, `width` times side by side. Arithmetic on this is faster than on a column that it must repeat.
    pub fn widen(&self, width: usize) -> Self {
        self.product(&Self::ones([1, width]))
    }

    /// 1 at the first greatest element of each row, and 0 elsewhere. Gradients pass straight through.
    pub fn hard_max(&self) -> Self {
        let (input, width) = (self.clone(), self.length(1));
        // ArgMax would need cuDNN.
        let inputs = vec![self.clone(), Self::lengths(&[1])];
        let origin = Origin::Operator { name: "TopK", inputs, attributes: vec![], output: 1, outputs: 2 };
        let places = Self::new(origin, vec![self.shape()[0].clone(), 1.into()]);
        let columns = Self::lengths(&(0..width).collect::<Vec<_>>());
        let chosen = Self::operator("Equal", &[&places, &columns], &[], self.shape());
        let ones = chosen.map("Cast", &[Attribute::integer("to", FLOAT.into())]);
        ones.with_rule(move |_, gradient| vec![(input.clone(), gradient.clone())])
    }

    pub fn sqrt(&self) -> Self {
        self.map("Sqrt", &[]).with_slope(|output, gradient| gradient / &(output * 2.0))
    }

    /// The logarithm of each row's softmax.
    pub fn log_softmax(&self) -> Self {
        self.map("LogSoftmax", &[])
            .with_slope(|output, gradient| gradient - &(output.map("Exp", &[]) * &gradient.sum_along(&[1])))
    }

    /// Each row's softmax.
    pub fn softmax(&self) -> Self {
        self.map("Softmax", &[])
            .with_slope(|output, gradient| (gradient - &(gradient * output).sum_along(&[1])) * output)
    }

    /// The sum of all products of corresponding elements, as a 1 × 1 matrix.
    pub fn dot(&self, other: &Self) -> Self {
        let (left, right) = (self.clone(), other.clone());
        let sum = (self * other).sum_along(&[0, 1]);
        sum.with_rule(move |_, gradient| vec![(left.clone(), &right * gradient), (right.clone(), &left * gradient)])
    }

    /// A column with 1 for each element of a list of indices that is not padding.
    pub(super) fn is_real(&self) -> Self {
        (&self.as_column().map("Cast", &[Attribute::integer("to", FLOAT.into())]) + 1.0).positive()
    }

    /// Batch normalisation of each row over the `members` of the batch, then its `scale` and `shift`. Also gives the rows' means
    /// and variances.
    ///
    /// Features lie along rows here because ONNX Runtime broadcasts and reduces along a row at twice the speed. The
    /// gradient is written out, as it takes half the passes that the primitives' rules would.
    pub(super) fn normalise_rows(&self, scale: &Self, shift: &Self, members: &Members) -> (Self, [Self; 2]) {
        let sum = |matrix: &Self| matrix.sum_along(&[1]);
        let masked = |matrix: Self| members.mask.iter().fold(matrix, |matrix, mask| matrix * mask);
        let count = members.count.clone();
        let mean = sum(self) / &count;
        let centred = masked(self - &mean);
        let variance = sum(&(&centred * &centred)) / &count;
        let deviation = (&variance + VARIANCE_FLOOR).sqrt();
        let factor = scale / &deviation;
        let (input, scale, shift, centre) = (self.clone(), scale.clone(), shift.clone(), mean.clone());
        // The gradient needs only the input, so that the centred matrix is never stored.
        let output = (&centred * &factor).broadcast("Add", &masked(shift.clone())).with_rule(move |_, gradient| {
            let to_shift = sum(gradient);
            let to_scale = (sum(&(gradient * &input)) - &(&to_shift * &centre)) / &deviation;
            let share = &factor / &(&count * -1.0);
            let slope = &to_scale * &share / &deviation;
            let offset = &to_shift * &share - &(&slope * &centre);
            let to_input = gradient * &factor + &(&input * &slope + &offset);
            vec![(input.clone(), to_input), (scale.clone(), to_scale), (shift.clone(), to_shift)]
        });
        (output, [mean, variance])
    }

    /// Each element's fractional part. It has no gradient.
    pub(super) fn fraction(&self) -> Self {
        self.broadcast("Sub", &self.map("Floor", &[]))
    }

    /// The rule of an operator through whose first input alone gradients pass.
    pub(super) fn with_slope(self, slope: impl Fn(&Self, &Self) -> Self + 'static) -> Self {
        self.with_rule(move |output, gradient| vec![(output.inputs()[0].clone(), slope(output, gradient))])
    }

    /// The gradients of the factors of a product, each computed in the layout that its factor is stored in.
    fn factor_gradients(&self, right: &Self, gradient: &Self) -> Vec<(Self, Self)> {
        vec![
            match self.transpose_of() {
                Some(stored) => (stored.clone(), right.product(&gradient.transpose())),
                None => (self.clone(), gradient.product(&right.transpose())),
            },
            match right.transpose_of() {
                Some(stored) => (stored.clone(), gradient.transpose().product(self)),
                None => (right.clone(), self.transpose().product(gradient)),
            },
        ]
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

    fn sum_along(&self, axes: &[usize]) -> Self {
        let mut shape = self.shape().to_vec();
        axes.iter().for_each(|&axis| shape[axis] = 1.into());
        Self::operator("ReduceSum", &[self, &Self::lengths(axes)], &[], &shape)
    }

    /// Sums over the axes along which a tensor of `shape` was repeated to match this one.
    fn sum_to(&self, shape: &[Dimension]) -> Self {
        let axes: Vec<usize> = (0..shape.len()).filter(|&axis| shape[axis] != self.shape()[axis]).collect();
        if axes.is_empty() { self.clone() } else { self.sum_along(&axes) }
    }
}
