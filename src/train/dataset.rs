//! Graphs in memory, and their classes.
//!
//! The two are kept apart so that a learner is only ever handed the classes that it may see.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use super::TrainError;
use crate::graph::{Graph, Record};
use crate::kernel::{Leaves, parallel};
use crate::model::Needs;
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// Work and memory for pairs of classes grow with the square of this.
pub(super) const MAX_CLASSES: usize = 256;

/// The graphs of a data set, in source order, and their trees.
pub struct Dataset {
    ids: Vec<String>,
    graphs: Vec<Graph>,
    class_names: Vec<String>,
    workers: usize,
    trees: Mutex<HashMap<TreeSettings, Arc<[Tree]>>>,
}

impl Dataset {
    /// Takes the records apart into graphs and classes. Work on the whole data set uses `workers` threads.
    pub fn new(records: Vec<Record>, workers: usize) -> Result<(Self, Classes), TrainError> {
        let classes = match Classes::try_new(records.iter().map(|record| record.class.as_deref())) {
            Err(TrainError::NoClasses) if records.iter().any(|one| one.targets.is_some()) => Err(TrainError::Targets),
            other => other,
        }?;
        let (ids, graphs) = records.into_iter().map(|record| (record.id, record.graph)).unzip();
        let class_names = classes.names.clone();
        Ok((Self { ids, graphs, class_names, workers, trees: Mutex::default() }, classes))
    }

    /// Adds the trees that came with the graphs, one each.
    pub fn with_trees(self, settings: TreeSettings, trees: Vec<Tree>) -> Self {
        Self { trees: Mutex::new([(settings, trees.into())].into()), ..self }
    }

    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    pub fn graphs(&self) -> &[Graph] {
        &self.graphs
    }

    pub fn num_classes(&self) -> usize {
        self.class_names.len()
    }

    pub fn class_names(&self) -> &[String] {
        &self.class_names
    }

    pub fn workers(&self) -> usize {
        self.workers
    }

    /// Every graph's tree. They are built on first use, by all workers, and kept.
    pub fn trees(&self, settings: TreeSettings) -> Arc<[Tree]> {
        let mut known = self.trees.lock().expect("building trees does not panic");
        let build = |builder: &mut TreeBuilder, graph| builder.build(graph, settings);
        let build_all = || parallel::map(self.workers, self.graphs.iter(), TreeBuilder::default, build).into();
        known.entry(settings).or_insert_with(build_all).clone()
    }

    /// What leaves' labels are made of: as `wanted`, or of degrees if no graph has node labels.
    pub fn leaves(&self, wanted: Leaves) -> Result<Leaves, TrainError> {
        let labelled = self.graphs.iter().any(|graph| graph.num_nodes() > 0 && graph.node_labels().is_some());
        let leaves = if labelled || wanted == Leaves::Label { wanted } else { Leaves::Degree };
        self.check(Needs { node_labels: leaves != Leaves::Degree, node_attributes: 0 })?;
        Ok(leaves)
    }

    /// The number of attributes that every node has, unless they differ in that.
    pub fn attribute_width(&self) -> Option<usize> {
        let width = |graph: &Graph, node| graph.node_attributes().map_or(0, |rows| rows.row(node).len());
        let mut widths =
            self.graphs.iter().flat_map(|graph| (0..graph.num_nodes()).map(move |node| width(graph, node)));
        let first = widths.next().unwrap_or(0);
        widths.all(|width| width == first).then_some(first)
    }

    /// Names the first graph that lacks what a model needs.
    pub fn check(&self, needs: Needs) -> Result<(), TrainError> {
        (self.graphs.iter().zip(&self.ids)).try_for_each(|(graph, id)| {
            needs.check(graph).map_err(|source| TrainError::Unfit { id: id.clone(), source })
        })
    }
}

/// Some of a data set's graphs, with their classes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Part {
    /// Positions in the data set.
    pub indices: Vec<usize>,
    /// The class of each of those graphs, in the same order. A part may lack some classes.
    pub classes: Vec<u32>,
}

impl Part {
    /// The number of graphs of each class.
    pub fn class_sizes(&self, num_classes: usize) -> Vec<usize> {
        let mut sizes = vec![0; num_classes];
        self.classes.iter().for_each(|&class| sizes[class as usize] += 1);
        sizes
    }
}

/// The classes of a data set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Classes {
    /// In numerical order if all are numbers, and otherwise in alphabetical order.
    pub names: Vec<String>,
    /// Each graph's class, as a place in `names`.
    pub of_graph: Vec<Option<u32>>,
}

impl Classes {
    /// Numbers the graphs' classes, and checks that they make a classification task.
    pub fn try_new<'a>(classes: impl Iterator<Item = Option<&'a str>> + Clone) -> Result<Self, TrainError> {
        let mut sizes = BTreeMap::new();
        classes.clone().flatten().for_each(|class| *sizes.entry(class.to_owned()).or_default() += 1);
        if classes.clone().next().is_none() {
            return Err(TrainError::NoGraphs);
        }
        let names = Self::names(&sizes)?;
        let places: HashMap<&str, u32> = names.iter().map(String::as_str).zip(0..).collect();
        let of_graph = classes.map(|class| class.map(|class| places[class])).collect();
        Ok(Self { names, of_graph })
    }

    /// The classes in order, given the number of graphs of each, if they make a classification task.
    pub fn names(sizes: &BTreeMap<String, usize>) -> Result<Vec<String>, TrainError> {
        let mut names: Vec<String> = sizes.keys().cloned().collect();
        match &names[..] {
            [] => return Err(TrainError::NoClasses),
            [only] => return Err(TrainError::OneClass(only.clone())),
            _ => {}
        }
        let number = |name: &String| name.parse::<f64>().ok().filter(|number| number.is_finite());
        if names.iter().all(|name| number(name).is_some()) {
            names.sort_by(|a, b| number(a).partial_cmp(&number(b)).expect("the numbers are finite"));
            let (distinct, graphs) = (names.len(), sizes.values().sum());
            let fraction = names.iter().find(|name| number(name).is_some_and(|number| number.fract() != 0.0));
            // A few well-filled grades such as 0.5, 1 and 1.5 are classes. Counts that hardly repeat are not.
            let sparse = 2 * distinct > graphs;
            if (fraction.is_some() && (distinct > 20 || sparse)) || (distinct > 20 && sparse) {
                return Err(TrainError::Regression {
                    distinct,
                    graphs,
                    example: fraction.unwrap_or(&names[0]).clone(),
                });
            }
        }
        if names.len() > MAX_CLASSES { Err(TrainError::TooManyClasses(names.len())) } else { Ok(names) }
    }

    /// Those of the graphs at `indices` that have a class.
    pub fn part(&self, indices: impl IntoIterator<Item = usize>) -> Part {
        let (indices, classes) = indices.into_iter().filter_map(|index| Some((index, self.of_graph[index]?))).unzip();
        Part { indices, classes }
    }
}
