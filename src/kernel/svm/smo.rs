//! Sequential minimal optimisation, a working set at a time.
//!
//! Each round takes the coefficients that are furthest from optimal and improves them pair by pair, with the
//! second-order choice of Fan, Chen and Lin (2005), as LIBSVM does. That part works on a small dense matrix in single
//! precision, which stays in the processor's cache. The whole gradient is then brought up to date in double precision,
//! and it alone decides when to stop.

use std::cmp::Reverse;
use std::ops::Range;

use super::cache::Cache;
use super::dual::Dual;
use crate::kernel::simd;

/// The greatest violation of the optimality conditions that is left: LIBSVM's and scikit-learn's default.
const TOLERANCE: f64 = 1e-3;

const WORKING_SET: usize = 512;

/// A problem of up to this size is one working set. A power of two, so that a place fits in the low bits of a number.
const WHOLE: usize = 1024;

/// How many coefficients each round takes in.
const NEWCOMERS: usize = WORKING_SET / 2;

/// The working set is padded to a multiple of this, so that its loops have no remainder.
const LANES: usize = 32;

/// The curvature between two graphs that the kernel cannot tell apart.
const LEAST_CURVATURE: f32 = 1e-12;

/// The solver's scratch space. From `places` on, the lists follow the working set.
#[derive(Default)]
pub(super) struct Smo {
    /// The places whose coefficients would rise or fall, the lower the number the more eagerly.
    rising: Vec<(f32, u32)>,
    falling: Vec<(f32, u32)>,
    /// For each place, the last round that took it in.
    taken_in: Vec<u32>,
    places: Vec<u32>,
    graphs: Vec<u32>,
    coefficients: Vec<f64>,
    gradient: Vec<f32>,
    diagonal: Vec<f32>,
    /// 0 for a coefficient that may rise, and −∞ for the others: added, it takes them out of a maximum.
    may_rise: Vec<f32>,
    may_fall: Vec<f32>,
    /// The kernel's values within the working set, of which only the `gathered` rows are filled.
    matrix: Vec<f32>,
    gathered: Vec<bool>,
    /// The graphs of the two classes, if the working set is all of them.
    whole: Option<[Range<usize>; 2]>,
}

impl Smo {
    /// Takes `dual` to the optimum within `bounds`. Returns false if it gave up on the way.
    pub fn solve(
        &mut self,
        dual: &mut Dual,
        bounds: &[[f64; 2]],
        cache: &mut Cache,
        should_stop: &dyn Fn() -> bool,
    ) -> bool {
        let members: Vec<usize> = dual.members().collect();
        let mut steps_left = (1000 * bounds.len()).max(10_000_000);
        self.taken_in.clear();
        self.taken_in.resize(bounds.len(), 0);
        let mut round = 0;
        loop {
            let [highest, lowest] = set_bias(dual, bounds);
            if highest - lowest < TOLERANCE || steps_left == 0 || should_stop() {
                return steps_left > 0;
            }
            round += 1;
            self.choose(dual, bounds, round);
            self.load(dual, bounds, &members, cache);
            cache.expect(self.graphs[..self.places.len()].iter().map(|&graph| graph as usize));
            let limit = steps_left.min(20 * self.places.len());
            let steps = simd::widest(
                #[inline(always)]
                || self.improve(bounds, cache, [highest - dual.bias, lowest - dual.bias], limit),
            );
            simd::widest(
                #[inline(always)]
                || self.store(dual, cache),
            );
            steps_left = if steps == 0 { 0 } else { steps_left - steps };
        }
    }

    /// Takes in the coefficients that most want to rise and to fall, and fills up with the free ones taken in last.
    /// Without those, successive working sets would undo each other's steps (Serafini and Zanni 2005).
    fn choose(&mut self, dual: &Dual, bounds: &[[f64; 2]], round: u32) {
        self.whole = (bounds.len() <= WHOLE).then(|| [0, 1].map(|class| dual.graphs[class].clone()));
        if self.whole.is_some() {
            self.places.clear();
            self.places.extend(0..bounds.len() as u32);
            return;
        }
        self.rising.clear();
        self.falling.clear();
        let places = || (0..).zip(dual.coefficients.iter().zip(&dual.gradient).zip(bounds));
        for (place, ((&value, &gradient), &[low, high])) in places() {
            let excess = (gradient - dual.bias) as f32;
            if value < high && (value <= low || excess >= 0.0) {
                self.rising.push((-excess, place));
            } else if value > low {
                self.falling.push((excess, place));
            }
        }
        self.places.clear();

        let rising = self.rising.len().min((NEWCOMERS / 2).max(NEWCOMERS.saturating_sub(self.falling.len())));
        for (wishes, room) in [(&mut self.rising, rising), (&mut self.falling, NEWCOMERS - rising)] {
            if wishes.len() > room {
                wishes.select_nth_unstable_by(room, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            }
            for &(_, place) in wishes.iter().take(room) {
                self.taken_in[place as usize] = round;
                self.places.push(place);
            }
        }
        for (place, ((&value, _), &[low, high])) in places() {
            if low < value && value < high && self.taken_in[place as usize] < round {
                self.places.push(place);
            }
        }
        if self.places.len() > WORKING_SET {
            self.places
                .select_nth_unstable_by_key(WORKING_SET, |&place| (Reverse(self.taken_in[place as usize]), place));
            self.places.truncate(WORKING_SET);
        }
        self.places.sort_unstable();
    }

    fn load(&mut self, dual: &Dual, bounds: &[[f64; 2]], members: &[usize], cache: &Cache) {
        let width = self.places.len().next_multiple_of(LANES);
        fn refill<T: Clone>(list: &mut Vec<T>, width: usize, padding: T, values: impl Iterator<Item = T>) {
            list.clear();
            list.extend(values);
            list.resize(width, padding);
        }
        let places = || self.places.iter().map(|&place| place as usize);
        refill(&mut self.graphs, width, 0, places().map(|at| members[at] as u32));
        refill(&mut self.coefficients, width, 0.0, places().map(|at| dual.coefficients[at]));
        // Measured from the bias, the gradients that matter are near 0, where single precision is finest.
        refill(&mut self.gradient, width, 0.0, places().map(|at| (dual.gradient[at] - dual.bias) as f32));
        refill(&mut self.diagonal, width, 0.0, places().map(|at| cache.diagonal(members[at])));
        refill(&mut self.may_rise, width, mask(false), places().map(|at| mask(dual.coefficients[at] < bounds[at][1])));
        refill(&mut self.may_fall, width, mask(false), places().map(|at| mask(dual.coefficients[at] > bounds[at][0])));
        refill(&mut self.gathered, width, false, std::iter::empty());
        self.matrix.resize(self.matrix.len().max(width * width), 0.0);
    }

    /// Takes up to `limit` steps within the working set, and returns their number.
    #[inline(always)]
    fn improve(&mut self, bounds: &[[f64; 2]], cache: &mut Cache, [highest, lowest]: [f64; 2], limit: usize) -> usize {
        let width = self.gradient.len();
        // Solving further would be wasted while coefficients outside have yet to move.
        let share = if self.whole.is_some() { 0.0 } else { 0.1 };
        let enough = (share * (highest - lowest)).max(0.5 * TOLERANCE) as f32;
        let mut floor = lowest as f32;
        let mut best = 0;
        for (at, (gradient, may_rise)) in self.gradient.iter().zip(&self.may_rise).enumerate() {
            best = best.max(tag(gradient + may_rise - floor, at));
        }
        for steps in 0..limit {
            let up = untag(best);
            self.gather(up, cache);
            let (top, own) = (self.gradient[up] + self.may_rise[up], self.diagonal[up]);
            let (gradient, may_fall) = (&self.gradient[..width], &self.may_fall[..width]);
            let (diagonal, row) = (&self.diagonal[..width], &self.matrix[up * width..][..width]);
            let (mut best_gain, mut widest) = (0, 0);
            for at in 0..width {
                let slope = top - gradient[at] + may_fall[at];
                let gain = slope * slope.abs() / curvature(own, diagonal[at], row[at]);
                best_gain = best_gain.max(tag(gain, at));
                widest = widest.max(slope.to_bits() as i32);
            }
            let (down, violation) = (untag(best_gain), f32::from_bits(widest as u32));
            if violation < enough {
                return steps;
            }

            let (high, low) = (bounds[self.places[up] as usize][1], bounds[self.places[down] as usize][0]);
            let (headroom, footroom) = (high - self.coefficients[up], self.coefficients[down] - low);
            let ideal = (top - gradient[down]) / curvature(own, diagonal[down], row[down]);
            let step = f64::from(ideal).min(headroom).min(footroom);
            self.coefficients[up] = if step == headroom { high } else { self.coefficients[up] + step };
            self.coefficients[down] = if step == footroom { low } else { self.coefficients[down] - step };
            (self.may_rise[up], self.may_fall[up]) = (mask(step < headroom), mask(true));
            (self.may_fall[down], self.may_rise[down]) = (mask(step < footroom), mask(true));

            self.gather(down, cache);
            let [risen, fallen] = [up, down].map(|at| &self.matrix[at * width..][..width]);
            let (gradient, may_rise) = (&mut self.gradient[..width], &self.may_rise[..width]);
            floor = top - 2.0 * violation;
            best = 0;
            for at in 0..width {
                gradient[at] -= step as f32 * (risen[at] - fallen[at]);
                best = best.max(tag(gradient[at] + may_rise[at] - floor, at));
            }
        }
        limit
    }

    #[inline(always)]
    fn gather(&mut self, at: usize, cache: &mut Cache) {
        if !std::mem::replace(&mut self.gathered[at], true) {
            let row = cache.row(self.graphs[at] as usize);
            let values = &mut self.matrix[at * self.graphs.len()..];
            match self.whole.clone() {
                Some([first, second]) => {
                    values[first.len()..][..second.len()].copy_from_slice(&row[second]);
                    values[..first.len()].copy_from_slice(&row[first]);
                }
                None => values.iter_mut().zip(&self.graphs).for_each(|(value, &graph)| *value = row[graph as usize]),
            }
        }
    }

    #[inline(always)]
    fn store(&self, dual: &mut Dual, cache: &mut Cache) {
        // Backwards, since the rows gathered last are the likeliest to be cached still.
        let change = |(at, &place): (usize, &u32)| {
            let value = self.coefficients[at];
            (value - std::mem::replace(&mut dual.coefficients[place as usize], value), self.graphs[at] as usize)
        };
        let changes: Vec<_> =
            self.places.iter().enumerate().rev().map(change).filter(|change| change.0 != 0.0).collect();
        for group in changes.chunks(4) {
            // Several rows at once spare passes over the gradient, and come from memory side by side.
            if let Ok(four) = <[_; 4]>::try_from(group)
                && let [Some(a), Some(b), Some(c), Some(d)] =
                    four.map(|(change, graph)| Some((change, cache.kept(graph)?)))
            {
                subtract(dual, [a, b, c, d]);
            } else {
                for &(change, graph) in group {
                    subtract(dual, [(change, cache.row(graph))]);
                }
            }
        }
    }
}

/// Takes each change of a coefficient times its row of the Gram matrix off the gradient, in order.
#[inline(always)]
fn subtract<const N: usize>(dual: &mut Dual, changes: [(f64, &[f32]); N]) {
    let mut start = 0;
    for range in &dual.graphs {
        let gradient = &mut dual.gradient[start..][..range.len()];
        let changes = changes.map(|(change, row)| (change, &row[range.start..][..gradient.len()]));
        for (at, gradient) in gradient.iter_mut().enumerate() {
            *gradient = changes.iter().fold(*gradient, |rest, (change, row)| rest - change * f64::from(row[at]));
        }
        start += range.len();
    }
}

/// Sets the bias as LIBSVM does. Returns the highest gradient of a coefficient that may rise and the lowest of one
/// that may fall: at the optimum, the first is not above the second.
fn set_bias(dual: &mut Dual, bounds: &[[f64; 2]]) -> [f64; 2] {
    let (mut highest, mut lowest, mut sum, mut free) = (f64::NEG_INFINITY, f64::INFINITY, 0.0, 0.0);
    for ((&value, &gradient), &[low, high]) in dual.coefficients.iter().zip(&dual.gradient).zip(bounds) {
        highest = highest.max(gradient + f64::from(mask(value < high)));
        lowest = lowest.min(gradient - f64::from(mask(value > low)));
        let share = f64::from((low < value) & (value < high));
        sum += share * gradient;
        free += share;
    }
    let middle = (highest + lowest) / 2.0;
    // Strictly between the two, so that each is chosen for its own side.
    let inside =
        free > 0.0 && (highest - lowest < TOLERANCE || (lowest + 1e-6..highest - 1e-6).contains(&(sum / free)));
    dual.bias = if inside { sum / free } else { middle };
    [highest, lowest]
}

#[inline(always)]
fn mask(allowed: bool) -> f32 {
    if allowed { 0.0 } else { f32::NEG_INFINITY }
}

#[inline(always)]
fn curvature(first: f32, second: f32, between: f32) -> f32 {
    let curvature = first + second - (between + between);
    if curvature > LEAST_CURVATURE { curvature } else { LEAST_CURVATURE }
}

/// A number that orders positive values as they are, but for their last bits, which hold `at`. The greatest of many
/// such is found with vector instructions, and brings its place along.
#[inline(always)]
fn tag(value: f32, at: usize) -> i32 {
    (value.to_bits() & !(WHOLE as u32 - 1) | at as u32) as i32
}

#[inline(always)]
fn untag(tagged: i32) -> usize {
    tagged as usize % WHOLE
}
