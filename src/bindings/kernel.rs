//! The WL-ET kernel between new graphs and fitted ones.

use rayon::prelude::*;
use serde::Deserialize;

use crate::graph::Graph;
use crate::kernel::{Count, Features, Gamma, Index, Kernel, KernelKind, LabelCounter, Leaves};
use crate::train::{Context, TrainError};
use crate::tree::{TreeBuilder, TreeSettings};

/// The options of `features --gram`.
#[derive(Clone, Copy, Deserialize)]
pub struct KernelSpec {
    kernel: KernelKind,
    #[serde(default)]
    gamma: Gamma,
    #[serde(default)]
    leaves: Leaves,
}

/// The counts of some graphs, ready to be compared with those of others.
pub struct FittedKernel {
    trees: TreeSettings,
    leaves: Leaves,
    kernel: Kernel,
    features: Features,
    index: Index,
}

fn count(
    graphs: &[&Graph],
    trees: TreeSettings,
    leaves: Leaves,
    context: &Context,
) -> Result<Vec<Vec<Count>>, TrainError> {
    let count = |(builder, counter): &mut (TreeBuilder, LabelCounter), graph: &&Graph| {
        context.check_stop()?;
        Ok(counter.count(graph, &builder.build(graph, trees), leaves).to_vec())
    };
    context.install(|| graphs.par_iter().map_init(Default::default, count).collect())
}

impl FittedKernel {
    /// Counts the labels of `graphs`.
    pub fn new(
        spec: KernelSpec,
        trees: TreeSettings,
        graphs: &[&Graph],
        context: &Context,
    ) -> Result<Self, TrainError> {
        if graphs.is_empty() {
            return Err(TrainError::NoGraphs);
        }
        let mut features = Features::default();
        count(graphs, trees, spec.leaves, context)?.iter().for_each(|counts| features.push(counts));
        let kernel = Kernel::new(spec.kernel, spec.gamma, &features, 0..graphs.len());
        let index = Index::new(features.rows(), features.labels().len(), kernel);
        Ok(Self { trees, leaves: spec.leaves, kernel, features, index })
    }

    /// A row for each of the fitted graphs.
    pub fn gram(&self, context: &Context) -> Result<Vec<f64>, TrainError> {
        let Self { features, index, .. } = self;
        self.matrix(features.num_rows(), context, |row, out| {
            index.similarities(&[(features.row(row), index.sizes()[row])], out);
        })
    }

    /// A row for each of `graphs`.
    pub fn compare(&self, graphs: &[&Graph], context: &Context) -> Result<Vec<f64>, TrainError> {
        let counts = count(graphs, self.trees, self.leaves, context)?;
        self.matrix(graphs.len(), context, |row, out| {
            let entries: Vec<_> = self.features.known(&counts[row]).collect();
            self.index.similarities(&[(&entries, self.kernel.size(counts[row].iter().map(|one| one.count)))], out);
        })
    }

    fn matrix(
        &self,
        rows: usize,
        context: &Context,
        fill: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>, TrainError> {
        let columns = self.features.num_rows();
        let too_large =
            |_| TrainError::Learner(format!("a matrix of {rows} by {columns} does not fit in memory").into());
        // Zeroed memory costs nothing until it is filled, but a failure to get it would end the process.
        Vec::<f64>::new().try_reserve_exact(rows * columns).map_err(too_large)?;
        let mut matrix = vec![0.0; rows * columns];
        let fill = |(row, out)| context.check_stop().map(|()| fill(row, out));
        context.install(|| matrix.par_chunks_mut(columns).enumerate().try_for_each(fill))?;
        Ok(matrix)
    }
}
