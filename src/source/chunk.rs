//! A source as a sequence of chunks, and the graphs in one.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::files::{Member, Meter};
use super::{Error, Event, Place, Rejection};
use crate::graph::Record;
use crate::table::Summary;
use crate::tree::{Tree, TreeBuilder, TreeSettings};

/// What each format implements.
pub(super) trait Cutter: Send {
    /// The next whole graphs, of about `bytes` bytes or one graph. The cuts depend on the content and `bytes` alone,
    /// unless the input is a pipe.
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error>;

    /// Goes straight to `cursor`, if the format can. Says whether it has.
    fn seek(&mut self, _cursor: &Cursor, _meter: &Meter) -> Result<bool, Error> {
        Ok(false)
    }
}

/// Where a source stands, in terms that only that source need understand.
pub type Cursor = BTreeMap<String, Value>;

/// In the cursor of a source without an end: the index of the next record.
pub(super) const INDEX: &str = "index";

/// A file's entry in the cursor: the chunks and the bytes that have been cut.
const CUT: &str = "cut";

/// An open input.
pub struct Source {
    pub(super) cutter: Box<dyn Cutter>,
    pub(super) meter: Meter,
    /// Changes when the input's files do. A pipe has none.
    pub(super) fingerprint: Option<u128>,
    /// Whether reading may yet end in [`Error::Unsorted`].
    pub(super) assumes_order: bool,
    /// What the first chunk's summary is to say.
    notes: Box<Summary>,
    bytes_cut: usize,
    chunks_cut: u64,
}

impl Source {
    pub(super) fn new(cutter: impl Cutter + 'static, meter: Meter, fingerprint: Option<u128>) -> Self {
        Self {
            cutter: Box::new(cutter),
            meter,
            fingerprint,
            assumes_order: false,
            notes: Box::default(),
            bytes_cut: 0,
            chunks_cut: 0,
        }
    }

    /// Has the summary name the files of a folder that are not read.
    pub(super) fn ignoring<'a>(mut self, files: impl IntoIterator<Item = &'a Member>) -> Self {
        let files = files.into_iter().filter(|file| file.is_data());
        files.for_each(|file| self.notes.note(format!("ignored the file {:?}", file.inner)));
        self
    }

    /// The next chunk. On a pipe this waits for one graph, and takes what else has arrived.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, Error> {
        // Chunks start small, so that a small input still spreads over the workers, and stop growing while the graphs of
        // one fit the processor's cache.
        let Some(mut chunk) = self.cutter.cut((self.bytes_cut / 32).clamp(8 << 10, 256 << 10))? else {
            return Ok(None);
        };
        if let Some(decode) = chunk.decode.take_if(|_| !self.notes.notes.is_empty()) {
            let notes = std::mem::take(&mut self.notes);
            chunk.decode = Some(Box::new(move || {
                let mut decoded = decode()?;
                decoded.summary.add(&notes);
                Ok(decoded)
            }));
        }
        (self.chunks_cut, self.bytes_cut) = (self.chunks_cut + 1, self.bytes_cut + chunk.bytes);
        Ok(Some(if self.fingerprint.is_some() { chunk.marking(CUT, self.cut_so_far()) } else { chunk }))
    }

    fn cut_so_far(&self) -> Value {
        json!([self.chunks_cut, self.bytes_cut])
    }

    /// Passes over the chunks of a file up to `cursor`, without parsing them.
    pub(crate) fn skip_to(&mut self, cursor: &Cursor) -> Result<(), Error> {
        let Some(cut) = cursor.get(CUT) else { return Ok(()) };
        if let Ok(so_far) = serde::Deserialize::deserialize(cut)
            && self.cutter.seek(cursor, &self.meter)?
        {
            (self.chunks_cut, self.bytes_cut) = so_far;
        }
        while cut[0].as_u64().is_some_and(|chunks| self.chunks_cut < chunks) && self.next_chunk()?.is_some() {}
        let cause = "it does not lead to the place where the interrupted run stopped";
        if self.cut_so_far() == *cut { Ok(()) } else { Err(Place::file("the input").invalid(cause)) }
    }

    /// The share of the input that has been cut, if its size is known.
    pub(crate) fn share_read(&self) -> Option<f64> {
        self.meter.share()
    }

    /// A hash of the names, sizes and times of the input's files. `None` for a pipe, which cannot be read again.
    pub(crate) fn fingerprint(&self) -> Option<u128> {
        self.fingerprint
    }

    /// Whether reading may yet end in [`Error::Unsorted`], which voids the graphs read before.
    pub(crate) fn assumes_order(&self) -> bool {
        self.assumes_order
    }
}

/// Consecutive graphs, not yet parsed.
pub struct Chunk {
    bytes: usize,
    /// `None` if the source only shows that it is alive, or moves its cursor.
    decode: Option<Box<dyn FnOnce() -> Result<Decoded, Error> + Send>>,
    /// The entries of the cursor that this chunk changes. Null removes one.
    marks: Vec<(String, Value)>,
}

impl Chunk {
    pub(super) fn new(bytes: usize, decode: impl FnOnce() -> Result<Decoded, Error> + Send + 'static) -> Self {
        Self { bytes, decode: Some(Box::new(decode)), marks: Vec::new() }
    }

    /// A chunk without graphs, from a source that is waiting for more.
    pub(super) fn idle() -> Self {
        Self { bytes: 0, decode: None, marks: Vec::new() }
    }

    pub(super) fn marking(mut self, key: impl Into<String>, value: Value) -> Self {
        self.marks.push((key.into(), value));
        self
    }

    /// Whether the chunk has nothing to decode.
    pub(crate) fn is_idle(&self) -> bool {
        self.decode.is_none()
    }

    /// Moves `cursor` past this chunk.
    pub(crate) fn advance(&self, cursor: &mut Cursor) {
        for (key, value) in &self.marks {
            _ = if value.is_null() { cursor.remove(key) } else { cursor.insert(key.clone(), value.clone()) };
        }
    }

    /// The size in the source, uncompressed.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Parses the graphs. Any thread may do it.
    pub fn decode(self) -> Result<Decoded, Error> {
        self.decode.map_or_else(|| Ok(Decoded::default()), |decode| decode())
    }
}

/// The graphs of a chunk.
#[derive(Default)]
pub struct Decoded {
    /// The good graphs, in order.
    pub records: Vec<Record>,
    /// A tree for each record, where the source stores them.
    pub(crate) trees: Option<(TreeSettings, Vec<Tree>)>,
    /// The bad ones.
    pub rejected: Vec<Rejection>,
    pub(crate) summary: Summary,
    /// The changes, where they were asked for.
    pub(super) events: Vec<Event>,
    pub(super) origin: Origin,
}

/// Where a chunk's records came from, for when one is rejected later.
#[derive(Default)]
pub(super) struct Origin {
    pub file: String,
    /// Each record's line, where the format has one.
    pub lines: Vec<u64>,
    /// Each record's row, likewise.
    pub rows: Vec<u64>,
    /// Each record's Kafka offset, likewise.
    pub offsets: Vec<u64>,
    /// Each record's part of `text`, likewise.
    pub spans: Vec<Range<usize>>,
    pub text: Vec<u8>,
}

/// Whether two names would be one but for their letter case, which may be a slip.
fn differ_only_in_case(names: &[String]) -> bool {
    names.iter().any(|name| name.chars().any(char::is_uppercase)) && {
        let hashes = |name: &String| (xxh3_64(name.to_lowercase().as_bytes()), xxh3_64(name.as_bytes()));
        let mut hashes: Vec<_> = names.iter().map(hashes).collect();
        hashes.sort_unstable();
        hashes.array_windows().any(|[a, b]| a.0 == b.0 && a.1 != b.1)
    }
}

impl Decoded {
    pub(super) fn new(file: &str) -> Self {
        Self { origin: Origin { file: file.to_owned(), ..Origin::default() }, ..Self::default() }
    }

    /// Adds a graph for which the source listed `listed` edges.
    pub(super) fn push(&mut self, record: Record, listed: usize) {
        self.summary.count(&record, listed);
        if record.node_names.as_deref().is_some_and(differ_only_in_case) {
            self.summary.note("some node names differ only in letter case, and are different nodes".to_owned());
        }
        self.records.push(record);
    }

    /// Adds the graph that was `read`, or its rejection under the id and index that were `known` before.
    pub(super) fn add(&mut self, known: Record, read: Result<(Record, usize), Error>) -> Result<(), Error> {
        read.map(|(record, listed)| self.push(record, listed))
            .or_else(|error| self.reject(known.index, Some(known.id), error))
    }

    /// Turns a fault that is confined to the graph at `index` into its rejection.
    pub(super) fn reject(&mut self, index: u64, id: Option<String>, error: Error) -> Result<(), Error> {
        let Error::Invalid { place, cause } = error else { return Err(error) };
        self.rejected.push(Rejection { place, index, id, cause, text: None });
        Ok(())
    }

    /// The index of each record, rejection and event, to renumber them.
    pub(super) fn indices(&mut self) -> impl Iterator<Item = &mut u64> {
        let records = self.records.iter_mut().map(|record| &mut record.index);
        let rejected = self.rejected.iter_mut().map(|rejection| &mut rejection.index);
        records.chain(rejected).chain(self.events.iter_mut().map(|event| &mut event.origin.index))
    }

    /// A tree for each record: the stored ones if they have these settings, or else new ones.
    pub(crate) fn take_trees(&mut self, settings: TreeSettings, builder: &mut TreeBuilder) -> Vec<Tree> {
        match self.trees.take_if(|(stored, _)| *stored == settings) {
            Some((_, trees)) => trees,
            None => self.records.iter().map(|record| builder.build(&record.graph, settings)).collect(),
        }
    }

    /// The rejection of `records[at]`, for a cause that a later step found.
    pub(crate) fn rejection(&self, at: usize, cause: String) -> Rejection {
        let (Origin { file, lines, rows, offsets, spans, text }, record) = (&self.origin, &self.records[at]);
        Rejection {
            place: Place {
                file: file.clone(),
                line: lines.get(at).copied(),
                row: rows.get(at).copied(),
                offset: offsets.get(at).copied(),
            },
            index: record.index,
            id: Some(record.id.clone()),
            cause,
            text: spans.get(at).map(|span| text[span.clone()].to_vec()),
        }
    }
}
