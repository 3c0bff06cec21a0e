//! Training WL-ET. A candidate is a height and a kernel, and a step is a value of C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ClassWeight, Dataset, Learner, Part, TrainError, Trainer, Trial};
use crate::kernel::svm::{Examples, Problem, Solver};
use crate::kernel::{Features, Gamma, Kernel, KernelKind, LabelCounter, Leaves, parallel};
use crate::model::wl_et::{Similarity, WlEt};
use crate::model::{Classifier, Settings};
use crate::tree::TreeSettings;

/// Above this many graphs, only the min-max kernel is tried by default, and the linear kernel gets the linear solver.
const LARGE: usize = 10_000;

/// Above this many, only the linear kernel is tried by default.
const HUGE: usize = 50_000;

/// The search along the default values of C ends where C times the mean of the kernel's diagonal passes this. Only the
/// linear kernel's diagonal is not 1, and its solution hardly changes from there on, while it gets ever slower.
const HARDEST_LINEAR: f64 = 256.0;

/// The solver, by name.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum SolverKind {
    /// Exact, for any kernel; time grows with the square of the graphs
    Smo,
    /// For the linear kernel; time grows with the graphs
    Linear,
}

/// What the user has fixed. An empty list stands for the default choices.
#[derive(Clone, Debug)]
pub struct WlEtOptions {
    pub heights: Vec<u32>,
    /// How trees are built, but for their height.
    pub trees: TreeSettings,
    pub leaves: Leaves,
    pub kernels: Vec<KernelKind>,
    pub gammas: Vec<Gamma>,
    pub c: Vec<f64>,
    pub class_weight: ClassWeight,
    /// The linear solver implies the linear kernel.
    pub solver: Option<SolverKind>,
    /// The most that one worker keeps of the Gram matrix.
    pub cache_bytes: usize,
}

/// The [`Learner`] of WL-ET.
pub struct WlEtLearner {
    options: WlEtOptions,
    gave_up: AtomicBool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Candidate {
    height: u32,
    kernel: KernelKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    gamma: Option<Gamma>,
    solver: SolverKind,
}

impl Candidate {
    fn of(settings: &Settings) -> Self {
        Self::deserialize(settings).expect("the harness passes back the learner's own candidates")
    }
}

impl WlEtLearner {
    pub fn new(mut options: WlEtOptions) -> Self {
        options.c.sort_by(f64::total_cmp);
        options.c.dedup();
        Self { options, gave_up: AtomicBool::new(false) }
    }

    /// The values of C for a candidate, in ascending order.
    fn path(&self, candidate: Candidate) -> Vec<f64> {
        let exponents = match (candidate.kernel, candidate.gamma) {
            _ if !self.options.c.is_empty() => return self.options.c.clone(),
            (KernelKind::Minmax, _) => (-1..=3).step_by(1),
            (KernelKind::Rbf, Some(Gamma::Scale)) => (-1..=9).step_by(2),
            // A small gamma leaves the kernel nearly flat, which takes a large C to make up for.
            (KernelKind::Rbf, _) => (-1..=13).step_by(2),
            (KernelKind::Linear, _) => (-21..=5).step_by(2),
        };
        exponents.map(|exponent| 2.0_f64.powi(exponent)).collect()
    }
}

impl Learner for WlEtLearner {
    fn candidates(&self, data: &Dataset) -> Result<Vec<Settings>, TrainError> {
        let WlEtOptions { heights, kernels, gammas, solver, .. } = &self.options;
        let by_size = if data.graphs().len() > LARGE { SolverKind::Linear } else { SolverKind::Smo };
        let linear_solver = solver.unwrap_or(by_size);
        let kernels = match &kernels[..] {
            _ if *solver == Some(SolverKind::Linear) => &[KernelKind::Linear],
            [] if !gammas.is_empty() => &[KernelKind::Rbf],
            [] if linear_solver == SolverKind::Linear && data.graphs().len() > HUGE => &[KernelKind::Linear],
            [] if data.graphs().len() > LARGE => &[KernelKind::Minmax],
            [] => &[KernelKind::Minmax, KernelKind::Rbf, KernelKind::Linear][..],
            given => given,
        };
        let mut candidates = Vec::new();
        for &height in if heights.is_empty() { &[2, 3, 4, 5] } else { &heights[..] } {
            for &kernel in kernels {
                let plain = Candidate { height, kernel, gamma: None, solver: SolverKind::Smo };
                let gammas = if gammas.is_empty() { &[Gamma::Scale] } else { &gammas[..] };
                match kernel {
                    KernelKind::Rbf => candidates.extend(gammas.iter().map(|&g| Candidate { gamma: Some(g), ..plain })),
                    KernelKind::Linear => candidates.push(Candidate { solver: linear_solver, ..plain }),
                    KernelKind::Minmax => candidates.push(plain),
                }
            }
        }
        let settings = |candidate| match serde_json::to_value(candidate) {
            Ok(Value::Object(settings)) => settings,
            _ => unreachable!("a candidate is a plain structure"),
        };
        Ok(candidates.into_iter().map(settings).collect())
    }

    fn is_long_shot(&self, candidate: &Settings) -> bool {
        self.options.kernels.is_empty() && Candidate::of(candidate).kernel != KernelKind::Minmax
    }

    fn inner_folds(&self, graphs: usize, classes: usize) -> usize {
        match graphs {
            0..=2_000 => 5,
            // Each held-out graph is scored for every pair of classes.
            2_001..=LARGE if classes <= 64 => 3,
            _ => 1,
        }
    }

    fn prepare<'a>(&'a self, data: &'a Dataset, candidate: &Settings) -> Result<Box<dyn Trainer + 'a>, TrainError> {
        let candidate = Candidate::of(candidate);
        let leaves = data.leaves(self.options.leaves)?;
        let settings = TreeSettings { height: candidate.height, ..self.options.trees };
        let trees = data.trees(settings);
        let count = |counter: &mut LabelCounter, (graph, tree)| counter.count(graph, tree, leaves).to_vec();
        let mut features = Features::default();
        for counts in parallel::map(data.workers(), data.graphs().iter().zip(&*trees), LabelCounter::default, count) {
            features.push(&counts);
        }
        let path = self.path(candidate);
        Ok(Box::new(WlEtTrainer { learner: self, data, candidate, trees: settings, leaves, features, path }))
    }

    fn step(&self, candidate: &Settings, step: usize) -> Settings {
        Settings::from_iter([("c".into(), self.path(Candidate::of(candidate))[step].into())])
    }

    fn warning(&self) -> Option<String> {
        let text = "for some settings the solver stopped short of the optimum; a smaller -C converges sooner";
        self.gave_up.load(Ordering::Relaxed).then(|| text.into())
    }
}

struct WlEtTrainer<'a> {
    learner: &'a WlEtLearner,
    data: &'a Dataset,
    candidate: Candidate,
    trees: TreeSettings,
    leaves: Leaves,
    /// Of all graphs. A label that only held-out graphs have is in no sum that training uses.
    features: Features,
    path: Vec<f64>,
}

impl WlEtTrainer<'_> {
    fn with_problem<T>(
        &self,
        train: &Part,
        held_out: &[usize],
        work: impl FnOnce(&mut Problem, Kernel) -> T,
    ) -> Result<T, TrainError> {
        let (options, features) = (&self.learner.options, &self.features);
        let names = self.data.class_names();
        let class_weights = &options.class_weight.weights(names, &train.class_sizes(names.len()))?;
        let gamma = self.candidate.gamma.unwrap_or_default();
        let kernel = Kernel::new(self.candidate.kernel, gamma, features, train.indices.iter().copied());
        let solver = match self.candidate.solver {
            SolverKind::Smo => Solver::Smo { cache_bytes: options.cache_bytes },
            SolverKind::Linear => Solver::Linear,
        };
        let examples = Examples { features, rows: &train.indices, classes: &train.classes, class_weights };
        let mut problem = Problem::new(examples, held_out, kernel, solver);
        let result = work(&mut problem, kernel);
        self.learner.gave_up.fetch_or(!problem.converged(), Ordering::Relaxed);
        Ok(result)
    }
}

impl Trainer for WlEtTrainer<'_> {
    fn trial(&self, train: &Part, held_out: &Part, _may_stop: bool, _seed: u64) -> Result<Trial, TrainError> {
        let mut steps = self.path.len();
        if self.candidate.kernel == KernelKind::Linear && self.learner.options.c.is_empty() {
            let size = |&row: &usize| Kernel::Linear.size(self.features.row(row).iter().map(|entry| entry.1));
            let diagonal = train.indices.iter().map(size).sum::<f64>() / train.indices.len() as f64;
            steps = self.path.partition_point(|c| c * diagonal <= HARDEST_LINEAR).max(1);
        }
        self.with_problem(train, &held_out.indices, |problem, _| {
            let scores = |&c| problem.held_out_scores(c).into_iter().map(|score| score as f32).collect();
            Trial { steps: self.path[..steps].iter().map(scores).collect(), kept: None }
        })
    }

    fn fit(&self, train: &Part, step: usize, seed: u64) -> Result<Arc<dyn Classifier>, TrainError> {
        self.with_problem(train, &[], |problem, kernel| {
            let svc = problem.fit(self.path[step], seed);
            Arc::new(WlEt { trees: self.trees, similarity: Similarity { leaves: self.leaves, kernel }, svc }) as _
        })
    }
}
