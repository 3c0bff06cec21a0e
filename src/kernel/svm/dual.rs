//! The dual problem for one pair of classes.
//!
//! With targets `y = ±1` and signed coefficients `β = yα`, it is to maximise `yᵀβ − ½ βᵀKβ`, where `Σβ = 0` and each
//! `α` lies between 0 and C times its graph's weight. The gradient is `y − Kβ`, and the decision value is `Kβ + bias`.

use std::ops::Range;

/// A feasible point of the problem, and its gradient.
pub(super) struct Dual {
    /// The graphs of the first class, those of the second, and the held-out ones. *Places* count through all three.
    pub graphs: [Range<usize>; 3],
    /// For the places of the two classes.
    pub coefficients: Vec<f64>,
    /// For all places. A held-out graph's target is 0, so its decision value comes for free.
    pub gradient: Vec<f64>,
    pub bias: f64,
    /// Columns and their weights, from the linear solver. They, not the coefficients, are then the solution.
    pub weights: Option<Vec<(u32, f64)>>,
}

impl Dual {
    /// The origin.
    pub fn new(graphs: [Range<usize>; 3]) -> Self {
        let [first, second, held_out] = graphs.clone().map(|range| range.len());
        let mut gradient = vec![0.0; first + second + held_out];
        gradient[..first].fill(1.0);
        gradient[first..first + second].fill(-1.0);
        Self { graphs, coefficients: vec![0.0; first + second], gradient, bias: 0.0, weights: None }
    }

    /// The graph at each place.
    pub fn members(&self) -> impl Iterator<Item = usize> + use<> {
        self.graphs.clone().into_iter().flatten()
    }

    pub fn target(&self, place: usize) -> f64 {
        match place {
            _ if place < self.graphs[0].len() => 1.0,
            _ if place < self.coefficients.len() => -1.0,
            _ => 0.0,
        }
    }

    /// The least and the greatest value of each coefficient, given each graph's weight.
    pub fn bounds(&self, c: f64, weights: &[f64]) -> Vec<[f64; 2]> {
        let first = weights[self.graphs[0].clone()].iter().map(|weight| [0.0, c * weight]);
        first.chain(weights[self.graphs[1].clone()].iter().map(|weight| [-c * weight, 0.0])).collect()
    }

    /// Positive for the first class.
    pub fn decision(&self, place: usize) -> f64 {
        self.target(place) - self.gradient[place] + self.bias
    }

    pub fn held_out_decisions(&self) -> impl Iterator<Item = f64> {
        self.gradient[self.coefficients.len()..].iter().map(|gradient| self.bias - gradient)
    }

    /// Turns a solution for one C into a start for `ratio` times that C, whose `bounds` are given.
    ///
    /// Scaling it up keeps the coefficients at their bounds, which suits a small C, where most stay there. It is done
    /// if it raises the objective. A smaller C leaves no choice.
    pub fn warm_start(&mut self, ratio: f64, bounds: &[[f64; 2]]) {
        let places = || self.coefficients.iter().enumerate();
        let linear: f64 = places().map(|(_, coefficient)| coefficient.abs()).sum();
        let quadratic: f64 = places().map(|(at, value)| value * (self.target(at) - self.gradient[at])).sum();
        if ratio >= 1.0 && 2.0 * linear <= (1.0 + ratio) * quadratic {
            return;
        }
        for (coefficient, &[low, high]) in self.coefficients.iter_mut().zip(bounds) {
            // Rounding must not leave a coefficient that was at its bound a hair to either side of the new one.
            *coefficient *= ratio;
            if coefficient.abs() > (high - low) * (1.0 - 1e-12) {
                *coefficient = low + high;
            }
        }
        self.gradient[self.coefficients.len()..].iter_mut().for_each(|gradient| *gradient *= ratio);
        for place in 0..self.coefficients.len() {
            let target = self.target(place);
            self.gradient[place] = target - ratio * (target - self.gradient[place]);
        }
    }
}
