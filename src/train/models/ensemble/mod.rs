//! Training `auto` and the baselines: blends of support vector classifiers, each on one view of the graph, or
//! [ridge regression](super::ridge) on the same views.

mod counts;
mod select;
mod tune;

use std::sync::Arc;

use super::ridge::{self, Terms};
use super::views::are_molecules;
use crate::model::{self, Cause, Classifier, EnsembleKind, Files, Manifest, Task, ensemble};
use crate::options::OptionError;
use crate::train::data::Part;
use crate::train::error::TrainError;
use crate::train::learner::{Answers, Chosen, Fitted, Learner, Protocol, test_each};
use crate::train::spec::ModelSpec;
use crate::train::splits::Split;
use crate::train::study::Study;
use counts::ViewCounts;
use select::Selection;

pub(super) const AUTO: EnsembleLearner = EnsembleLearner {
    kind: EnsembleKind::Auto,
    about: "Kernels on several views of the graph, which it weighs and tunes itself",
};

pub(super) const WL: EnsembleLearner =
    EnsembleLearner { kind: EnsembleKind::Wl, about: "A baseline without trees: the Weisfeiler-Lehman kernel" };

pub(super) const BLIND: EnsembleLearner = EnsembleLearner {
    kind: EnsembleKind::Blind,
    about: "A baseline without edges: the nodes' number, labels and attributes",
};

pub(super) struct EnsembleLearner {
    kind: EnsembleKind,
    about: &'static str,
}

/// A blend's time grows with the square of the graphs, so it takes no more than these.
const MOST_BLENDED: usize = 10_000;

/// Whether a blend of classifiers is the model for this study, and not ridge regression.
fn is_blend(study: Study) -> Result<bool, TrainError> {
    let suits = study.suits_support_vectors() && study.graphs.num_graphs() <= MOST_BLENDED;
    Ok(suits && !are_molecules(study, study.loaded()?))
}

impl Learner for EnsembleLearner {
    fn name(&self) -> &'static str {
        self.kind.into()
    }

    fn about(&self) -> &'static str {
        self.about
    }

    fn options(&self) -> Vec<&'static str> {
        vec!["height"]
    }

    fn check(&self, spec: &ModelSpec) -> Result<(), OptionError> {
        if spec.height.len() > 1 {
            Err(OptionError::misplaced("height", "takes one value for this model"))
        } else {
            Ok(())
        }
    }

    fn check_task(&self, _: &Task) -> Result<(), TrainError> {
        Ok(())
    }

    fn shares_graphs(&self, study: Study) -> Result<bool, TrainError> {
        Ok(!is_blend(study)?)
    }

    fn fit(&self, study: Study, train: &Part) -> Result<Fitted, TrainError> {
        if !is_blend(study)? {
            return Ok(ridge::fit(study, train, &Terms::of_ensemble(study, self.kind))?.fitted);
        }
        select::fit(&ViewCounts::new(study, self.kind)?, study, train)
    }

    fn test(&self, study: Study, splits: &[Split], protocol: Protocol) -> Result<Vec<Answers>, TrainError> {
        if !is_blend(study)? {
            return test_each(study, splits, |study, train| self.fit(study, train));
        }
        let counts = &ViewCounts::new(study, self.kind)?;
        if protocol == Protocol::Nested {
            return test_each(study, splits, |study, train| select::fit(counts, study, train));
        }
        let holdouts: Vec<_> = splits.iter().map(Split::as_holdout).collect();
        let selection = Selection::new(counts, study, &holdouts)?;
        let chosen = Chosen { settings: selection.settings(), ..Chosen::default() };
        let mut rows = selection.scores.into_iter();
        let answers = |split: &Split| {
            let scores = rows.by_ref().take(split.test.len()).collect();
            Answers { chosen: chosen.clone(), scores, ..Answers::default() }
        };
        Ok(splits.iter().map(answers).collect())
    }

    fn load(&self, manifest: &Manifest, files: Files) -> Result<Arc<dyn Classifier>, Cause> {
        if model::ridge::is_in(&files) {
            model::ridge::load(self.name(), manifest, files)
        } else {
            ensemble::load(manifest, files)
        }
    }
}
