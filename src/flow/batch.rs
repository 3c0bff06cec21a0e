//! What travels between operators.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use super::{Error, Run};
use crate::source::{Decoded, Rejection};
use crate::table::Summary;
use crate::tree::{Tree, TreeSettings};

/// A stream of batches, timed by their position in the input.
pub type Flow<'scope, T> = Stream<'scope, u64, Vec<Batch<T>>>;

/// A stream without records, whose frontier says how much of the input has been delivered.
pub type Delivered<'scope> = Stream<'scope, u64, Vec<()>>;

/// What has become of one chunk of the input.
#[derive(Clone, Serialize, Deserialize)]
pub struct Batch<T> {
    /// The chunk's positions. The next chunk starts where this one ends, unless a shard ends here.
    pub span: Range<u64>,
    /// What the operators so far have made of the chunk's graphs.
    pub data: T,
    /// First those that the source rejected, and then those of later steps.
    pub rejected: Vec<Rejection>,
    pub(crate) summary: Summary,
}

impl<T> Batch<T> {
    /// The same batch with other data.
    pub fn with<U>(self, data: U) -> Batch<U> {
        self.map(|_| data)
    }

    /// The same batch with what `change` makes of its data.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Batch<U> {
        Batch { span: self.span, data: change(self.data), rejected: self.rejected, summary: self.summary }
    }
}

/// Parsed graphs, which stay on the worker that read them.
pub struct Graphs {
    /// The records, in input order.
    pub decoded: Decoded,
    /// For each time that trees were built, the settings and one tree a record.
    pub trees: Vec<(TreeSettings, Vec<Tree>)>,
    /// While this lives, the worker takes no other chunk, which a free worker could be doing.
    pub(super) _in_hand: Rc<()>,
}

impl Graphs {
    /// The trees with these settings, if they were built.
    pub fn trees(&self, settings: TreeSettings) -> Option<&[Tree]> {
        self.trees.iter().find(|(built, _)| *built == settings).map(|(_, trees)| trees.as_slice())
    }

    /// The trees that an earlier operator has built with these settings. Their entropy goes into `summary`.
    pub(super) fn built_trees(&self, settings: TreeSettings, summary: &mut Summary) -> &[Tree] {
        let trees = self.trees(settings).expect("an earlier operator has built the trees");
        summary.total_entropy = trees.iter().map(Tree::entropy).sum();
        trees
    }
}

/// An Arrow batch that timely can exchange: as a pointer between threads, and as Arrow IPC between processes.
#[derive(Clone)]
pub struct Rows(pub RecordBatch);

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let encode = || -> Result<Vec<u8>, ArrowError> {
            let mut writer = StreamWriter::try_new(Vec::new(), &self.0.schema())?;
            writer.write(&self.0)?;
            writer.into_inner()
        };
        serializer.serialize_bytes(&encode().map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Rows {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = Vec::<u8>::deserialize(deserializer)?;
        let batch = StreamReader::try_new(bytes.as_slice(), None).and_then(|mut reader| reader.next().transpose());
        batch.map_err(de::Error::custom)?.map(Self).ok_or_else(|| de::Error::custom("the message holds no batch"))
    }
}

/// Applies `step` to each batch on the worker that has it. An error fails the run.
pub(crate) fn map_batches<'scope, T: 'static, U: 'static>(
    stream: Flow<'scope, T>,
    name: &str,
    run: &Run,
    mut step: impl FnMut(Batch<T>) -> Result<Batch<U>, Error> + 'static,
) -> Flow<'scope, U> {
    let run = run.clone();
    stream.unary(Pipeline, name, |_, _| {
        move |input, output| {
            input.for_each(|time, batches| {
                for batch in batches.drain(..) {
                    let position = batch.span.start;
                    match step(batch) {
                        Ok(batch) => output.session(&time).give_container(&mut vec![batch]),
                        Err(error) => run.fail(position, error),
                    }
                }
            });
        }
    })
}

/// Takes a `note` of each batch, and joins it to what the operators in `through` make of the batch. They must keep the
/// batch on its worker.
pub(crate) fn with_notes<'scope, T: 'static, N: 'static, U: 'static>(
    stream: Flow<'scope, T>,
    run: &Run,
    note: impl Fn(&Batch<T>) -> N + 'static,
    through: impl FnOnce(Flow<'scope, T>) -> Result<Flow<'scope, U>, Error>,
) -> Result<Flow<'scope, (U, N)>, Error> {
    let notes = Rc::new(RefCell::new(BTreeMap::new()));
    let taken = notes.clone();
    let noted = map_batches(stream, "Note", run, move |batch| {
        taken.borrow_mut().insert(batch.span.start, note(&batch));
        Ok(batch)
    });
    Ok(map_batches(through(noted)?, "JoinNote", run, move |batch| {
        let note = notes.borrow_mut().remove(&batch.span.start).expect("the batch was noted on this worker");
        Ok(batch.map(|data| (data, note)))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::{Graph, Record};
    use crate::tree::TreeBuilder;

    #[test]
    fn rows_survive_serialisation() {
        let graph = Graph::from_edges(3, [[0, 1], [1, 2], [2, 2]]).unwrap();
        let tree = TreeBuilder::default().build(&graph, TreeSettings::default());
        let batch = crate::table::trees::batch(&[Record { graph, ..Record::default() }], &[tree]).unwrap();
        let sent = serde_json::to_vec(&Rows(batch.clone())).unwrap();
        assert_eq!(serde_json::from_slice::<Rows>(&sent).unwrap().0, batch);
    }
}
