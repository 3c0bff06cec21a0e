//! The smallest model there can be, as a pattern for new ones: it answers with each class's share of its training
//! graphs. It is built only for the test below.

use std::sync::Arc;

use crate::graph::Graph;
use crate::model::{Cause, Classifier, Files, Manifest, Needs, Scorer};
use crate::train::data::Part;
use crate::train::error::TrainError;
use crate::train::learner::{Chosen, Fitted, Learner};
use crate::train::study::Study;
use crate::tree::{Tree, TreeSettings};

const KIND: &str = "commonest";
const FILE: &str = "shares.json";

pub(super) struct CommonestLearner;

impl Learner for CommonestLearner {
    fn name(&self) -> &'static str {
        KIND
    }

    fn about(&self) -> &'static str {
        "Always the commonest class"
    }

    fn fit(&self, _: Study, train: &Part) -> Result<Fitted, TrainError> {
        Ok(Fitted::new(Arc::new(Commonest { shares: train.prior() }), Chosen::default(), train))
    }

    fn load(&self, _: &Manifest, files: Files) -> Result<Arc<dyn Classifier>, Cause> {
        let shares = serde_json::from_slice(files.get(FILE).ok_or("it has no shares")?)?;
        Ok(Arc::new(Commonest { shares }))
    }
}

#[derive(Clone)]
struct Commonest {
    shares: Vec<f64>,
}

impl Classifier for Commonest {
    fn kind(&self) -> &'static str {
        KIND
    }

    fn trees(&self) -> Vec<TreeSettings> {
        Vec::new()
    }

    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn files(&self) -> Result<Files, Cause> {
        Ok(Files::from([(FILE.into(), serde_json::to_vec(&self.shares)?)]))
    }

    fn scorer(self: Arc<Self>) -> Result<Box<dyn Scorer>, Cause> {
        Ok(Box::new(Arc::unwrap_or_clone(self)))
    }
}

impl Scorer for Commonest {
    fn score(&mut self, _: &[&Graph], _: &[Vec<&Tree>], scores: &mut [f64]) -> Result<(), Cause> {
        scores.iter_mut().zip(self.shares.iter().cycle()).for_each(|(score, share)| *score = *share);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::graph::Record;
    use crate::model::{Input, Model};
    use crate::train::{self, Context, Destination, Evaluation, GraphSet, ModelSpec, Targets};

    #[test]
    fn one_file_and_one_line_give_training_loading_and_evaluation() {
        let context = Context::new(2).unwrap();
        let graphs = GraphSet::from(vec![Record::default(); 40]);
        let targets = Targets::from_classes((0..40).map(|at| Some(if at < 10 { "rare" } else { "usual" }))).unwrap();
        let spec = ModelSpec::new(super::KIND);

        let folder = tempfile::tempdir().unwrap();
        let destination = Destination { path: folder.path().into(), ..Destination::default() };
        train::fit_into(&spec, &graphs, &targets, &destination, &context).unwrap();
        let mut predictor = Model::load(folder.path()).unwrap().predictor().unwrap();
        let answers = predictor.predict(&[Input { graph: &Default::default(), tree: None }]).unwrap();
        assert_eq!(answers[0].as_ref().unwrap().scores, [0.25, 0.75]);

        let report = train::evaluate(&spec, &graphs, &targets, &Evaluation::default(), &context).unwrap();
        assert_eq!(report.accuracy, Some(0.75));
    }
}
