//! Dual coordinate descent for the linear kernel (Hsieh et al. 2008, the method of LIBLINEAR).
//!
//! It keeps the weights instead of kernel values, so a pass takes time and memory linear in the counts. The bias is the
//! weight of a constant feature, and so is regularised a little, which the exact C-SVC's is not.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::dual::Dual;
use crate::kernel::Kernel;
use crate::kernel::features::Entry;

/// The spread of the projected gradients at which it stops: LIBLINEAR's default.
const TOLERANCE: f64 = 0.1;

/// It gives up after the work of this many passes over all graphs.
const MAX_PASSES: usize = 1000;

pub(super) struct Descent<'a> {
    graphs: Vec<&'a [Entry]>,
    sizes: Vec<f64>,
    /// By column. All are 0 between two problems.
    weights: Vec<f64>,
}

impl<'a> Descent<'a> {
    pub fn new(graphs: Vec<&'a [Entry]>, num_columns: usize) -> Self {
        let sizes = graphs.iter().map(|row| Kernel::Linear.size(row.iter().map(|entry| entry.1))).collect();
        Self { graphs, sizes, weights: vec![0.0; num_columns] }
    }

    /// Takes `dual` to the optimum within `bounds`. Returns false if it gave up on the way.
    pub fn solve(&mut self, dual: &mut Dual, bounds: &[[f64; 2]]) -> bool {
        let members: Vec<usize> = dual.members().collect();
        let all: Vec<usize> = (0..bounds.len()).filter(|&place| bounds[place][0] < bounds[place][1]).collect();
        // The constant feature's square. On the scale of the counts, it neither holds the bias back nor slows the rest.
        let constant =
            (all.iter().map(|&place| self.sizes[members[place]]).sum::<f64>() / all.len() as f64 / 4.0).max(1.0);
        dual.bias = constant * dual.coefficients.iter().sum::<f64>();
        dual.coefficients.iter().zip(&members).for_each(|(&coefficient, &graph)| self.add(graph, coefficient));

        let mut random = ChaCha8Rng::seed_from_u64(0);
        let (mut active, mut settled) = (all.clone(), f64::INFINITY);
        let mut work_left = MAX_PASSES * all.len();
        while work_left > 0 {
            let whole = active.len() == all.len();
            work_left = work_left.saturating_sub(active.len().max(1));
            active.shuffle(&mut random);
            let mut worst = 0.0_f64;
            active.retain(|&place| {
                let (graph, value, [low, high]) = (members[place], dual.coefficients[place], bounds[place]);
                let gradient = dual.target(place) - self.dot(graph) - dual.bias;
                if (value <= low && gradient <= 0.0) || (value >= high && gradient >= 0.0) {
                    // One that is pressed this hard against its bound is set aside until the rest have settled.
                    return gradient.abs() <= settled;
                }
                worst = worst.max(gradient.abs());
                dual.coefficients[place] = (value + gradient / (self.sizes[graph] + constant)).clamp(low, high);
                self.add(graph, dual.coefficients[place] - value);
                dual.bias += constant * (dual.coefficients[place] - value);
                true
            });
            settled = worst;
            if 2.0 * worst < TOLERANCE {
                if whole {
                    break;
                }
                (active, settled) = (all.clone(), f64::INFINITY);
            }
        }

        for (place, &graph) in members.iter().enumerate() {
            dual.gradient[place] = dual.target(place) - self.dot(graph);
        }
        for &(column, _) in all.iter().flat_map(|&place| self.graphs[members[place]]) {
            self.weights[column as usize] = 0.0;
        }
        work_left > 0
    }

    fn dot(&self, graph: usize) -> f64 {
        self.graphs[graph].iter().map(|&(column, count)| self.weights[column as usize] * f64::from(count)).sum()
    }

    fn add(&mut self, graph: usize, factor: f64) {
        for &(column, count) in self.graphs[graph] {
            self.weights[column as usize] += factor * f64::from(count);
        }
    }
}
