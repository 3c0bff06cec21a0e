//! The classifier's several routes to one answer. `tests/learn/real_data.rs` compares it with scikit-learn.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::samples::samples;
use crate::kernel::svm::{Examples, Problem, Scratch, Solver, Svc};
use crate::kernel::{Count, Features, Kernel, LabelCounter, Leaves};
use crate::model::predicted_class;
use crate::tree::{TreeBuilder, TreeSettings};

const KERNELS: [Kernel; 3] = [Kernel::Linear, Kernel::Rbf { gamma: 0.03 }, Kernel::Minmax];
const SMO: Solver = Solver::Smo { cache_bytes: 1 << 28 };

struct Task {
    counts: Vec<Vec<Count>>,
    features: Features,
    classes: Vec<u32>,
    train: Vec<usize>,
    test: Vec<usize>,
    class_weights: Vec<f64>,
}

impl Task {
    fn new(train: usize, test: usize, classes: u32) -> Self {
        let samples = samples((train + test) as u32, classes, 3);
        let (mut builder, mut counter, mut features) =
            (TreeBuilder::default(), LabelCounter::default(), Features::default());
        let count =
            |graph| counter.count(&graph, &builder.build(&graph, TreeSettings::default()), Leaves::Both).to_vec();
        let counts: Vec<_> = samples.iter().map(|sample| sample.graph()).map(count).collect();
        counts.iter().for_each(|counts| features.push(counts));
        Self {
            counts,
            features,
            classes: samples.iter().map(|sample| sample.class).collect(),
            train: (0..train).collect(),
            test: (train..train + test).collect(),
            class_weights: vec![1.0; classes as usize],
        }
    }

    fn problem(&self, kernel: Kernel, solver: Solver) -> Problem<'_> {
        let (rows, classes) = (&self.train, &self.classes[..self.train.len()]);
        let examples = Examples { features: &self.features, rows, classes, class_weights: &self.class_weights };
        Problem::new(examples, &self.test, kernel, solver)
    }

    fn scores(&self, svc: &Svc) -> Vec<f64> {
        let mut scores = vec![0.0; self.test.len() * svc.num_classes()];
        for (&graph, row) in self.test.iter().zip(scores.chunks_mut(svc.num_classes())) {
            svc.score(&self.counts[graph], &mut Scratch::default(), row);
        }
        scores
    }

    fn predictions(&self, scores: &[f64]) -> Vec<usize> {
        scores.chunks(self.class_weights.len()).map(predicted_class).collect()
    }

    fn agreement(&self, a: &[f64], b: &[f64]) -> f64 {
        let (a, b) = (self.predictions(a), self.predictions(b));
        a.iter().zip(&b).filter(|pair| pair.0 == pair.1).count() as f64 / a.len() as f64
    }
}

#[test]
fn two_points_give_the_textbook_margin() {
    // At counts 1 and 3, the widest margin has the decision value 2 - x.
    let mut features = Features::default();
    [1, 3, 2, 5].iter().for_each(|&count| features.push(&[Count { level: 0, label: 9, count }]));
    let examples = Examples { features: &features, rows: &[0, 1], classes: &[0, 1], class_weights: &[1.0, 1.0] };
    let scores = Problem::new(examples, &[0, 2, 3], Kernel::Linear, SMO).held_out_scores(100.0);
    for (row, decision) in scores.chunks(2).zip([1.0, 0.0, -3.0]) {
        assert!(((row[0] / row[1]).ln() / 2.0 - decision).abs() < 1e-3, "{scores:?}");
    }
}

#[test]
fn warm_starts_and_a_tiny_cache_change_nothing() {
    let task = Task::new(1500, 300, 2);
    for kernel in KERNELS {
        let (mut warm, mut cramped) =
            (task.problem(kernel, SMO), task.problem(kernel, Solver::Smo { cache_bytes: 50_000 }));
        for c in [0.01, 0.1, 2.0, 0.5] {
            let (scores, cold) = (warm.held_out_scores(c), task.problem(kernel, SMO).held_out_scores(c));
            assert!(scores.iter().zip(&cold).all(|(a, b)| (a - b).abs() < 5e-3), "{kernel:?} at {c}");
            assert_eq!(scores, cramped.held_out_scores(c));
        }
        assert!(warm.converged());
    }
}

#[test]
fn a_fitted_classifier_answers_as_its_trial_did_and_survives_storage() {
    let task = Task::new(400, 300, 4);
    for kernel in KERNELS {
        let mut problem = task.problem(kernel, SMO);
        let svc = problem.fit(0.5, 0);
        assert_eq!(task.predictions(&task.scores(&svc)), task.predictions(&problem.held_out_scores(0.5)));
        let bytes = svc.to_bytes();
        assert_eq!(task.scores(&Svc::from_bytes(&bytes, kernel).unwrap()), task.scores(&svc));
        for length in (0..bytes.len()).step_by(bytes.len() / 50) {
            assert!(Svc::from_bytes(&bytes[..length], kernel).is_err());
        }
    }
}

#[test]
fn the_linear_solver_agrees_with_the_exact_one() {
    let task = Task::new(1500, 1000, 3);
    let exact = task.problem(Kernel::Linear, SMO).held_out_scores(0.05);
    let mut problem = task.problem(Kernel::Linear, Solver::Linear);
    problem.held_out_scores(0.01);
    assert!(task.agreement(&exact, &problem.held_out_scores(0.05)) > 0.97);
    assert!(task.agreement(&exact, &task.scores(&problem.fit(0.05, 0))) > 0.97);
    assert!(problem.converged());
}

#[test]
fn probabilities_are_calibrated() {
    for classes in [2, 3] {
        let task = Task::new(1200, 3000, classes);
        let scores = task.scores(&task.problem(Kernel::Minmax, SMO).fit(1.0, 0));
        let outcome = |(row, &graph): (&[f64], &usize)| {
            let class = predicted_class(row);
            (row[class], f64::from(class == task.classes[graph] as usize))
        };
        let mut outcomes: Vec<(f64, f64)> = scores.chunks(classes as usize).zip(&task.test).map(outcome).collect();
        outcomes.sort_by(|a, b| a.0.total_cmp(&b.0));
        for bin in outcomes.chunks(750) {
            let error = bin.iter().map(|(claimed, right)| claimed - right).sum::<f64>() / 750.0;
            assert!(error.abs() < 0.06, "{classes} classes: {error}");
        }
    }
}

#[test]
fn a_heavier_class_is_predicted_more_and_an_absent_one_never() {
    let mut task = Task::new(300, 300, 2);
    let mut share = |weights: [f64; 3]| {
        task.class_weights = weights.to_vec();
        let predictions = task.predictions(&task.scores(&task.problem(Kernel::Minmax, SMO).fit(0.3, 0)));
        assert!(!predictions.contains(&2));
        predictions.iter().sum::<usize>()
    };
    assert!(share([1.0, 4.0, 1.0]) > share([1.0; 3]) + 30);
}

/// A cramped cache computes rows one by one, where a roomy one takes those of a wide problem together.
#[test]
fn rows_that_are_computed_together_change_nothing() {
    let (mut task, mut random) = (Task::new(1500, 100, 2), ChaCha8Rng::seed_from_u64(0));
    task.features = Features::default();
    for counts in &mut task.counts {
        counts.extend((0..3000).filter(|_| random.random_bool(0.05)).map(|label| Count { level: 0, label, count: 1 }));
        task.features.push(counts);
    }
    for kernel in KERNELS {
        let cramped = task.problem(kernel, Solver::Smo { cache_bytes: 4 << 20 }).held_out_scores(1.0);
        assert_eq!(task.problem(kernel, SMO).held_out_scores(1.0), cramped);
    }
}
