//! Runs a fused list of operators over matrices, a few rows at a time.

use serde::{Deserialize, Serialize};

use crate::kernel::simd;

/// About how many elements of each value are computed at once. Several such blocks fit in the first-level cache.
const BLOCK: usize = 1024;
const LANES: usize = 16;

/// The operators that can be fused.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    Relu,
    /// 1 above zero, and 0 elsewhere: our graphs' only hard sigmoid.
    Step,
    Sqrt,
    Floor,
    RowSum,
    /// Mul, then Add.
    MulAdd,
    /// MulAdd, then Relu.
    MulAddRelu,
    /// Mul, then RowSum.
    RowDot,
    /// Step of the first operand, then Mul.
    Mask,
}

/// One operator and its slots. Places for operands that it does not have repeat the first.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Step {
    pub operation: Operation,
    pub operands: [usize; 3],
    pub result: usize,
}

/// Where an operand's rows are.
#[derive(Clone, Copy, Default)]
struct Place {
    slot: usize,
    width: usize,
    /// From one row to the next: the width, or 0 for an input of one row, which repeats.
    stride: usize,
}

/// Steps, laid out for inputs of known sizes.
pub(super) struct Plan {
    steps: Vec<(Operation, [Place; 3], Place)>,
    /// Each slot's last value.
    slots: Vec<Place>,
    rows: usize,
}

impl Plan {
    /// `inputs` has each input's rows, which are `rows` or 1, and its width.
    pub fn new(steps: &[Step], rows: usize, inputs: impl Iterator<Item = [usize; 2]>) -> Self {
        let place =
            |(slot, [own, width]): (usize, [usize; 2])| Place { slot, width, stride: width * usize::from(own == rows) };
        let mut slots: Vec<Place> = inputs.enumerate().map(place).collect();
        slots.resize(steps.iter().map(|step| step.result + 1).max().unwrap_or(0), Place::default());
        let lay_out = |step: &Step| {
            let operands = step.operands.map(|slot| slots[slot]);
            let reduces = matches!(step.operation, Operation::RowSum | Operation::RowDot);
            let width = if reduces { 1 } else { operands.iter().map(|place| place.width).fold(1, usize::max) };
            slots[step.result] = Place { slot: step.result, width, stride: width };
            (step.operation, operands, slots[step.result])
        };
        Self { steps: steps.iter().map(lay_out).collect(), slots, rows }
    }

    pub fn width(&self, slot: usize) -> usize {
        self.slots[slot].width
    }

    pub fn run(&self, inputs: &[&[f32]], outputs: Vec<&mut [f32]>, scratch: &mut Vec<f32>) {
        let widest = self.steps.iter().flat_map(|step| step.1).map(|place| place.width).fold(1, usize::max);
        let (block, kept) = (BLOCK.div_ceil(widest), inputs.len() + outputs.len());
        scratch.resize(scratch.len().max((self.slots.len() - kept) * block * widest), 0.0);
        let mut written: Vec<&mut [f32]> = outputs.into_iter().chain(scratch.chunks_mut(block * widest)).collect();
        simd::widest(
            #[inline(always)]
            || {
                for first in (0..self.rows).step_by(block) {
                    let start = |place: Place| if place.slot < kept { first * place.stride } else { 0 };
                    let rows = block.min(self.rows - first);
                    for &(operation, [a, b, c], result) in &self.steps {
                        let whole = std::mem::take(&mut written[result.slot - inputs.len()]);
                        let operand = |place: Place| {
                            let values =
                                inputs.get(place.slot).copied().unwrap_or_else(|| written[place.slot - inputs.len()]);
                            (&values[start(place)..], place)
                        };
                        let out = &mut whole[start(result)..][..rows * result.width];
                        apply(operation, out, result.width, [operand(a), operand(b), operand(c)]);
                        written[result.slot - inputs.len()] = whole;
                    }
                }
            },
        );
    }
}

type Operand<'a> = (&'a [f32], Place);

#[inline(always)]
fn apply(operation: Operation, out: &mut [f32], width: usize, operands: [Operand; 3]) {
    let relu = |value: f32| if value < 0.0 { 0.0 } else { value };
    match operation {
        Operation::Add => combine::<2>(out, width, operands, |a, b, _| a + b),
        Operation::Sub => combine::<2>(out, width, operands, |a, b, _| a - b),
        Operation::Mul => combine::<2>(out, width, operands, |a, b, _| a * b),
        Operation::Div => combine::<2>(out, width, operands, |a, b, _| a / b),
        Operation::Relu => combine::<1>(out, width, operands, |a, _, _| relu(a)),
        Operation::Step => combine::<1>(out, width, operands, |a, _, _| if a > 0.0 { 1.0 } else { 0.0 }),
        Operation::Sqrt => combine::<1>(out, width, operands, |a, _, _| a.sqrt()),
        Operation::Floor => combine::<1>(out, width, operands, |a, _, _| a.floor()),
        Operation::MulAdd => combine::<3>(out, width, operands, |a, b, c| a * b + c),
        Operation::MulAddRelu => combine::<3>(out, width, operands, |a, b, c| relu(a * b + c)),
        Operation::Mask => combine::<2>(out, width, operands, |a, b, _| if a > 0.0 { b } else { 0.0 }),
        Operation::RowSum => add_up(out, operands, |a, _| a),
        Operation::RowDot => add_up(out, operands, |a, b| a * b),
    }
}

/// Fills rows of `width` elements from the first `N` operands, whose one row or one column repeats.
#[inline(always)]
fn combine<const N: usize>(
    out: &mut [f32],
    width: usize,
    operands: [Operand; 3],
    function: impl Fn(f32, f32, f32) -> f32,
) {
    // Where each operand is whole or a single number, all rows make one long one.
    let flat = operands.iter().all(|(_, place)| place.stride == width || (place.stride, place.width) == (0, 1));
    let length = if flat { out.len() } else { width };
    let is_whole = |place: Place| if flat { place.stride == width } else { place.width == width };
    // A loop of its own for each pattern of repeating operands lets the compiler use vectors.
    macro_rules! by_pattern {
        ($($pattern:literal)*) => {
            match (0..N).map(|at| usize::from(is_whole(operands[at].1)) << at).sum::<usize>() {
                $($pattern if $pattern < 1 << N => fill::<$pattern>(out, length, operands, function),)*
                _ => unreachable!(),
            }
        };
    }
    by_pattern!(0 1 2 3 4 5 6 7);
}

/// `WHOLE` has a bit for each operand that has a number for each element of a row.
#[inline(always)]
fn fill<const WHOLE: u8>(
    out: &mut [f32],
    length: usize,
    [a, b, c]: [Operand; 3],
    function: impl Fn(f32, f32, f32) -> f32,
) {
    for (row, out) in out.chunks_exact_mut(length).enumerate() {
        let (a, b, c) = (&a.0[row * a.1.stride..], &b.0[row * b.1.stride..], &c.0[row * c.1.stride..]);
        fill_row::<WHOLE>(out, a, b, c, &function);
    }
}

#[inline(always)]
fn fill_row<const WHOLE: u8>(
    out: &mut [f32],
    a: &[f32],
    b: &[f32],
    c: &[f32],
    function: impl Fn(f32, f32, f32) -> f32,
) {
    let within = |bit: u8, place: usize| if WHOLE & bit == 0 { 0 } else { place };
    let last = out.len() - 1;
    let (a, b, c) = (&a[..=within(1, last)], &b[..=within(2, last)], &c[..=within(4, last)]);
    for (place, out) in out.iter_mut().enumerate() {
        // SAFETY: the slices were just cut to hold these places. With checks, short rows take three times as long.
        let read = |values: &[f32], bit: u8| unsafe { *values.as_ptr().wrapping_add(within(bit, place)) };
        *out = function(read(a, 1), read(b, 2), read(c, 4));
    }
}

/// Each row's sum of terms. It adds up in lanes, in the same order on any processor.
#[inline(always)]
fn add_up(out: &mut [f32], [left, right, _]: [Operand; 3], term: impl Fn(f32, f32) -> f32) {
    let width = left.1.width;
    for (row, out) in out.iter_mut().enumerate() {
        let (left, left_rest) = left.0[row * left.1.stride..][..width].as_chunks::<LANES>();
        let (right, right_rest) = right.0[row * right.1.stride..][..width].as_chunks::<LANES>();
        let mut lanes = [0.0; LANES];
        for (a, b) in left.iter().zip(right) {
            for lane in 0..LANES {
                lanes[lane] += term(a[lane], b[lane]);
            }
        }
        // Hidden from the compiler, which would otherwise shape the loop's vectors after the sum below.
        let lanes = std::hint::black_box(lanes);
        let quarter = |lane: usize| (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12]);
        let sum = (quarter(0) + quarter(2)) + (quarter(1) + quarter(3));
        *out = left_rest.iter().zip(right_rest).fold(sum, |sum, (&a, &b)| sum + term(a, b));
    }
}
