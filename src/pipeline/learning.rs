//! What a command or a pipeline file asks of `train` or `evaluate`.

use serde_json::json;

use crate::model::DeviceChoice;
use crate::options::given;
use crate::source::Input;
use crate::train::{Columns, Evaluation, ModelSpec};

/// A model, its input, and the means to learn.
pub struct Learning {
    pub input: Input,
    pub columns: Columns,
    pub spec: ModelSpec,
    pub seed: u64,
    pub workers: usize,
    pub device: DeviceChoice,
}

impl Learning {
    /// All that decides the result beside the input's contents, by which a restart and a peer know the same job.
    ///
    /// Stored records hold its hash. Options that are not given are left out, so new ones do not change it.
    pub fn identity(&self, evaluation: Option<&Evaluation>) -> String {
        let reading = given(&self.input.options());
        let mut job = json!({"spec": self.spec, "seed": self.seed, "reading": reading, "evaluation": evaluation});
        if self.columns != Columns::default() {
            job["columns"] = json!(self.columns);
        }
        job.to_string()
    }
}
