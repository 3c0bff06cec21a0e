//! Passes over graphs as their kernel values with the centres.

use faer::{MatMut, MatRef};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::flow::Rounds;
use crate::graph::Graph;
use crate::kernel::ridge::{Basis, Scratch};
use crate::kernel::views::Subject;
use crate::model::ridge::Comparison;
use crate::train::data::{LoadedGraphs, Part};
use crate::train::error::TrainError;
use crate::train::study::Study;
use crate::tree::Tree;

/// The graphs that are handed on at a time.
const BLOCK: usize = 1024;

/// The rows of a set are kept for later passes if they all fit in so many bytes.
const KEPT_BYTES: usize = 256 << 20;

type Row = Box<[f32]>;

pub(super) struct KernelRows<'a> {
    study: Study<'a>,
    comparison: &'a Comparison,
    /// The centres' positions in the set, in ascending order.
    centres: &'a [usize],
    /// By position in the set. The centres' are always there.
    kept: FxHashMap<usize, Row>,
    /// The processes that each pass over a share of the graphs.
    rounds: Option<&'a Rounds<Vec<f64>>>,
}

/// Collects rows until there is a block of them.
struct Block<V> {
    places: Vec<usize>,
    values: Vec<f64>,
    visit: V,
}

impl<V: FnMut(&[usize], MatRef<f64>)> Block<V> {
    fn push(&mut self, place: usize, row: &[f32]) {
        self.places.push(place);
        self.values.extend(row.iter().map(|&value| f64::from(value)));
        if self.places.len() == BLOCK {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if let Some(centres) = self.values.len().checked_div(self.places.len()) {
            (self.visit)(&self.places, MatRef::from_column_major_slice(&self.values, centres, self.places.len()));
        }
        self.places.clear();
        self.values.clear();
    }
}

impl<'a> KernelRows<'a> {
    /// `sample` has the graphs at `centres`.
    pub fn new(
        study: Study<'a>,
        comparison: &'a Comparison,
        sample: &LoadedGraphs,
        centres: &'a [usize],
    ) -> Result<Self, TrainError> {
        let trees = comparison.trees.map(|settings| sample.trees(settings, study.context)).transpose()?;
        let graph = |at: usize| (sample.graph(at), trees.as_ref().map(|trees| &trees[at]));
        let rows = compute(comparison, &Vec::from_iter((0..sample.len()).map(graph)));
        Ok(Self { study, comparison, centres, kept: centres.iter().copied().zip(rows).collect(), rounds: None })
    }

    /// On a cluster, has each pass take only this process's share of the graphs.
    pub fn shared_out(self) -> Self {
        Self { rounds: self.study.context.rounds.as_ref(), ..self }
    }

    /// Turns what this process has summed over its share into the sum over all. Every process gets the same bits.
    pub fn add_up(&self, mut sums: MatMut<f64>) -> Result<(), TrainError> {
        let Some(rounds) = self.rounds else { return Ok(()) };
        let shares = rounds.share(sums.as_ref().col_iter().flat_map(|column| column.iter().copied()).collect())?;
        let entries = sums.as_mut().col_iter_mut().flat_map(|column| column.iter_mut());
        entries.enumerate().for_each(|(at, sum)| *sum = shares.iter().map(|share| share[at]).sum());
        Ok(())
    }

    fn is_own(&self, index: usize) -> bool {
        let hosts = self.rounds.map(|rounds| rounds.cluster().hosts());
        hosts.is_none_or(|hosts| index % hosts.processes() == hosts.process())
    }

    pub fn centres(&self) -> &'a [usize] {
        self.centres
    }

    /// The kernel's values among the `chosen` centres, by their places among those.
    pub fn gram<I: Iterator<Item = usize>>(&self, chosen: I) -> impl Fn(usize, usize) -> f64 + Sync + use<'_, I> {
        let rows: Vec<(usize, &[f32])> = chosen.map(|centre| (centre, &*self.kept[&self.centres[centre]])).collect();
        move |row, column| rows[column].1[rows[row].0].into()
    }

    /// Whether a second pass over the same graphs costs next to nothing.
    pub fn are_kept(&self, graphs: usize) -> bool {
        graphs * self.comparison.basis.num_centres() * size_of::<f32>() <= KEPT_BYTES
    }

    /// Hands `visit` blocks of the graphs at `places` in `part`: their places, and a column of kernel values for each.
    pub fn pass(
        &mut self,
        part: &Part,
        places: impl IntoIterator<Item = usize>,
        visit: impl FnMut(&[usize], MatRef<f64>) + Send,
    ) -> Result<(), TrainError> {
        let mut block = Block { places: Vec::new(), values: Vec::new(), visit };
        let mut wanted = Vec::new();
        for place in places.into_iter().filter(|&place| self.is_own(part.indices[place])) {
            match self.kept.get(&part.indices[place]) {
                Some(row) => block.push(place, row),
                None => wanted.push(place),
            }
        }
        wanted.sort_unstable_by_key(|&place| part.indices[place]);
        let keeps = self.are_kept(self.kept.len() + wanted.len());
        let Self { study, comparison, kept, .. } = self;
        let mut rest = &wanted[..];
        if !rest.is_empty() {
            study.graphs.pass(comparison.trees, study.context, |batch| {
                let here = rest.partition_point(|&place| part.indices[place] < batch.indices().end);
                for places in rest.split_off(..here).unwrap_or_default().chunks(BLOCK) {
                    study.context.check_stop()?;
                    let checked = |&place: &usize| {
                        let index = part.indices[place];
                        let graph = batch.graph(index);
                        comparison
                            .check(graph)
                            .map_err(|source| TrainError::Unfit { id: batch.id(index).into(), source })?;
                        Ok((graph, batch.tree(index)))
                    };
                    let graphs = places.iter().map(checked).collect::<Result<Vec<_>, TrainError>>()?;
                    for (&place, row) in places.iter().zip(compute(comparison, &graphs)) {
                        block.push(place, &row);
                        kept.extend(keeps.then_some((part.indices[place], row)));
                    }
                }
                Ok::<_, TrainError>(())
            })?;
        }
        block.flush();
        self.study.context.check_stop()
    }
}

fn compute(comparison: &Comparison, graphs: &[(&Graph, Option<&Tree>)]) -> Vec<Row> {
    let Comparison { reading, scale, basis, .. } = comparison;
    let rows = |(scratch, values): &mut (Scratch, Vec<f32>), graphs: &[(&Graph, Option<&Tree>)]| {
        let subjects: Vec<_> = graphs.iter().map(|&(graph, tree)| Subject::new(graph, tree, *reading)).collect();
        basis.rows(&subjects, scale, scratch, values);
        values.chunks(basis.num_centres()).map(Row::from).collect::<Vec<_>>()
    };
    graphs.par_chunks(Basis::BATCH).map_init(Default::default, rows).flatten_iter().collect()
}
