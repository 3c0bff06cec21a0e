//! The operators that pick, add up and regroup rows and columns, each with its gradient.

use std::ops::Range;

use super::proto::Attribute;
use super::tensor::{Dimension, Origin, Tensor};

/// With more inputs, CUDA's Concat uploads a list of them at each run, which a captured graph cannot replay.
const MAX_CONCATENATED: usize = 32;

impl Tensor {
    /// The rows at `indices`.
    pub fn gather(&self, indices: &Self) -> Self {
        let (zeros, indices) = (self.zeros(self.length(1)), indices.clone());
        self.rows_at(&indices).with_slope(move |_, gradient| zeros.scatter(&indices, gradient))
    }

    /// Adds row `i` into row `segments[i]` of a matrix of zeros, which is as long as the list or column `like`.
    pub fn segment_sum(&self, segments: &Self, like: &Self) -> Self {
        let (rows, segments) = (self.clone(), segments.clone());
        let sums = like.zeros(self.length(1)).scatter(&segments, self);
        sums.with_rule(move |_, gradient| vec![(rows.clone(), gradient.rows_at(&segments))])
    }

    /// Each matrix of this stack times its segment's matrix in the stack `others`.
    pub fn segment_product(&self, others: &Self, segments: &Segments) -> Self {
        let (left, right, segments) = (self.clone(), others.clone(), segments.clone());
        self.product(&others.pick(&segments.of)).with_faster_rule(move |gradient| {
            let to_left = gradient.segment_product(&right.transpose(), &segments);
            vec![(left.clone(), to_left), (right.clone(), left.segment_moments(gradient, &segments))]
        })
    }

    /// For each segment, the sum of the transposes of its matrices in this stack times those in `other`.
    pub fn segment_moments(&self, other: &Self, segments: &Segments) -> Self {
        let (left, right, segments) = (self.clone(), other.clone(), segments.clone());
        self.transpose().product(other).add_up(&segments).with_faster_rule(move |gradient| {
            let to_left = right.segment_product(&gradient.transpose(), &segments);
            vec![(left.clone(), to_left), (right.clone(), left.segment_product(gradient, &segments))]
        })
    }

    /// The matrices of a stack at `indices`.
    pub fn pick(&self, indices: &Self) -> Self {
        self.by_matrix(|rows| rows.gather(indices))
    }

    /// The sum of each segment's matrices in a stack.
    pub fn add_up(&self, segments: &Segments) -> Self {
        self.by_matrix(|rows| rows.segment_sum(&segments.of, &segments.like))
    }

    /// Applies an operation on rows to the matrices of a stack.
    fn by_matrix(&self, operation: impl Fn(Self) -> Self) -> Self {
        let (rows, columns) = (self.length(1), self.length(2));
        let result = operation(self.view(self.shape()[0].clone(), &[rows * columns]));
        result.view(result.shape()[0].clone(), &[rows, columns])
    }

    /// The same value, with a rule for gradients in place of those of the operators that made it.
    fn with_faster_rule(&self, rule: impl Fn(&Self) -> Vec<(Self, Self)> + 'static) -> Self {
        Self::operator("Identity", &[self], &[], self.shape()).with_rule(move |_, gradient| rule(gradient))
    }

    /// The product of a square sparse matrix with this one. The sparse matrix gets no gradient.
    pub fn premultiply(&self, sparse: &Sparse) -> Self {
        let (input, transposed) = (self.clone(), sparse.transpose());
        sparse.apply(self).with_faster_rule(move |gradient| vec![(input.clone(), transposed.apply(gradient))])
    }

    /// Matrices end to end along `axis`, on which their lengths are fixed.
    pub fn concatenate(parts: &[Self], axis: usize) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        if parts.len() > MAX_CONCATENATED {
            let groups = parts.chunks(MAX_CONCATENATED).map(|group| Self::concatenate(group, axis));
            return Self::concatenate(&groups.collect::<Vec<_>>(), axis);
        }
        let lengths: Vec<usize> = parts.iter().map(|part| part.length(axis)).collect();
        let mut shape = parts[0].shape().to_vec();
        shape[axis] = lengths.iter().sum::<usize>().into();
        let inputs: Vec<&Self> = parts.iter().collect();
        Self::operator("Concat", &inputs, &[Attribute::integer("axis", axis as i64)], &shape).with_rule(
            move |output, gradient| output.inputs().iter().cloned().zip(gradient.split(&lengths, axis)).collect(),
        )
    }

    /// Some of a matrix's columns.
    pub fn columns(&self, range: Range<usize>) -> Self {
        if range.len() == self.length(1) {
            return self.clone();
        }
        let whole = self.shape().to_vec();
        let margins = Self::lengths(&[0, range.start, 0, self.length(1) - range.end]);
        self.slice(1, range).with_slope(move |_, gradient| Self::operator("Pad", &[gradient, &margins], &[], &whole))
    }

    /// A range along one axis. It has no gradient.
    pub(super) fn slice(&self, axis: usize, range: Range<usize>) -> Self {
        let mut shape = self.shape().to_vec();
        shape[axis] = range.len().into();
        let [start, end, axis] = [range.start, range.end, axis].map(|value| Self::lengths(&[value]));
        Self::operator("Slice", &[self, &start, &end, &axis], &[], &shape)
    }

    /// The same elements in the same order, with the fixed lengths `rest` after the axis `first`. It costs nothing.
    pub fn view(&self, first: impl Into<Dimension>, rest: &[usize]) -> Self {
        let shape: Vec<Dimension> =
            [first.into()].into_iter().chain(rest.iter().map(|&length| length.into())).collect();
        self.reshape(&shape)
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

    pub(super) fn reshape(&self, shape: &[Dimension]) -> Self {
        if self.shape() == shape {
            return self.clone();
        }
        let length = |axis: &Dimension| if let Dimension::Fixed(length) = axis { *length as i64 } else { -1 };
        let lengths = Self::integers(shape.iter().map(length).collect());
        Self::operator("Reshape", &[self, &lengths], &[], shape)
            .with_slope(|output, gradient| gradient.reshape(output.inputs()[0].shape()))
    }

    pub(super) fn as_column(&self) -> Self {
        Self::operator("Unsqueeze", &[self, &Self::lengths(&[1])], &[], &[self.shape()[0].clone(), 1.into()])
    }

    /// As many rows of zeros as this is long. It is a list, or a matrix of 1 or `width` columns.
    fn zeros(&self, width: usize) -> Self {
        let extent = match self.shape() {
            [Dimension::Fixed(rows), ..] => Self::lengths(&[*rows, 1]),
            [_] => Self::operator("Shape", &[&self.as_column()], &[], &[2.into()]),
            _ => Self::operator("Shape", &[self], &[], &[2.into()]),
        };
        let row = Self::constant("", [1, width], vec![0.0; width]);
        Self::operator("Expand", &[&row, &extent], &[], &[self.shape()[0].clone(), width.into()])
    }

    fn rows_at(&self, indices: &Self) -> Self {
        Self::operator("Gather", &[self, indices], &[], &[indices.shape()[0].clone(), self.shape()[1].clone()])
    }

    /// This matrix, with row `i` of `rows` added into its row `indices[i]`.
    ///
    /// ScatterND is the fast operator for this, but its CPU kernel loses sums when a session has several threads, as
    /// it has by default. So files hold ScatterElements, which our own sessions on the CPU replace on loading.
    fn scatter(&self, indices: &Self, rows: &Self) -> Self {
        let extent = Self::lengths(&[1, self.length(1)]);
        let places = Self::operator("Expand", &[&indices.as_column(), &extent], &[], rows.shape());
        Self::operator("ScatterElements", &[self, &places, rows], &[Attribute::text("reduction", "add")], self.shape())
    }
}

/// A grouping of a stack's matrices.
#[derive(Clone)]
pub struct Segments {
    /// Each matrix's segment.
    pub of: Tensor,
    /// A list with an element for each segment.
    pub like: Tensor,
}

/// A square matrix that is mostly blocks along its diagonal.
#[derive(Clone)]
pub struct Sparse {
    /// A stack of square matrices.
    pub blocks: Tensor,
    pub others: Option<Entries>,
}

/// Elements of a matrix: two lists of indices, and a column.
#[derive(Clone)]
pub struct Entries {
    pub rows: Tensor,
    pub columns: Tensor,
    pub values: Tensor,
}

impl Sparse {
    fn transpose(&self) -> Self {
        let swap = |Entries { rows, columns, values }| Entries { rows: columns, columns: rows, values };
        Self { blocks: self.blocks.transpose(), others: self.others.clone().map(swap) }
    }

    fn apply(&self, matrix: &Tensor) -> Tensor {
        let stack = matrix.view(self.blocks.shape()[0].clone(), &[self.blocks.length(1), matrix.length(1)]);
        let sums = self.blocks.product(&stack).reshape(matrix.shape());
        match &self.others {
            Some(Entries { rows, columns, values }) => sums.scatter(rows, &(matrix.rows_at(columns) * values)),
            None => sums,
        }
    }
}
