//! The kinds of model. Each is a file here that implements `Learner`, and a line in `LEARNERS`.

#[cfg(test)]
mod commonest;
mod ensemble;
pub(crate) mod networks;
pub(super) mod ridge;
mod views;
mod wl_et;

use std::path::Path;

use super::learner::Learner;
use super::spec::ModelSpec;
use crate::model::{self, EMBEDDING, Model, ModelError};
use crate::options::{OptionError, Options, given};

const LEARNERS: &[&dyn Learner] = &[
    &ensemble::AUTO,
    &wl_et::WlEtLearner,
    &ensemble::WL,
    &ensemble::BLIND,
    &networks::ETL,
    &networks::STRUCTPOOL,
    &networks::GIN,
    #[cfg(test)]
    &commonest::CommonestLearner,
];

/// The name of each kind of model, with a line about it.
pub fn kinds() -> Vec<(&'static str, &'static str)> {
    LEARNERS.iter().map(|learner| (learner.name(), learner.about())).collect()
}

fn named(kind: &str) -> Option<&'static dyn Learner> {
    LEARNERS.iter().copied().find(|learner| learner.name() == kind)
}

impl Model {
    /// Reads a model folder, and checks every file against its recorded hash.
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        Self::read(path, |manifest, files| match manifest.model.as_str() {
            EMBEDDING => Some(model::ridge::load(EMBEDDING, manifest, files)),
            kind => Some(named(kind)?.load(manifest, files)),
        })
    }

    /// Whether it runs on ONNX Runtime.
    pub fn is_neural(&self) -> bool {
        named(&self.manifest().model).is_some_and(|learner| learner.is_neural())
    }
}

impl ModelSpec {
    /// The kind of model: as given, or else `wl-et` with any of its own options or several heights, or else `auto`.
    pub fn kind(&self) -> &str {
        match &self.model {
            Some(kind) => kind,
            None if wl_et::is_implied_by(self) => wl_et::WlEtLearner.name(),
            None => ensemble::AUTO.name(),
        }
    }

    /// Checks the options without any data. [`fit`](super::fit) and [`evaluate`](super::evaluate) do this too.
    pub fn check(&self) -> Result<(), OptionError> {
        let learner = self.learner()?;
        self.check_ranges()?;
        self.class_weight.iter().try_for_each(|weight| weight.check())?;
        for option in given(self).keys() {
            let takes = |learner: &dyn Learner| learner.options().contains(&option.as_str());
            let owners: Vec<_> = LEARNERS.iter().filter(|other| takes(**other)).map(|other| other.name()).collect();
            if let Some((last, others)) = owners.split_last().filter(|_| !takes(learner)) {
                let others = if others.is_empty() { String::new() } else { others.join(", ") + " or " };
                return Err(OptionError::misplaced(option, format!("belongs to `model` {others}{last}")));
            }
        }
        if self.validation.is_some() {
            self.check_one_run("validation")?;
        }
        learner.check(self)
    }

    /// Refuses `option`, unless training is one run through epochs.
    pub(crate) fn check_one_run(&self, option: &str) -> Result<(), OptionError> {
        if self.learner()?.is_one_run(self) {
            return Ok(());
        }
        let rule = "needs one neural model, with one value for each setting and no `inner_folds`";
        Err(OptionError::misplaced(option, rule))
    }

    pub(super) fn learner(&self) -> Result<&'static dyn Learner, OptionError> {
        named(self.kind()).ok_or_else(|| {
            let names: Vec<_> = LEARNERS.iter().map(|learner| learner.name()).collect();
            OptionError::invalid("model", format!("expected one of {}", names.join(", ")))
        })
    }
}
