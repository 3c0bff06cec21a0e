//! Graphs that can be passed over again and again, wherever they are kept.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::loaded::LoadedGraphs;
use crate::flow::Options;
use crate::flow::load::load_with;
use crate::graph::{Graph, Record};
use crate::source::{self, Chunk, Input, Shards};
use crate::train::context::{Context, Event};
use crate::train::error::TrainError;
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// The graphs in a batch of a pass over memory.
const BATCH: usize = 4096;

/// The graphs to learn from, in memory or in the shards of a converted folder.
///
/// Trees that are built for graphs in memory are kept, so several models on one set share them.
pub struct GraphSet {
    name: String,
    storage: Storage,
}

enum Storage {
    Memory(LoadedGraphs),
    Shards(Converted),
}

/// A converted folder, which is read into memory only for a model that needs all of it at once.
struct Converted {
    input: Input,
    graphs: usize,
    trees: TreeSettings,
    loaded: OnceLock<LoadedGraphs>,
}

/// Consecutive graphs of a pass.
pub struct GraphBatch<'a> {
    /// The position in the set of the first.
    first: usize,
    pub(super) records: &'a [Record],
    /// Empty unless they were asked for.
    trees: &'a [Tree],
}

impl GraphBatch<'_> {
    /// The positions of its graphs in the set.
    pub fn indices(&self) -> Range<usize> {
        self.first..self.first + self.records.len()
    }

    /// This and the others take one of those positions.
    pub fn graph(&self, index: usize) -> &Graph {
        &self.records[index - self.first].graph
    }

    pub fn id(&self, index: usize) -> &str {
        &self.records[index - self.first].id
    }

    pub fn tree(&self, index: usize) -> Option<&Tree> {
        self.trees.get(index - self.first)
    }
}

impl From<Vec<Record>> for GraphSet {
    fn from(records: Vec<Record>) -> Self {
        Self { name: "records".into(), storage: Storage::Memory(LoadedGraphs::new(records, None)) }
    }
}

impl GraphSet {
    /// A converted folder stays on disk, and any other input is read into memory. Any bad record is an error.
    pub fn open(input: &Input, context: &Context) -> Result<Self, TrainError> {
        Self::open_with(input, false, context)
    }

    /// With `skips_bad`, bad records are left out.
    pub(crate) fn open_with(input: &Input, skips_bad: bool, context: &Context) -> Result<Self, TrainError> {
        let storage = match input.stored_settings() {
            Some(trees) => {
                let graphs = Shards::open(input.path())?.summary().graphs as usize;
                Storage::Shards(Converted { input: input.clone(), graphs, trees, loaded: OnceLock::new() })
            }
            None => {
                let watcher = Arc::new(context.clone());
                let loaded =
                    load_with(input, &[], &Options { reject: skips_bad, watcher, ..Options::new(context.workers()) });
                // A stop ends the reading early, and a part of the data must not pass for all of it.
                context.check_stop()?;
                Storage::Memory(LoadedGraphs::new(loaded?.records, None))
            }
        };
        Ok(Self { name: input.name(), storage })
    }

    /// What a model's record calls its training data.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// With and without targets.
    pub fn num_graphs(&self) -> usize {
        match &self.storage {
            Storage::Memory(loaded) => loaded.len(),
            Storage::Shards(converted) => converted.graphs,
        }
    }

    /// The settings of the trees that came with the graphs.
    pub(in crate::train) fn stored_trees(&self) -> Option<TreeSettings> {
        match &self.storage {
            Storage::Memory(_) => None,
            Storage::Shards(converted) => Some(converted.trees),
        }
    }

    /// All the graphs in memory, where they then stay.
    pub(in crate::train) fn load(&self, context: &Context) -> Result<&LoadedGraphs, TrainError> {
        match &self.storage {
            Storage::Memory(loaded) => Ok(loaded),
            Storage::Shards(converted) => converted.load(context),
        }
    }

    /// Copies of the graphs at `indices`, which ascend. With `trees`, those of the whole set are built, to be shared.
    pub(in crate::train) fn subset(
        &self,
        indices: &[usize],
        trees: Option<TreeSettings>,
        context: &Context,
    ) -> Result<LoadedGraphs, TrainError> {
        let mut records = Vec::new();
        let mut built = Vec::new();
        self.pass(trees, context, |batch| {
            for &index in indices[records.len()..].iter().take_while(|index| batch.indices().contains(index)) {
                records.push(Record {
                    id: batch.id(index).into(),
                    graph: batch.graph(index).clone(),
                    ..Record::default()
                });
                built.extend(batch.tree(index).cloned());
            }
            Ok::<_, TrainError>(())
        })?;
        Ok(LoadedGraphs::new(records, trees.map(|settings| (settings, built))))
    }

    /// Hands `visit` all the graphs in order, each with its tree under `trees` if those are given.
    ///
    /// Of a converted folder, only one row group for each worker is in memory at a time.
    pub(in crate::train) fn pass<E: From<TrainError> + Send>(
        &self,
        trees: Option<TreeSettings>,
        context: &Context,
        mut visit: impl FnMut(GraphBatch) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        context.install(|| {
            let loaded = match &self.storage {
                Storage::Shards(converted) if converted.loaded.get().is_none() => {
                    return converted.pass(trees, context, visit);
                }
                _ => self.load(context)?,
            };
            let trees = trees.map(|settings| loaded.trees(settings, context)).transpose()?.unwrap_or_default();
            for (records, first) in loaded.records.chunks(BATCH).zip((0..).step_by(BATCH)) {
                context.check_stop()?;
                let trees = trees.get(first..first + records.len()).unwrap_or_default();
                visit(GraphBatch { first, records, trees })?;
            }
            Ok(())
        })
    }
}

/// The graphs of a chunk, with their trees if those were asked for.
struct Decoded {
    records: Vec<Record>,
    trees: Vec<Tree>,
}

impl Decoded {
    fn of(chunk: Chunk, trees: Option<TreeSettings>) -> Result<Self, TrainError> {
        let mut decoded = chunk.decode()?;
        if let Some(rejection) = decoded.rejected.drain(..).next() {
            return Err(source::Error::from(Box::new(rejection)).into());
        }
        let trees = trees.map(|settings| decoded.take_trees(settings, &mut TreeBuilder::default()));
        Ok(Self { records: decoded.records, trees: trees.unwrap_or_default() })
    }
}

impl Converted {
    fn load(&self, context: &Context) -> Result<&LoadedGraphs, TrainError> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let mut records = Vec::new();
        let mut trees = Vec::new();
        self.read(Some(self.trees), context, |decoded| {
            records.extend(decoded.records);
            trees.extend(decoded.trees);
            Ok::<_, TrainError>(())
        })?;
        Ok(self.loaded.get_or_init(|| LoadedGraphs::new(records, Some((self.trees, trees)))))
    }

    fn pass<E: From<TrainError>>(
        &self,
        trees: Option<TreeSettings>,
        context: &Context,
        mut visit: impl FnMut(GraphBatch) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut first = 0;
        self.read(trees, context, |Decoded { records, trees }| {
            visit(GraphBatch { first, records: &records, trees: &trees })?;
            first += records.len();
            Ok(())
        })
    }

    /// Decodes a chunk on each worker, hands them on in order, and so on to the end.
    fn read<E: From<TrainError>>(
        &self,
        trees: Option<TreeSettings>,
        context: &Context,
        mut hand_on: impl FnMut(Decoded) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut source = self.input.open().map_err(TrainError::from)?;
        let mut chunks = std::iter::from_fn(|| source.next_chunk().transpose()).fuse();
        let mut graphs = 0;
        loop {
            context.check_stop()?;
            context.tell(Event::Read { share: graphs as f64 / self.graphs.max(1) as f64 });
            let round: Vec<_> = chunks.by_ref().take(context.workers()).collect();
            if round.is_empty() {
                return if graphs == self.graphs { Ok(()) } else { Err(TrainError::InputChanged.into()) };
            }
            for decoded in round.into_par_iter().map(|chunk| Decoded::of(chunk?, trees)).collect::<Vec<_>>() {
                let decoded = decoded?;
                graphs += decoded.records.len();
                hand_on(decoded)?;
            }
        }
    }
}
