//! Training WL-ET. A candidate is a height and a kernel, and a step is a value of C.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use super::ridge::{self, Terms, Views};
use crate::kernel::svm::{Examples, Problem, Solver};
use crate::kernel::{Features, Gamma, Kernel, KernelKind, LabelCounter, Leaves};
use crate::model::wl_et::{self, Similarity, WlEt};
use crate::model::{self, Cause, Classifier, Files, Manifest, Settings, Task};
use crate::options::{OptionError, fields};
use crate::train::context::Event;
use crate::train::data::Part;
use crate::train::error::TrainError;
use crate::train::grid::{self, Grid, Trial};
use crate::train::learner::{Answers, Fitted, Learner, Protocol, test_each};
use crate::train::spec::{ModelSpec, SolverKind};
use crate::train::splits::{Holdout, Split};
use crate::train::study::Study;
use crate::tree::TreeSettings;

const HEIGHTS: [u32; 4] = [2, 3, 4, 5];

/// Above this many graphs, only the min-max kernel is tried by default, and the linear kernel gets the linear solver.
const LARGE: usize = 10_000;

/// Above this many, only the linear kernel is tried by default.
const HUGE: usize = 50_000;

/// The search along the default values of C ends where C times the mean of the kernel's diagonal passes this. Only the
/// linear kernel's diagonal is not 1, and its solution hardly changes from there on, while it gets ever slower.
const HARDEST_LINEAR: f64 = 256.0;

pub(super) struct WlEtLearner;

/// Whether a spec has options that only this model can take.
pub(super) fn is_implied_by(spec: &ModelSpec) -> bool {
    let has_lists = !(spec.kernel.is_empty() && spec.gamma.is_empty() && spec.c.is_empty());
    has_lists || spec.solver.is_some() || spec.height.len() > 1
}

impl Learner for WlEtLearner {
    fn name(&self) -> &'static str {
        wl_et::KIND
    }

    fn about(&self) -> &'static str {
        "A kernel on the counts of subtree labels"
    }

    fn options(&self) -> Vec<&'static str> {
        vec!["height", "kernel", "gamma", "c", "solver"]
    }

    fn check(&self, spec: &ModelSpec) -> Result<(), OptionError> {
        let is_linear = spec.solver == Some(SolverKind::Linear);
        if is_linear && spec.kernel.iter().any(|&kernel| kernel != KernelKind::Linear) {
            return Err(OptionError::misplaced("solver", "linear works with `kernel = linear` only"));
        }
        let has_rbf = !is_linear && (spec.kernel.is_empty() || spec.kernel.contains(&KernelKind::Rbf));
        if !spec.gamma.is_empty() && !has_rbf {
            return Err(OptionError::misplaced("gamma", "belongs to `kernel = rbf`"));
        }
        Ok(())
    }

    fn check_task(&self, _: &Task) -> Result<(), TrainError> {
        Ok(())
    }

    fn fit(&self, study: Study, train: &Part) -> Result<Fitted, TrainError> {
        if !study.suits_support_vectors() {
            return fit_ridge(study, train);
        }
        grid::fit(&WlEtGrid::new(study)?, study, train)
    }

    fn test(&self, study: Study, splits: &[Split], protocol: Protocol) -> Result<Vec<Answers>, TrainError> {
        if !study.suits_support_vectors() {
            return test_each(study, splits, fit_ridge);
        }
        grid::test(&WlEtGrid::new(study)?, study, splits, protocol)
    }

    fn load(&self, manifest: &Manifest, files: Files) -> Result<Arc<dyn Classifier>, Cause> {
        if model::ridge::is_in(&files) {
            model::ridge::load(self.name(), manifest, files)
        } else {
            wl_et::load(manifest, files)
        }
    }
}

/// Where support vectors do not suit: ridge regression at the best height, on the weighted sum of its kernels.
fn fit_ridge(study: Study, train: &Part) -> Result<Fitted, TrainError> {
    let mut best: Option<ridge::Outcome> = None;
    for same_height in candidates(study.spec, 0).chunk_by(|a, b| a.height == b.height) {
        let height = same_height[0].height;
        let kernels = same_height.iter().map(|candidate| (candidate.kernel, candidate.gamma.unwrap_or_default()));
        let terms = Terms {
            kind: wl_et::KIND,
            trees: TreeSettings { height, ..study.trees() },
            views: Views::Tree(kernels.collect()),
            ridges: study.spec.c.iter().map(|c| 1.0 / c).collect(),
        };
        let mut outcome = ridge::fit(study, train, &terms)?;
        outcome.fitted.chosen.settings.insert("height".into(), height.into());
        best = best.filter(|best| best.merit >= outcome.merit).or(Some(outcome));
    }
    Ok(best.expect("there is a height").fitted)
}

#[derive(Clone, Copy, Serialize)]
struct Candidate {
    height: u32,
    kernel: KernelKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    gamma: Option<Gamma>,
    solver: SolverKind,
}

/// What the spec leaves to be chosen on a set of so many `graphs`.
fn candidates(spec: &ModelSpec, graphs: usize) -> Vec<Candidate> {
    let linear_solver = spec.solver.unwrap_or(if graphs > LARGE { SolverKind::Linear } else { SolverKind::Smo });
    let kernels = match &spec.kernel[..] {
        _ if spec.solver == Some(SolverKind::Linear) => &[KernelKind::Linear],
        [] if !spec.gamma.is_empty() => &[KernelKind::Rbf],
        [] if linear_solver == SolverKind::Linear && graphs > HUGE => &[KernelKind::Linear],
        [] if graphs > LARGE => &[KernelKind::Minmax],
        [] => &[KernelKind::Minmax, KernelKind::Rbf, KernelKind::Linear][..],
        given => given,
    };
    let heights = if spec.height.is_empty() { &HEIGHTS } else { &spec.height[..] };
    let gammas = if spec.gamma.is_empty() { &[Gamma::Scale] } else { &spec.gamma[..] };
    let mut candidates = Vec::new();
    for &height in heights {
        for &kernel in kernels {
            let plain = Candidate { height, kernel, gamma: None, solver: SolverKind::Smo };
            let with_gamma = |&gamma| Candidate { gamma: Some(gamma), ..plain };
            match kernel {
                KernelKind::Rbf => candidates.extend(gammas.iter().map(with_gamma)),
                KernelKind::Linear => candidates.push(Candidate { solver: linear_solver, ..plain }),
                KernelKind::Minmax => candidates.push(plain),
            }
        }
    }
    candidates
}

/// The label counts of all graphs. A label that only held-out graphs have is in no sum that training uses.
fn count_labels(study: Study, settings: TreeSettings, leaves: Leaves) -> Result<Features, TrainError> {
    let mut features = Features::default();
    study.graphs.pass(Some(settings), study.context, |batch| {
        let count = |counter: &mut LabelCounter, index| {
            counter.count(batch.graph(index), batch.tree(index).expect("trees were asked for"), leaves).to_vec()
        };
        let rows: Vec<_> = batch.indices().into_par_iter().map_init(LabelCounter::default, count).collect();
        rows.iter().for_each(|counts| features.push(counts));
        Ok::<_, TrainError>(())
    })?;
    Ok(features)
}

struct WlEtGrid<'a> {
    study: Study<'a>,
    leaves: Leaves,
    candidates: Vec<Candidate>,
    /// By height.
    features: BTreeMap<u32, Features>,
    has_warned: AtomicBool,
}

impl<'a> WlEtGrid<'a> {
    fn new(study: Study<'a>) -> Result<Self, TrainError> {
        let leaves = study.loaded()?.leaves(study.spec.leaves.unwrap_or_default())?;
        let candidates = candidates(study.spec, study.graphs.num_graphs());
        let mut heights: Vec<u32> = candidates.iter().map(|candidate| candidate.height).collect();
        heights.dedup();
        let count = |height| Ok((height, count_labels(study, TreeSettings { height, ..study.trees() }, leaves)?));
        let features = heights.into_par_iter().map(count).collect::<Result<_, TrainError>>()?;
        Ok(Self { study, leaves, candidates, features, has_warned: AtomicBool::new(false) })
    }

    /// The values of C for a candidate, in ascending order.
    fn path(&self, candidate: Candidate) -> Vec<f64> {
        let mut given = self.study.spec.c.clone();
        given.sort_by(f64::total_cmp);
        given.dedup();
        let exponents = match (candidate.kernel, candidate.gamma) {
            _ if !given.is_empty() => return given,
            (KernelKind::Minmax, _) => (-1..=3).step_by(1),
            (KernelKind::Rbf, Some(Gamma::Scale)) => (-1..=9).step_by(2),
            // A small gamma leaves the kernel nearly flat, which takes a large C to make up for.
            (KernelKind::Rbf, _) => (-1..=13).step_by(2),
            (KernelKind::Linear, _) => (-21..=5).step_by(2),
        };
        exponents.map(|exponent| 2.0_f64.powi(exponent)).collect()
    }

    fn solve<T>(
        &self,
        candidate: Candidate,
        train: &Part,
        held_out: &[usize],
        work: impl FnOnce(&mut Problem, Kernel) -> T,
    ) -> Result<T, TrainError> {
        let features = &self.features[&candidate.height];
        let gamma = candidate.gamma.unwrap_or_default();
        let kernel = Kernel::new(candidate.kernel, gamma, features, train.indices.iter().copied());
        let solver = match candidate.solver {
            SolverKind::Smo => Solver::Smo { cache_bytes: self.study.spec.cache_bytes() },
            SolverKind::Linear => Solver::Linear,
        };
        let class_weights = &self.study.class_weights(train)?;
        let examples = Examples { features, rows: &train.indices, classes: &train.classes()?, class_weights };
        let mut problem =
            Problem::new(examples, held_out, kernel, solver).stopping_on(&*self.study.context.should_stop);
        let result = work(&mut problem, kernel);
        if problem.was_stopped() {
            return Err(TrainError::CANCELLED);
        }
        if !problem.converged() && !self.has_warned.swap(true, Ordering::Relaxed) {
            let warning = "for some settings the solver stopped short of the optimum; a smaller `c` converges sooner";
            self.study.context.tell(Event::Warning(warning));
        }
        Ok(result)
    }
}

impl Grid for WlEtGrid<'_> {
    fn candidates(&self) -> Vec<Settings> {
        self.candidates.iter().map(fields).collect()
    }

    fn is_long_shot(&self, candidate: usize) -> bool {
        self.study.spec.kernel.is_empty() && self.candidates[candidate].kernel != KernelKind::Minmax
    }

    fn inner_folds(&self, train: &Part) -> usize {
        match train.len() {
            0..=2_000 => 5,
            // Each held-out graph is scored for every pair of classes.
            2_001..=LARGE if self.study.task.outputs() <= 64 => 3,
            _ => 1,
        }
    }

    fn step_name(&self) -> &'static str {
        "c"
    }

    fn step_value(&self, candidate: usize, step: usize) -> Value {
        self.path(self.candidates[candidate])[step].into()
    }

    fn trial(&self, candidate: usize, holdout: &Holdout, _: Protocol) -> Result<Trial, TrainError> {
        let candidate = self.candidates[candidate];
        let mut path = self.path(candidate);
        if candidate.kernel == KernelKind::Linear && self.study.spec.c.is_empty() {
            let diagonal = Kernel::Linear.mean_size(&self.features[&candidate.height], &holdout.train.indices);
            path.truncate(path.partition_point(|c| c * diagonal <= HARDEST_LINEAR).max(1));
        }
        self.solve(candidate, &holdout.train, &holdout.held_out.indices, |problem, _| {
            let scores = |&c| problem.held_out_scores(c).into_iter().map(|score| score as f32).collect();
            Trial { steps: path.iter().map(scores).collect(), kept: None }
        })
    }

    fn fit(&self, candidate: usize, train: &Part, step: usize) -> Result<Arc<dyn Classifier>, TrainError> {
        let candidate = self.candidates[candidate];
        let trees = TreeSettings { height: candidate.height, ..self.study.trees() };
        self.solve(candidate, train, &[], |problem, kernel| {
            let svc = problem.fit(self.path(candidate)[step], self.study.context.seed);
            Arc::new(WlEt { trees, similarity: Similarity { leaves: self.leaves, kernel }, svc }) as _
        })
    }
}
