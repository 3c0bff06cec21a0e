//! Chooses a ridge model's views, their scales and their weights, from its centres.

use faer::Mat;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::responses;
use crate::kernel::ridge::{Basis, Member, Weighing, weigh};
use crate::kernel::views::{Reading, Scale, Subject, View};
use crate::kernel::{Count, Features, Gamma, Kernel, KernelKind};
use crate::model::EnsembleKind;
use crate::model::ridge::{Comparison, Response};
use crate::train::data::{LoadedGraphs, Part};
use crate::train::error::TrainError;
use crate::train::models::views;
use crate::train::study::Study;
use crate::tree::TreeSettings;

/// The centres that weigh the views. Time grows with their cube.
const WEIGHED: usize = 1024;

/// A view with a smaller share of the weight is not worth its time.
const LEAST_SHARE: f64 = 0.02;

/// The graphs whose counts are in memory twice at a time.
const COUNTED_AT_ONCE: usize = 256;

/// What a kind of model asks of ridge regression.
pub(in crate::train::models) struct Terms {
    pub kind: &'static str,
    pub trees: TreeSettings,
    pub views: Views,
    /// The ridges to choose from. Without any, they follow from the data.
    pub ridges: Vec<f64>,
}

pub(in crate::train::models) enum Views {
    /// Those that suit the graphs.
    OfEnsemble(EnsembleKind),
    /// WL-ET's labels under each of these kernels.
    Tree(Vec<(KernelKind, Gamma)>),
}

impl Terms {
    pub fn of_ensemble(study: Study, kind: EnsembleKind) -> Self {
        Self { kind: kind.into(), trees: study.trees(), views: Views::OfEnsemble(kind), ridges: Vec::new() }
    }

    pub(super) fn reads_trees(&self) -> bool {
        matches!(self.views, Views::Tree(_) | Views::OfEnsemble(EnsembleKind::Auto))
    }
}

pub(super) struct Design {
    pub comparison: Comparison,
    /// Each member's name, and its share of the weight.
    pub shares: Vec<(String, f64)>,
    /// The ridge that suits the sample.
    pub ridge: f64,
}

struct Candidate {
    name: String,
    member: Member,
    features: Features,
}

/// The members to choose from, and how the graphs were read for them.
struct Candidates {
    reading: Reading,
    scale: Scale,
    all: Vec<Candidate>,
}

/// `sample` has the graphs of `centres`.
pub(super) fn choose(
    study: Study,
    terms: &Terms,
    sample: &LoadedGraphs,
    centres: &Part,
    responses: &[Response],
) -> Result<Design, TrainError> {
    let mut candidates = Candidates::new(study, terms, sample)?;
    let mut random = ChaCha8Rng::seed_from_u64(study.context.seed);
    let weighed = rand::seq::index::sample(&mut random, sample.len(), sample.len().min(WEIGHED)).into_vec();
    let grams: Vec<Mat<f64>> = candidates.all.par_iter().map(|candidate| candidate.gram(&weighed)).collect();
    let Weighing { shares, units, ridge } =
        weigh(&grams, standardised(responses::matrix(responses, centres, &weighed)).as_ref());

    let least = shares.iter().copied().fold(0.0, f64::max).min(LEAST_SHARE);
    let mut named = Vec::new();
    for ((candidate, share), unit) in candidates.all.iter_mut().zip(shares).zip(units) {
        candidate.member.weight = if share >= least { share / unit } else { 0.0 };
        named.extend((share >= least).then(|| (candidate.name.clone(), (share * 100.0).round() / 100.0)));
    }
    Ok(Design { comparison: candidates.into_comparison(terms), shares: named, ridge })
}

/// All the views alike, under the min-max kernel, so that a graph's kernel value with itself is 1.
pub(super) fn without_targets(study: Study, terms: &Terms, sample: &LoadedGraphs) -> Result<Comparison, TrainError> {
    let mut candidates = Candidates::new(study, terms, sample)?;
    let weight = 1.0 / candidates.all.len() as f64;
    for candidate in &mut candidates.all {
        candidate.member = Member { kernel: Kernel::Minmax, weight, ..candidate.member };
    }
    Ok(candidates.into_comparison(terms))
}

impl Candidates {
    fn new(study: Study, terms: &Terms, sample: &LoadedGraphs) -> Result<Self, TrainError> {
        let (reading, views) = match terms.views {
            Views::OfEnsemble(kind) => {
                let reading = views::reading(study, sample, kind)?;
                (reading, views::views(sample, kind, reading))
            }
            Views::Tree(_) => (views::reading(study, sample, EnsembleKind::Wl)?, vec![View::Tree]),
        };
        let reads_tree = views.iter().any(|view| view.reads_tree());
        let trees = reads_tree.then(|| sample.trees(terms.trees, study.context)).transpose()?;
        let subject = |at: usize| Subject::new(sample.graph(at), trees.as_ref().map(|trees| &trees[at]), reading);
        let mut subjects: Vec<Subject> = (0..sample.len()).map(subject).collect();
        let mut scale = Scale::default();
        views.iter().for_each(|&view| scale.fit(view, &subjects));

        let mut all = Vec::new();
        for view in views {
            study.context.check_stop()?;
            let features = count(&mut subjects, view, &scale);
            match &terms.views {
                Views::OfEnsemble(_) => all.push(Candidate::new(view, kernel_for(view, &features), features)),
                Views::Tree(kernels) => all.extend(kernels.iter().map(|&(kind, gamma)| {
                    let kernel = Kernel::new(kind, gamma, &features, 0..features.num_rows());
                    let name = kernel_name(kind, gamma, kernels);
                    Candidate { name, ..Candidate::new(view, kernel, features.clone()) }
                })),
            }
        }
        Ok(Self { reading, scale, all })
    }

    /// The comparison by the members that have any weight.
    fn into_comparison(mut self, terms: &Terms) -> Comparison {
        self.all.retain(|candidate| candidate.member.weight > 0.0);
        let any = |reads: fn(View) -> bool| self.all.iter().any(|candidate| reads(candidate.member.view));
        let reading =
            if any(View::reads_attributes) { self.reading } else { Reading { attributes: 0, ..self.reading } };
        let trees = any(View::reads_tree).then_some(terms.trees);
        let basis = Basis::new(self.all.into_iter().map(|candidate| (candidate.member, candidate.features)));
        Comparison { trees, reading, scale: self.scale, basis }
    }
}

/// The key of one of `all` the kernels in a model's settings. Several RBF kernels are told apart by their gamma.
fn kernel_name(kind: KernelKind, gamma: Gamma, all: &[(KernelKind, Gamma)]) -> String {
    let name = <&str>::from(kind);
    let has_namesake = all.iter().any(|&(other, other_gamma)| other == kind && other_gamma != gamma);
    if has_namesake { format!("{name} {gamma}") } else { name.to_owned() }
}

fn count(subjects: &mut [Subject], view: View, scale: &Scale) -> Features {
    let mut features = Features::default();
    for subjects in subjects.chunks_mut(COUNTED_AT_ONCE) {
        let rows: Vec<Vec<Count>> = subjects.par_iter_mut().map(|subject| subject.counts(view, scale)).collect();
        rows.iter().for_each(|row| features.push(row));
    }
    features
}

/// Properties that add up over atoms and groups are linear in their counts, also beyond the training molecules' sizes.
fn kernel_for(view: View, features: &Features) -> Kernel {
    match view {
        View::Atoms | View::Groups => Kernel::Linear,
        View::Descriptors => {
            let mean_square = Kernel::Linear.mean_size(features, &Vec::from_iter(0..features.num_rows()));
            Kernel::Rbf { gamma: 0.5 / mean_square.max(1.0) }
        }
        _ => Kernel::Minmax,
    }
}

/// The centres are no fair sample of the classes, so their responses are standardised anew.
fn standardised(mut responses: Mat<f64>) -> Mat<f64> {
    let rows = responses.nrows() as f64;
    for mut column in responses.col_iter_mut() {
        let mean = column.sum() / rows;
        let deviation = (column.squared_norm_l2() / rows - mean * mean).max(0.0).sqrt().max(1e-6);
        column.as_mut().iter_mut().for_each(|value| *value = (*value - mean) / deviation);
    }
    responses
}

impl Candidate {
    fn new(view: View, kernel: Kernel, features: Features) -> Self {
        Self { name: <&str>::from(view).into(), member: Member { view, kernel, weight: 1.0 }, features }
    }

    /// The kernel's values among these rows.
    fn gram(&self, rows: &[usize]) -> Mat<f64> {
        let features = self.features.select(rows);
        let gram = crate::kernel::Gram::new(&features, self.member.kernel);
        let mut matrix = Mat::zeros(rows.len(), rows.len());
        (0..rows.len()).for_each(|row| gram.row(row, matrix.col_as_slice_mut(row)));
        matrix
    }
}
