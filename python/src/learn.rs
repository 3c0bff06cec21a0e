//! Training and evaluation.

use entrotree::train::{self, Columns, Context, GraphSet, ModelSpec, Side, TargetColumn, Targets, TrainError};
use entrotree::{bindings, molecule};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::graph::{self, Graph};
use crate::model::Model;
use crate::numbers::Numbers;
use crate::work::{Means, options, raise};

/// The fields of `entrotree._targets.Column`.
#[derive(FromPyObject)]
struct Column {
    name: String,
    /// If there are any, the values are places among them.
    classes: Option<Vec<String>>,
    #[pyo3(from_py_with = doubles)]
    values: Vec<f64>,
}

fn doubles(array: &Bound<PyAny>) -> PyResult<Vec<f64>> {
    PyBuffer::get(array)?.to_vec(array.py())
}

/// The fields of `entrotree._targets.Lesson`.
#[derive(FromPyObject)]
pub struct Lesson {
    /// Without any, the graphs' own columns are read by `choice`.
    columns: Vec<Column>,
    /// `Columns`, as JSON.
    choice: String,
    sides: Option<Vec<String>>,
    groups: Option<Vec<usize>>,
    by_scaffold: bool,
    weights: Option<Vec<f64>>,
}

impl Column {
    fn target(self) -> TargetColumn {
        let Some(classes) = self.classes else { return TargetColumn::numbers(&self.name, self.values) };
        let class = |&place: &f64| classes.get(place as usize).filter(|_| !place.is_nan());
        TargetColumn::classes(&self.name, self.values.iter().map(class))
    }
}

impl Lesson {
    fn prepare(self, graphs: &[Graph], context: &Context) -> Result<(GraphSet, Targets), TrainError> {
        let set = graph::set(graphs, self.columns.is_empty());
        let columns: Vec<_> = self.columns.into_iter().map(Column::target).collect();
        let mut targets = match self.sides {
            _ if columns.is_empty() => Targets::read_columns(&set, &bindings::options(&self.choice)?, context),
            Some(sides) => {
                let sides = sides.iter().map(|side| side.parse()).collect::<Result<Vec<Side>, _>>()?;
                Targets::from_split_columns(columns, sides)
            }
            None => Targets::from_columns(columns),
        }?;
        if self.by_scaffold {
            let scaffold = |Graph(record): &Graph| {
                molecule::scaffold(&record.graph).ok_or_else(|| TrainError::NoScaffold { id: record.id.clone() })
            };
            let scaffolds: Result<Vec<_>, _> = context.install(|| graphs.par_iter().map(scaffold).collect());
            targets = targets.with_groups(scaffolds?)?;
        } else if let Some(groups) = self.groups {
            targets = targets.with_groups(groups)?;
        }
        if let Some(weights) = self.weights {
            targets = targets.with_weights(weights)?;
        }
        Ok((set, targets))
    }
}

/// Each of a model's options, with its help.
#[pyfunction]
pub fn model_options() -> Vec<(&'static str, &'static str)> {
    bindings::model_options()
}

/// The task as JSON, and a row of values for each graph.
#[pyfunction]
pub fn read_targets(graphs: Vec<Graph>, choice: &str, means: Means) -> PyResult<(String, Numbers)> {
    let columns: Columns = options(choice)?;
    means.run(move |context| {
        let targets = Targets::read_columns(&graph::set(&graphs, true), &columns, context).map_err(raise)?;
        let values = (0..graphs.len()).filter_map(|graph| targets.row(graph)).flatten().copied().collect();
        Ok((serde_json::to_string(targets.task()).map_err(raise)?, Numbers(values)))
    })
}

#[pyfunction]
pub fn fit(spec: &str, graphs: Vec<Graph>, lesson: Lesson, means: Means) -> PyResult<Model> {
    let spec: ModelSpec = options(spec)?;
    means.run(move |context| {
        let (set, targets) = lesson.prepare(&graphs, context).map_err(raise)?;
        Ok(train::fit(&spec, &set, &targets, context).map_err(raise)?.into())
    })
}

/// The report as JSON, and as a page.
#[pyfunction]
pub fn evaluate(
    spec: &str,
    graphs: Vec<Graph>,
    lesson: Lesson,
    evaluation: &str,
    means: Means,
) -> PyResult<(String, String)> {
    let spec: ModelSpec = options(spec)?;
    let evaluation = options(evaluation)?;
    means.run(move |context| {
        let (set, targets) = lesson.prepare(&graphs, context).map_err(raise)?;
        let report = train::evaluate(&spec, &set, &targets, &evaluation, context).map_err(raise)?;
        let page = bindings::report_page(&report, spec.kind(), &format!("{} graphs", graphs.len()));
        Ok((serde_json::to_string(&report).map_err(raise)?, page))
    })
}
