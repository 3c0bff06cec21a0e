//! The one trait behind every kind of model.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::calibrate::HeldOutScores;
use super::context::Event;
use super::data::Part;
use super::destination::Destination;
use super::error::TrainError;
use super::spec::ModelSpec;
use super::splits::{Holdout, Split};
use super::study::Study;
use crate::model::{
    Calibration, Cause, Classifier, Files, Manifest, Metric, Model, Settings, Task, Training, Validation,
};
use crate::options::OptionError;

/// A kind of model: how it is named, trained, tested and loaded.
///
/// Its methods run on the context's threads, so rayon's parallel iterators use those. It sees every graph, test graphs
/// too, but whatever compares graphs, such as a vocabulary or a scale, must come from the training part alone.
pub(super) trait Learner: Sync {
    /// The value of the option `model`, which is also the classifier's `kind`.
    fn name(&self) -> &'static str;

    /// One line of help.
    fn about(&self) -> &'static str;

    /// Trains on `train`, choosing within it whatever the spec leaves open.
    fn fit(&self, study: Study, train: &Part) -> Result<Fitted, TrainError>;

    /// The classifier that gave these files.
    fn load(&self, manifest: &Manifest, files: Files) -> Result<Arc<dyn Classifier>, Cause>;

    /// The options that it takes and others do not. An option that no kind lists is for all.
    fn options(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Refuses options that do not go together. Each is in its range by now.
    fn check(&self, _spec: &ModelSpec) -> Result<(), OptionError> {
        Ok(())
    }

    /// Refuses a task that it cannot learn: by default, all but a single column of classes.
    fn check_task(&self, task: &Task) -> Result<(), TrainError> {
        task.classes().map(drop).ok_or(TrainError::Task)
    }

    /// Whether it runs on ONNX Runtime.
    fn is_neural(&self) -> bool {
        false
    }

    /// Whether training is one run through epochs, which can be watched and resumed.
    fn is_one_run(&self, _spec: &ModelSpec) -> bool {
        false
    }

    /// Whether the processes of a cluster can each take a share of the graphs. If so, all of them call `fit`.
    fn shares_graphs(&self, _study: Study) -> Result<bool, TrainError> {
        Ok(false)
    }

    /// Trains and saves. A kind that keeps checkpoints on the way has its own.
    fn fit_into(&self, study: Study, train: &Part, destination: &Destination) -> Result<Model, TrainError> {
        self.fit(study, train)?.save(study, destination)
    }

    /// Trains and tests on each split. A kind has its own to share work among the folds, or to let them choose its
    /// settings under [`Protocol::Paper`].
    fn test(&self, study: Study, splits: &[Split], _protocol: Protocol) -> Result<Vec<Answers>, TrainError> {
        test_each(study, splits, |study, train| self.fit(study, train))
    }
}

/// What may steer the choice of settings.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// Each fold chooses its settings on its own training graphs
    #[default]
    Nested,
    /// The settings with the best mean test score, as in the papers: optimistic
    Paper,
}

/// The metric on the graphs that chose the settings, along one training run of the chosen ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curve {
    /// What changes along the run, such as `epoch` or `c`.
    pub setting: String,
    /// What is measured.
    pub metric: Metric,
    /// The setting's value and the metric's.
    pub points: Vec<(f64, f64)>,
}

/// The settings that a learner chose, and how they fared on the graphs that chose them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Chosen {
    pub settings: Settings,
    pub validation: Option<Validation>,
    pub curve: Option<Curve>,
}

/// What training gives.
pub(super) struct Fitted {
    pub classifier: Arc<dyn Classifier>,
    pub chosen: Chosen,
    /// The number of graphs that it was trained on.
    pub graphs: usize,
    /// Those of each class, or with each number.
    pub class_sizes: Vec<usize>,
    held_out: Option<HeldOutScores>,
    wants_calibration: bool,
}

impl Fitted {
    pub fn new(classifier: Arc<dyn Classifier>, chosen: Chosen, train: &Part) -> Self {
        let class_sizes = train.counts();
        Self { classifier, chosen, graphs: train.len(), class_sizes, held_out: None, wants_calibration: false }
    }

    /// Gives numbers their intervals. `scores` has a row for each held-out graph, holdout after holdout, from models
    /// that did not train on it.
    pub fn with_held_out(self, holdouts: &[Holdout], scores: Vec<f64>) -> Self {
        Self { held_out: (!holdouts.is_empty()).then(|| HeldOutScores::new(holdouts, &scores)), ..self }
    }

    /// Has the probabilities rescaled to fit the held-out graphs.
    pub fn calibrated(self) -> Self {
        Self { wants_calibration: true, ..self }
    }

    fn calibration(&self, study: Study) -> Result<Vec<Calibration>, TrainError> {
        self.held_out.as_ref().map_or(Ok(Vec::new()), |held_out| held_out.calibration(study, self.wants_calibration))
    }

    pub fn into_model(self, study: Study) -> Result<Model, TrainError> {
        let calibration = self.calibration(study)?;
        let has_interval = |target: usize| calibration.get(target).and_then(Calibration::half_width).is_some();
        if let Some(column) = study.task.columns().find(|one| one.classes.is_none() && !has_interval(one.index)) {
            let warning = format!("too few graphs were held out to give {:?} an interval", column.name);
            study.context.tell(Event::Warning(&warning));
        }
        let training = Training {
            data: study.graphs.name().into(),
            graphs: self.graphs,
            class_sizes: self.class_sizes,
            seed: study.context.seed,
            settings: study.settings(self.chosen.settings),
            validation: self.chosen.validation,
        };
        Ok(Model::new(self.classifier, study.task.clone(), calibration, training))
    }

    pub fn save(self, study: Study, destination: &Destination) -> Result<Model, TrainError> {
        let model = self.into_model(study)?;
        model.save(&destination.path, destination.overwrite)?;
        Ok(model)
    }

    /// Of the test graphs this reads only the positions.
    pub fn answer(self, study: Study, split: &Split) -> Result<Answers, TrainError> {
        let calibration = self.calibration(study)?;
        let scores = study.predict(self.classifier, calibration.clone(), &split.test.indices)?;
        Ok(Answers { chosen: self.chosen, peak: None, scores, calibration })
    }
}

/// What a fold's model said of its test graphs.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Answers {
    pub chosen: Chosen,
    /// The accuracy at whichever step suits this fold best, under [`Protocol::Paper`].
    pub peak: Option<f64>,
    /// A row for each test graph.
    pub scores: Vec<Vec<f64>>,
    /// The model's, which `scores` has been through.
    pub calibration: Vec<Calibration>,
}

/// Tests what `fit` makes of each split's training graphs. Progress is counted in folds.
pub(super) fn test_each(
    study: Study,
    splits: &[Split],
    fit: impl Fn(Study, &Part) -> Result<Fitted, TrainError> + Sync,
) -> Result<Vec<Answers>, TrainError> {
    let stage = study.context.stage(splits.len());
    let context = &study.context.telling(|event| matches!(event, Event::Warning(_)));
    let study = Study { context, ..study };
    let test = |split: &Split| stage.run(|| fit(study, &split.train)?.answer(study, split));
    splits.par_iter().with_max_len(1).map(test).collect()
}
