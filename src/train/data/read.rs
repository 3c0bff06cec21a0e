//! From what a source says of its graphs to their targets.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::graph_set::GraphSet;
use super::targets::Targets;
use super::task::{Target, TargetKind, Task};
use crate::graph::Rows;
use crate::train::context::Context;
use crate::train::error::TrainError;

/// Work and memory for pairs of classes grow with the square of this.
const MAX_CLASSES: usize = 256;

impl Targets {
    /// The graphs' own classes, or if they have none their numbers, in one pass.
    ///
    /// A single number that is whole throughout stands for a class.
    pub fn read(graphs: &GraphSet, context: &Context) -> Result<Self, TrainError> {
        let mut given = ClassColumn::default();
        let mut implied = Some(ClassColumn::default());
        let mut numbers = Rows::default();
        graphs.pass(None, context, |batch| {
            for record in batch.records {
                given.push(record.class.as_deref());
                match (&mut implied, record.implied_class()) {
                    (Some(column), Some(class)) => column.push(class.as_deref()),
                    _ => implied = None,
                }
                numbers.push(record.targets.iter().flatten().copied());
            }
            Ok::<_, TrainError>(())
        })?;
        let classes = implied.unwrap_or(given);
        if classes.tallies.is_empty() && !numbers.values().is_empty() {
            return Ok(Self::of_numbers(&numbers));
        }
        classes.into_targets()
    }

    /// A class, or none, for each graph of a set, in its order.
    pub fn from_classes(classes: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Result<Self, TrainError> {
        let mut column = ClassColumn::default();
        classes.into_iter().for_each(|class| column.push(class.as_ref().map(AsRef::as_ref)));
        column.into_targets()
    }

    fn of_numbers(rows: &Rows<f64>) -> Self {
        let width = rows.iter().map(<[f64]>::len).max().unwrap_or(0);
        let target = |column| Target { name: format!("targets[{column}]"), kind: TargetKind::Numbers };
        let padded = |row: &'_ [f64]| Vec::from_iter((0..width).map(|at| row.get(at).copied().unwrap_or(f64::NAN)));
        Self {
            task: Arc::new(Task { targets: (0..width).map(target).collect() }),
            values: rows.iter().flat_map(padded).collect(),
        }
    }
}

/// Classes by name, as they come.
#[derive(Default)]
struct ClassColumn {
    tallies: BTreeMap<String, Tally>,
    /// Each graph's class, by its `arrival`.
    of_graph: Vec<Option<u32>>,
}

struct Tally {
    /// How many other classes came before its first graph.
    arrival: u32,
    graphs: usize,
}

impl ClassColumn {
    fn push(&mut self, class: Option<&str>) {
        let arrival = class.map(|class| {
            let arrival = self.tallies.len() as u32;
            let tally = match self.tallies.get_mut(class) {
                Some(tally) => tally,
                None => self.tallies.entry(class.into()).or_insert(Tally { arrival, graphs: 0 }),
            };
            tally.graphs += 1;
            tally.arrival
        });
        self.of_graph.push(arrival);
    }

    fn into_targets(self) -> Result<Targets, TrainError> {
        let names = self.names()?;
        let mut places = vec![0.0; names.len()];
        for (place, name) in names.iter().enumerate() {
            places[self.tallies[name].arrival as usize] = place as f64;
        }
        let values = self.of_graph.iter().map(|class| class.map_or(f64::NAN, |arrival| places[arrival as usize]));
        let target = Target { name: "class".into(), kind: TargetKind::Classes(names) };
        Ok(Targets { task: Arc::new(Task { targets: vec![target] }), values: values.collect() })
    }

    /// The classes in order, if they make a classification task.
    fn names(&self) -> Result<Vec<String>, TrainError> {
        let mut names: Vec<String> = self.tallies.keys().cloned().collect();
        match &names[..] {
            [] if self.of_graph.is_empty() => return Err(TrainError::NoGraphs),
            [] => return Err(TrainError::NoClasses),
            [only] => return Err(TrainError::OneClass(only.clone())),
            _ => {}
        }
        let distinct = names.len();
        let number = |name: &String| name.parse::<f64>().ok().filter(|number| number.is_finite());
        if names.iter().all(|name| number(name).is_some()) {
            names.sort_by(|a, b| number(a).partial_cmp(&number(b)).expect("the numbers are finite"));
            let graphs = self.tallies.values().map(|tally| tally.graphs).sum();
            let fraction = names.iter().find(|name| number(name).is_some_and(|number| number.fract() != 0.0));
            // A few well-filled grades such as 0.5, 1 and 1.5 are classes. Counts that hardly repeat are not.
            let is_sparse = 2 * distinct > graphs;
            if (fraction.is_some() && (distinct > 20 || is_sparse)) || (distinct > 20 && is_sparse) {
                let example = fraction.unwrap_or(&names[0]).clone();
                return Err(TrainError::Regression { distinct, graphs, example });
            }
        }
        if distinct > MAX_CLASSES {
            return Err(TrainError::TooManyClasses { found: distinct, most: MAX_CLASSES });
        }
        Ok(names)
    }
}
