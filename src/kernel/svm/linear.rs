//! The linear kernel's problem, solved for the weights by the method of multipliers.
//!
//! Each round rounds off the hinge loss around the present dual coefficients, minimises that by conjugate gradients,
//! and reads new coefficients off the result. A step is two passes through the counts, so time and memory are linear.
//! Dual coordinate descent is the usual method, but on counts it needs thousands of passes: a few leaf labels make up
//! most of every vector's length, and only in the primal can each label be given its own scale.

use super::dual::Dual;
use crate::kernel::features::Entry;
use crate::kernel::simd::dot;

/// The range of decision values over which a coefficient goes from one bound to the other.
const BAND: f64 = 0.5;

/// It stops when a round changes the objective by less than this share.
const TOLERANCE: f64 = 1e-3;
const STEPS_PER_ROUND: usize = 15;
const MAX_ROUNDS: usize = 100;

/// The training graphs of one pair of classes, over just the columns that they use. Column 0 is for the bias.
struct Matrix {
    entries: Vec<(u32, f32)>,
    ends: Vec<usize>,
}

/// A training graph's part in the problem.
struct Term {
    target: f64,
    bounds: [f64; 2],
    /// The coefficient that the last round ended with.
    anchor: f64,
    decision: f64,
}

pub(super) struct Linear<'a> {
    graphs: Vec<&'a [Entry]>,
    /// Each column's number in the present [`Matrix`], or 0. All are 0 between two problems.
    numbers: Vec<u32>,
}

impl<'a> Linear<'a> {
    pub fn new(graphs: Vec<&'a [Entry]>, num_columns: usize) -> Self {
        Self { graphs, numbers: vec![0; num_columns] }
    }

    /// Takes `dual` and its weights to the optimum within `bounds`. Returns false if it gave up on the way.
    pub fn solve(&mut self, dual: &mut Dual, bounds: &[[f64; 2]], should_stop: &dyn Fn() -> bool) -> bool {
        let members: Vec<usize> = dual.members().collect();
        let places: Vec<usize> = (0..bounds.len()).filter(|&place| bounds[place][0] < bounds[place][1]).collect();
        let (mut matrix, mut columns) = (Matrix { entries: Vec::new(), ends: vec![0] }, Vec::new());
        for &place in &places {
            matrix.entries.push((0, 1.0));
            for &(column, count) in self.graphs[members[place]] {
                if self.numbers[column as usize] == 0 {
                    columns.push(column);
                    self.numbers[column as usize] = columns.len() as u32;
                }
                matrix.entries.push((self.numbers[column as usize], count as f32));
            }
            matrix.ends.push(matrix.entries.len());
        }
        let mut weights = vec![0.0; 1 + columns.len()];
        dual.weights
            .iter()
            .flatten()
            .for_each(|&(column, weight)| weights[self.numbers[column as usize] as usize] = weight);
        weights[0] = dual.bias;
        let term = |(&place, decision)| Term {
            target: dual.target(place),
            bounds: bounds[place],
            anchor: dual.coefficients[place],
            decision,
        };
        let mut terms: Vec<Term> = places.iter().zip(matrix.times(&weights)).map(term).collect();

        let mut last = f64::INFINITY;
        let converged = (0..MAX_ROUNDS).take_while(|_| !should_stop()).any(|_| {
            minimise(&matrix, &mut terms, &mut weights);
            terms.iter_mut().for_each(|term| term.anchor = term.coefficient(0.0).0);
            let objective = dot(&weights[1..], &weights[1..]) / 2.0 + terms.iter().map(Term::loss).sum::<f64>();
            (std::mem::replace(&mut last, objective) - objective).abs() <= TOLERANCE * objective
        });

        dual.bias = std::mem::take(&mut weights[0]);
        places.iter().zip(&terms).for_each(|(&place, term)| dual.coefficients[place] = term.anchor);
        let product = |&(column, count): &Entry| weights[self.numbers[column as usize] as usize] * f64::from(count);
        for (place, &graph) in members.iter().enumerate() {
            dual.gradient[place] = dual.target(place) - self.graphs[graph].iter().map(product).sum::<f64>();
        }
        columns.iter().for_each(|&column| self.numbers[column as usize] = 0);
        dual.weights =
            Some(columns.into_iter().zip(weights.into_iter().skip(1)).filter(|weight| weight.1 != 0.0).collect());
        converged
    }
}

impl Matrix {
    fn rows(&self) -> impl Iterator<Item = &[(u32, f32)]> {
        self.ends.windows(2).map(|ends| &self.entries[ends[0]..ends[1]])
    }

    fn times(&self, weights: &[f64]) -> impl Iterator<Item = f64> {
        self.rows().map(|row| row.iter().map(|&(column, count)| weights[column as usize] * f64::from(count)).sum())
    }
}

impl Term {
    fn stiffness(&self) -> f64 {
        (self.bounds[1] - self.bounds[0]) / BAND
    }

    /// The coefficient if the decision value rose by `change`, and how fast it would be falling.
    fn coefficient(&self, change: f64) -> (f64, f64) {
        let free = self.anchor + self.stiffness() * (self.target - self.decision - change);
        let bounded = free.max(self.bounds[0]).min(self.bounds[1]);
        (bounded, f64::from(bounded == free) * self.stiffness())
    }

    fn loss(&self) -> f64 {
        (self.bounds[1] - self.bounds[0]) * (1.0 - self.target * self.decision).max(0.0)
    }
}

/// One round of Polak and Ribière's conjugate gradients, with each column scaled by its curvature.
fn minimise(matrix: &Matrix, terms: &mut [Term], weights: &mut [f64]) {
    let mut curvatures = vec![1.0; weights.len()];
    for (row, term) in matrix.rows().zip(&*terms) {
        // A graph outside the band may enter it during the round.
        let stiffness = term.coefficient(0.0).1.max(0.1 * term.stiffness());
        row.iter().for_each(|&(column, count)| curvatures[column as usize] += stiffness * f64::from(count * count));
    }
    curvatures[0] = (curvatures[0] - 1.0).max(1e-12);
    let [mut descent, mut scaled, mut direction] = [(); 3].map(|()| vec![0.0; weights.len()]);
    let (mut changes, mut last_slope) = (Vec::new(), f64::INFINITY);
    for _ in 0..STEPS_PER_ROUND {
        descent.iter_mut().zip(&*weights).for_each(|(descent, weight)| *descent = -weight);
        descent[0] = 0.0;
        for (row, term) in matrix.rows().zip(&*terms) {
            let coefficient = term.coefficient(0.0).0;
            if coefficient != 0.0 {
                row.iter().for_each(|&(column, count)| descent[column as usize] += coefficient * f64::from(count));
            }
        }
        let overlap = dot(&descent, &scaled);
        scaled
            .iter_mut()
            .zip(descent.iter().zip(&curvatures))
            .for_each(|(scaled, (x, curvature))| *scaled = x / curvature);
        let slope = dot(&descent, &scaled);
        if slope < 1e-30 {
            return;
        }
        let momentum = ((slope - overlap) / std::mem::replace(&mut last_slope, slope)).max(0.0);
        direction.iter_mut().zip(&scaled).for_each(|(direction, scaled)| *direction = scaled + momentum * *direction);

        changes.clear();
        changes.extend(matrix.times(&direction));
        let regulariser = [&*weights, &direction].map(|other| dot(&direction[1..], &other[1..]));
        let length = line_search(terms, &changes, regulariser);
        weights.iter_mut().zip(&direction).for_each(|(weight, direction)| *weight += length * direction);
        terms.iter_mut().zip(&changes).for_each(|(term, change)| term.decision += length * change);
    }
}

/// The length of step at which the objective's derivative is about 0, by Newton's method within a shrinking interval.
/// A unit step moves the decision values by `changes`, and the regulariser's derivative is `start + rate * length`.
fn line_search(terms: &[Term], changes: &[f64], [start, rate]: [f64; 2]) -> f64 {
    let (mut length, mut low, mut high, mut steepest) = (0.0, 0.0, f64::INFINITY, 0.0_f64);
    for _ in 0..60 {
        let (mut derivative, mut curvature) = (start + rate * length, rate);
        for (term, change) in terms.iter().zip(changes) {
            let (coefficient, stiffness) = term.coefficient(length * change);
            derivative -= coefficient * change;
            curvature += stiffness * change * change;
        }
        steepest = steepest.max(if length == 0.0 { -derivative } else { 0.0 });
        if derivative.abs() <= 0.01 * steepest || steepest == 0.0 {
            return length;
        }
        *(if derivative < 0.0 { &mut low } else { &mut high }) = length;
        length = match length - derivative / curvature {
            newton if low < newton && newton < high => newton,
            _ if high.is_finite() => (low + high) / 2.0,
            _ => 2.0 * low + 1.0,
        };
    }
    low
}
