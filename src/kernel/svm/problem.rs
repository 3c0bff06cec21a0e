//! A training set, and the solutions of its pairs of classes.

use std::cell::Cell;
use std::ops::Range;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::cache::Cache;
use super::dual::Dual;
use super::linear::Linear;
use super::machine::Machine;
use super::pairs::pairs;
use super::probability::{Outcome, Slopes, couple};
use super::smo::Smo;
use super::svc::Svc;
use crate::kernel::features::Entry;
use crate::kernel::{Features, Kernel};

/// Calibration uses this many folds, or as many of them as give [`CALIBRATION_GRAPHS`] decision values.
const CALIBRATION_FOLDS: usize = 5;
const CALIBRATION_GRAPHS: usize = 4000;

/// How the problem is solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solver {
    /// Exactly, for any kernel, keeping at most this much of the Gram matrix.
    Smo { cache_bytes: usize },
    /// For the linear kernel alone, in time and memory about linear in the graphs.
    Linear,
}

/// What to train on.
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    pub features: &'a Features,
    /// The training graphs' rows of `features`.
    pub rows: &'a [usize],
    /// The class of each of those.
    pub classes: &'a [u32],
    /// For every class, whether it has graphs or not, the factor on C.
    pub class_weights: &'a [f64],
}

/// A C-SVC in training. Solving it for one C after another, in ascending order, starts each from the last.
///
/// Training graphs of one class with equal counts become one graph with their total weight, which leaves the classifier
/// as it is and can halve the problem.
pub struct Problem<'a> {
    examples: Examples<'a>,
    kernel: Kernel,
    /// The distinct training graphs, class by class, and then the held-out graphs.
    graphs: Vec<&'a [Entry]>,
    /// The range of `graphs` of each class, and then that of the held-out graphs.
    groups: Vec<Range<usize>>,
    /// Where in `graphs` each example is.
    graph_of: Vec<usize>,
    engine: Engine<'a>,
    /// The last C and its solutions.
    solved: Option<(f64, Vec<Dual>)>,
    converged: bool,
    should_stop: &'a dyn Fn() -> bool,
    was_stopped: Cell<bool>,
}

enum Engine<'a> {
    Smo(Box<Smo>, Box<Cache<'a>>),
    Linear(Linear<'a>),
}

impl<'a> Problem<'a> {
    /// `held_out` are the rows that [`Self::held_out_scores`] scores.
    ///
    /// # Panics
    /// If the linear solver is given another kernel.
    pub fn new(examples: Examples<'a>, held_out: &[usize], kernel: Kernel, solver: Solver) -> Self {
        let Examples { features, rows, classes, class_weights } = examples;
        let mut by_class = vec![Vec::new(); class_weights.len()];
        classes.iter().enumerate().for_each(|(example, &class)| by_class[class as usize].push(example));
        let (mut graphs, mut groups, mut graph_of) = (Vec::new(), Vec::new(), vec![0; rows.len()]);
        for members in by_class {
            let (start, mut known) = (graphs.len(), FxHashMap::default());
            for example in members {
                let row = features.row(rows[example]);
                graph_of[example] = *known.entry(row).or_insert_with(|| {
                    graphs.push(row);
                    graphs.len() - 1
                });
            }
            groups.push(start..graphs.len());
        }
        groups.push(graphs.len()..graphs.len() + held_out.len());
        graphs.extend(held_out.iter().map(|&row| features.row(row)));

        let columns = features.labels().len();
        let engine = match solver {
            Solver::Smo { cache_bytes } => {
                Engine::Smo(Box::default(), Box::new(Cache::new(graphs.clone(), columns, kernel, cache_bytes)))
            }
            Solver::Linear => {
                assert_eq!(kernel, Kernel::Linear, "the linear solver takes no other kernel");
                Engine::Linear(Linear::new(graphs.clone(), columns))
            }
        };
        Self {
            examples,
            kernel,
            graphs,
            groups,
            graph_of,
            engine,
            solved: None,
            converged: true,
            should_stop: &|| false,
            was_stopped: Cell::new(false),
        }
    }

    /// Makes the solver give up soon after `should_stop` says so.
    pub fn stopping_on(self, should_stop: &'a dyn Fn() -> bool) -> Self {
        Self { should_stop, ..self }
    }

    /// Whether the solver gave up, which makes all that it returned meaningless.
    pub fn was_stopped(&self) -> bool {
        self.was_stopped.get()
    }

    /// Solves for `c`, and returns a row of uncalibrated probabilities for each held-out graph.
    pub fn held_out_scores(&mut self, c: f64) -> Vec<f64> {
        let (decisions, classes) = (self.held_out_decisions(c), self.num_classes());
        let mut scores = vec![0.0; self.groups[classes].len() * classes];
        for (decisions, scores) in decisions.chunks(classes * (classes - 1) / 2).zip(scores.chunks_mut(classes)) {
            couple(decisions.iter().map(|&decision| (decision.into(), Slopes::UNCALIBRATED)), scores);
        }
        scores
    }

    /// Solves for `c`, and returns a row for each held-out graph, with the decision value of each pair of classes.
    pub fn held_out_decisions(&mut self, c: f64) -> Vec<f32> {
        let start = self.solved.take();
        let duals = self.solve(c, &self.weights(|_| true), start);
        let mut decisions = vec![0.0; self.groups[self.num_classes()].len() * duals.len()];
        for (pair, dual) in duals.iter().enumerate() {
            let column = decisions.iter_mut().skip(pair).step_by(duals.len());
            column.zip(dual.held_out_decisions()).for_each(|(entry, decision)| *entry = decision as f32);
        }
        self.solved = Some((c, duals));
        decisions
    }

    /// The classifier for `c`. Its probabilities are calibrated by a cross-validation, whose folds `seed` decides.
    pub fn fit(&mut self, c: f64, seed: u64) -> Svc {
        Svc { slopes: self.calibrate(c, seed), ..self.fit_uncalibrated(c) }
    }

    /// The classifier for `c`, for a use that needs only its decision values.
    pub fn fit_uncalibrated(&mut self, c: f64) -> Svc {
        let duals = self.solve(c, &self.weights(|_| true), None);
        let machine = Machine::new(self.kernel, self.examples.features.labels(), &self.graphs, &self.groups, &duals);
        let biases = duals.iter().map(|dual| dual.bias).collect();
        Svc { classes: self.num_classes(), machine, biases, slopes: vec![Slopes::UNCALIBRATED; duals.len()] }
    }

    /// False if the solver has ever stopped at its limit of steps, short of the optimum.
    pub fn converged(&self) -> bool {
        self.converged
    }

    fn num_classes(&self) -> usize {
        self.examples.class_weights.len()
    }

    /// Each distinct graph's total weight over the examples that are `included`.
    fn weights(&self, included: impl Fn(usize) -> bool) -> Vec<f64> {
        let mut weights = vec![0.0; self.graphs.len()];
        for example in (0..self.graph_of.len()).filter(|&example| included(example)) {
            weights[self.graph_of[example]] += self.examples.class_weights[self.examples.classes[example] as usize];
        }
        weights
    }

    fn solve(&mut self, c: f64, weights: &[f64], start: Option<(f64, Vec<Dual>)>) -> Vec<Dual> {
        let classes = self.num_classes();
        let origin =
            |[first, second]: [usize; 2]| Dual::new([first, second, classes].map(|at| self.groups[at].clone()));
        let (last_c, mut duals) = start.unwrap_or_else(|| (c, pairs(classes).map(origin).collect()));
        let should_stop = || {
            self.was_stopped.set(self.was_stopped.get() || (self.should_stop)());
            self.was_stopped.get()
        };
        for dual in duals.iter_mut().take_while(|_| !should_stop()) {
            let bounds = dual.bounds(c, weights);
            let present = [1, 0].map(|end| bounds.iter().any(|bound| bound[end] != 0.0));
            if present != [true; 2] {
                // A class without graphs loses to every class that has some.
                dual.bias = if present[0] { 1.0 } else { -1.0 };
                continue;
            }
            dual.warm_start(c / last_c, &bounds);
            self.converged &= match &mut self.engine {
                Engine::Smo(smo, cache) => smo.solve(dual, &bounds, cache, &should_stop),
                Engine::Linear(linear) => linear.solve(dual, &bounds, &should_stop),
            };
        }
        duals
    }

    fn calibrate(&mut self, c: f64, seed: u64) -> Vec<Slopes> {
        let Examples { classes, class_weights, .. } = self.examples;
        let mut order: Vec<usize> = (0..classes.len()).collect();
        order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        order.sort_by_key(|&example| classes[example]);
        let mut fold_of = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, &example)| fold_of[example] = rank % CALIBRATION_FOLDS);

        let mut outcomes: Vec<Vec<Outcome>> = pairs(self.num_classes()).map(|_| Vec::new()).collect();
        for fold in
            (0..CALIBRATION_FOLDS).take_while(|fold| fold * order.len() < CALIBRATION_FOLDS * CALIBRATION_GRAPHS)
        {
            let duals = self.solve(c, &self.weights(|example| fold_of[example] != fold), None);
            let mut held_out = vec![Vec::new(); self.num_classes()];
            for example in (0..order.len()).filter(|&example| fold_of[example] == fold) {
                let class = classes[example] as usize;
                held_out[class].push(self.graph_of[example] - self.groups[class].start);
            }
            for (([first, second], dual), outcomes) in pairs(self.num_classes()).zip(&duals).zip(&mut outcomes) {
                for (class, offset) in [(first, 0), (second, dual.graphs[0].len())] {
                    outcomes.extend(held_out[class].iter().map(|place| Outcome {
                        decision: dual.decision(offset + place),
                        is_first: class == first,
                        weight: class_weights[class],
                    }));
                }
            }
        }
        outcomes.iter().map(|outcomes| Slopes::fit(outcomes)).collect()
    }
}
