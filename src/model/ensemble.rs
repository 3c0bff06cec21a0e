//! `auto` and the baselines: a blend of support vector classifiers, each on one view of the graph.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::classifier::{Nearest, required_file};
use super::shares::Voice;
use super::{Attribution, Cause, Classifier, Files, Manifest, Needs, Question, Scorer, shares};
use crate::graph::Graph;
use crate::kernel::Kernel;
use crate::kernel::svm::{Blend, Scratch, Svc};
use crate::kernel::views::{MarkTotals, Reading, Scale, Subject, View};
use crate::tree::{Tree, TreeSettings};

const DESIGN_FILE: &str = "ensemble.json";

/// Which views an ensemble may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EnsembleKind {
    /// All.
    Auto,
    /// The Weisfeiler-Lehman labels alone.
    Wl,
    /// Those that ignore the edges.
    Blind,
}

pub(crate) struct Ensemble {
    pub design: Design,
    pub trees: Option<TreeSettings>,
    pub classes: usize,
    /// One for each of the design's members.
    pub machines: Vec<Svc>,
}

/// All of an ensemble but its support vectors.
#[derive(Serialize, Deserialize)]
pub(crate) struct Design {
    pub kind: EnsembleKind,
    pub reading: Reading,
    pub scale: Scale,
    pub members: Vec<Member>,
    pub blend: Blend,
    /// For graphs without the labels or attributes of edges, if `blend` reads those.
    pub plain_blend: Option<Blend>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Member {
    pub view: View,
    #[serde(flatten)]
    pub kernel: Kernel,
}

fn member_file(member: usize) -> String {
    format!("svm-{member}.bin")
}

pub(crate) fn load(manifest: &Manifest, files: Files) -> Result<Arc<dyn Classifier>, Cause> {
    let design: Design = serde_json::from_slice(required_file(&files, DESIGN_FILE)?)?;
    let machine =
        |(at, member): (usize, &Member)| Ok(Svc::from_bytes(required_file(&files, &member_file(at))?, member.kernel)?);
    let machines = design.members.iter().enumerate().map(machine).collect::<Result<Vec<Svc>, Cause>>()?;
    let classes = manifest.classes.len();
    let fits = machines.iter().all(|svc| svc.num_classes() == classes)
        && design
            .plain_blend
            .iter()
            .chain([&design.blend])
            .all(|blend| blend.num_pairs() == classes * (classes - 1) / 2)
        && manifest.trees.len() == usize::from(design.kind == EnsembleKind::Auto);
    if !fits {
        return Err(format!("it is damaged: the classes or trees in model.json do not fit {DESIGN_FILE}").into());
    }
    Ok(Arc::new(Ensemble { design, trees: manifest.trees.first().copied(), classes, machines }))
}

impl Design {
    pub fn blend_for(&self, graph: &Graph) -> &Blend {
        let lacks_edge_data = || !self.members.iter().all(|member| member.view.finds_edge_data(graph, self.reading));
        self.plain_blend.as_ref().filter(|_| lacks_edge_data()).unwrap_or(&self.blend)
    }
}

impl Ensemble {
    /// The members that `blend` uses, with their weights.
    fn voices<'a>(&'a self, blend: &'a Blend) -> impl Iterator<Item = (f64, View, &'a Svc)> {
        let members = blend.weights.iter().zip(&self.design.members).zip(&self.machines);
        members.map(|((&weight, member), svc)| (weight, member.view, svc)).filter(|voice| voice.0 > 0.0)
    }
}

impl Classifier for Ensemble {
    fn kind(&self) -> &'static str {
        self.design.kind.into()
    }

    fn format_version(&self) -> u32 {
        let is_newer = |member: &Member| matches!(member.view, View::Geometry | View::EdgeAttributes);
        if self.design.members.iter().any(is_newer) { 2 } else { 1 }
    }

    fn trees(&self) -> Vec<TreeSettings> {
        self.trees.into_iter().collect()
    }

    fn needs(&self) -> Needs {
        Needs::new(self.design.reading.leaves, self.design.reading.attributes)
    }

    fn files(&self) -> Result<Files, Cause> {
        let machines = self.machines.iter().enumerate().map(|(at, svc)| (member_file(at), svc.to_bytes()));
        Ok(machines.chain([(DESIGN_FILE.into(), serde_json::to_vec(&self.design)?)]).collect())
    }

    fn scorer(self: Arc<Self>) -> Result<Box<dyn Scorer>, Cause> {
        Ok(Box::new(EnsembleScorer { model: self, totals: MarkTotals::default(), scratch: Scratch::default() }))
    }

    fn similarities(&self, graph: &Graph, tree: Option<&Tree>) -> Vec<Nearest> {
        let subject = Subject::new(graph, tree, self.design.reading);
        let nearest = |(weight, view, svc): (f64, View, &Svc)| {
            Some(Nearest { weight, similarity: svc.nearest(&subject.counts(view, &self.design.scale))? })
        };
        self.voices(self.design.blend_for(graph)).filter_map(nearest).collect()
    }

    fn attribute(&self, question: Question) -> Result<Attribution, Cause> {
        let subject = Subject::new(question.graph, question.tree, self.design.reading);
        let scale = &self.design.scale;
        let voice =
            |(weight, view, svc)| Voice::of_classifier(svc, question, view, weight, subject.counts(view, scale));
        Ok(shares::attribute(question, &subject, scale, self.voices(self.design.blend_for(question.graph)).map(voice)))
    }
}

struct EnsembleScorer {
    model: Arc<Ensemble>,
    totals: MarkTotals,
    scratch: Scratch,
}

impl Scorer for EnsembleScorer {
    fn score(&mut self, graphs: &[&Graph], trees: &[Vec<&Tree>], scores: &mut [f64]) -> Result<(), Cause> {
        let Ensemble { design, classes, .. } = &*self.model;
        for (at, (graph, scores)) in graphs.iter().zip(scores.chunks_mut(*classes)).enumerate() {
            let subject = Subject::new(graph, trees.first().map(|trees| trees[at]), design.reading);
            let blend = design.blend_for(graph);
            let mut sums = vec![0.0; blend.num_pairs()];
            for (weight, view, svc) in self.model.voices(blend) {
                let decisions = svc.decisions(subject.tally(view, &design.scale, &mut self.totals), &mut self.scratch);
                sums.iter_mut().zip(decisions).for_each(|(sum, decision)| *sum += weight * decision);
            }
            blend.score(&sums, scores);
        }
        Ok(())
    }
}
