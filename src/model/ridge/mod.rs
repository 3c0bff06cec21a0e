//! A kernel ridge model: what `auto`, `wl-et` and the baselines are for molecules, numbers, many targets and large data.

mod readout;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use readout::{Readout, Response};

use super::classifier::{Classifier, Files, Nearest, Scorer, required_file};
use super::error::{Cause, Unfit};
use super::explain::{Attribution, Question};
use super::manifest::{Manifest, Needs};
use super::shares::{self, Voice};
use super::task::Task;
use crate::graph::Graph;
use crate::kernel::arrays::{Arrays, FormatError, put};
use crate::kernel::ridge::{Basis, Centres, Member, Scratch};
use crate::kernel::simd;
use crate::kernel::views::{Reading, Scale, Subject};
use crate::molecule::atoms;
use crate::tree::{Tree, TreeSettings};

const DESIGN_FILE: &str = "ridge.json";
const WEIGHTS_FILE: &str = "ridge.bin";
const FACTOR_FILE: &str = "factor.bin";
const VERSION: u64 = 1;

/// How a graph becomes its kernel values with the centres.
pub(crate) struct Comparison {
    pub trees: Option<TreeSettings>,
    pub reading: Reading,
    pub scale: Scale,
    pub basis: Basis,
}

pub(crate) struct Ridge {
    pub kind: &'static str,
    pub task: Task,
    pub comparison: Comparison,
    pub readout: Readout,
    /// For each of the readout's responses, one for each centre.
    pub coefficients: Vec<f64>,
    /// What an update needs. An embedding has none.
    pub ridge: Option<f64>,
    /// The factor of the regression's matrix, unless every training graph is a centre.
    pub factor: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
struct Design {
    reading: Reading,
    scale: Scale,
    members: Vec<Member>,
    readout: Readout,
    ridge: Option<f64>,
}

/// Whether these are the files of such a model.
pub(crate) fn is_in(files: &Files) -> bool {
    files.contains_key(DESIGN_FILE)
}

pub(crate) fn load(kind: &'static str, manifest: &Manifest, mut files: Files) -> Result<Arc<dyn Classifier>, Cause> {
    let factor = files.remove(FACTOR_FILE);
    let Design { reading, scale, members, readout, ridge } =
        serde_json::from_slice(required_file(&files, DESIGN_FILE)?)?;
    let mut arrays = Arrays::new(required_file(&files, WEIGHTS_FILE)?);
    let centres = match arrays.take(None)?[..] {
        [VERSION, centres] => centres,
        [version, ..] if version > VERSION => return Err(FormatError::Version(version).into()),
        _ => return Err(FormatError::Damaged.into()),
    };
    let coefficients = arrays.take_floats(centres.saturating_mul(readout.responses.len() as u64))?;
    let basis = Basis::read(&members, centres, &mut arrays)?;
    let reads_tree = members.iter().any(|member| member.view.reads_tree());
    if !readout.fits(&manifest.task) || manifest.trees.len() != usize::from(reads_tree) {
        return Err(format!("it is damaged: the targets or trees in model.json do not fit {DESIGN_FILE}").into());
    }
    let comparison = Comparison { trees: manifest.trees.first().copied(), reading, scale, basis };
    Ok(Arc::new(Ridge { kind, task: manifest.task.clone(), comparison, readout, coefficients, ridge, factor }))
}

impl Comparison {
    pub fn needs(&self) -> Needs {
        Needs::new(self.reading.leaves, self.reading.attributes)
    }

    /// Refuses a graph that lacks something that a view reads.
    pub fn check(&self, graph: &Graph) -> Result<(), Unfit> {
        if self.reading.molecules && graph.num_nodes() > 0 && atoms(graph).is_none() {
            return Err(Unfit::NotAMolecule);
        }
        self.needs().check(graph)?;
        let mut views = self.basis.members().iter().map(|centres| centres.member.view);
        let is_whole = graph.edges().is_empty() || views.all(|view| view.finds_edge_data(graph, self.reading));
        if is_whole { Ok(()) } else { Err(Unfit::NoEdgeData) }
    }
}

impl Classifier for Ridge {
    fn kind(&self) -> &'static str {
        self.kind
    }

    fn format_version(&self) -> u32 {
        2
    }

    fn trees(&self) -> Vec<TreeSettings> {
        self.comparison.trees.into_iter().collect()
    }

    fn needs(&self) -> Needs {
        self.comparison.needs()
    }

    fn files(&self) -> Result<Files, Cause> {
        let Comparison { reading, scale, basis, .. } = &self.comparison;
        let members = basis.members().iter().map(|centres| centres.member).collect();
        let design = Design {
            reading: *reading,
            scale: scale.clone(),
            members,
            readout: self.readout.clone(),
            ridge: self.ridge,
        };
        let mut weights = Vec::new();
        put(&mut weights, [VERSION, basis.num_centres() as u64]);
        put(&mut weights, self.coefficients.iter().map(|coefficient| coefficient.to_bits()));
        basis.write(&mut weights);
        let mut files =
            Files::from([(DESIGN_FILE.into(), serde_json::to_vec(&design)?), (WEIGHTS_FILE.into(), weights)]);
        files.extend(self.factor.clone().map(|factor| (FACTOR_FILE.into(), factor)));
        Ok(files)
    }

    fn scorer(self: Arc<Self>) -> Result<Box<dyn Scorer>, Cause> {
        Ok(Box::new(RidgeScorer { model: self, rows: Vec::new(), scratch: Scratch::default() }))
    }

    fn similarities(&self, graph: &Graph, tree: Option<&Tree>) -> Vec<Nearest> {
        let Comparison { reading, scale, basis, .. } = &self.comparison;
        let subject = Subject::new(graph, tree, *reading);
        let nearest = |centres: &Centres| {
            let Member { view, weight, .. } = centres.member;
            Nearest { weight, similarity: centres.nearest(&subject.counts(view, scale)) }
        };
        basis.members().iter().map(nearest).collect()
    }

    fn attribute(&self, question: Question) -> Result<Attribution, Cause> {
        let Comparison { reading, scale, basis, .. } = &self.comparison;
        let line = self.readout.line(&self.task, question.output, question.rival);
        let mut coefficients = vec![0.0; basis.num_centres()];
        for (slope, own) in line.slopes.iter().zip(self.coefficients.chunks(basis.num_centres())) {
            coefficients.iter_mut().zip(own).for_each(|(sum, coefficient)| *sum += slope * coefficient);
        }
        let subject = Subject::new(question.graph, question.tree, *reading);
        let voices = basis.members().iter().map(|centres| {
            let Member { view, weight, .. } = centres.member;
            let counts = subject.counts(view, scale);
            let similarities = centres.similarities(&counts);
            let shares = centres.shares(&counts, &coefficients);
            Voice { view, weight, counts, score: simd::dot(&similarities, &coefficients), shares }
        });
        let mut attribution = shares::attribute(question, &subject, scale, voices);
        attribution.score += line.intercept;
        attribution.bias += line.intercept;
        let quantity = if question.rival.is_some() { "the log-odds of" } else { "the predicted" };
        Ok(Attribution { quantity: format!("{quantity} {}", question.subject), ..attribution })
    }
}

struct RidgeScorer {
    model: Arc<Ridge>,
    rows: Vec<f32>,
    scratch: Scratch,
}

impl Scorer for RidgeScorer {
    fn check(&self, graph: &Graph) -> Result<(), Unfit> {
        self.model.comparison.check(graph)
    }

    fn score(&mut self, graphs: &[&Graph], trees: &[Vec<&Tree>], scores: &mut [f64]) -> Result<(), Cause> {
        let Ridge { task, comparison, readout, coefficients, .. } = &*self.model;
        let centres = comparison.basis.num_centres();
        let responses = readout.responses.len();
        let mut scores = scores.chunks_mut(task.outputs());
        for first in (0..graphs.len()).step_by(Basis::BATCH) {
            let subject =
                |at: usize| Subject::new(graphs[at], trees.first().map(|trees| trees[at]), comparison.reading);
            let subjects: Vec<_> = (first..graphs.len()).take(Basis::BATCH).map(subject).collect();
            comparison.basis.rows(&subjects, &comparison.scale, &mut self.scratch, &mut self.rows);

            // A matrix product would round a graph's sums differently in different batches.
            let mut sums = vec![0.0; subjects.len() * responses];
            simd::widest(
                #[inline(always)]
                || {
                    for (response, own) in coefficients.chunks(centres).enumerate() {
                        for (graph, row) in self.rows.chunks(centres).enumerate() {
                            sums[graph * responses + response] = simd::dot(own, row);
                        }
                    }
                },
            );
            sums.chunks(responses).zip(&mut scores).for_each(|(sums, scores)| readout.score(task, sums, scores));
        }
        Ok(())
    }
}
