//! A source as a sequence of chunks, and the graphs in one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::decoded::Decoded;
use super::error::{Error, Place};
use super::files::Member;
use super::meter::Meter;
use super::peers::Peers;
use crate::table::Summary;

/// What each format implements.
pub(super) trait Cutter: Send {
    /// The next whole graphs, of about `bytes` bytes or one graph. The cuts depend on the content and `bytes` alone,
    /// unless the input is a pipe.
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error>;

    /// Goes straight to `cursor`, if the format can. Says whether it has.
    fn seek(&mut self, _cursor: &Cursor, _meter: &Meter) -> Result<bool, Error> {
        Ok(false)
    }

    /// Leaves to `peers` what it can of the rest. Says whether cutting may then have to wait for them.
    fn divide(&mut self, _peers: &Arc<dyn Peers>) -> Result<bool, Error> {
        Ok(false)
    }
}

impl Cutter for Box<dyn Cutter> {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        (**self).cut(bytes)
    }

    fn seek(&mut self, cursor: &Cursor, meter: &Meter) -> Result<bool, Error> {
        (**self).seek(cursor, meter)
    }

    fn divide(&mut self, peers: &Arc<dyn Peers>) -> Result<bool, Error> {
        (**self).divide(peers)
    }
}

/// Changes the graphs of a chunk once they are parsed.
type Amendment = Arc<dyn Fn(&mut Decoded) + Send + Sync>;

/// Where a source stands, in terms that only that source need understand.
pub type Cursor = BTreeMap<String, Value>;

/// In the cursor of a source without an end: the index of the next record.
pub(super) const INDEX: &str = "index";

/// A file's entry in the cursor: the chunks and the bytes that have been cut.
const CUT: &str = "cut";

/// Chunks start small, so that a small input still spreads over the workers, and stop growing while the graphs of one fit
/// the processor's cache.
pub(super) fn chunk_bytes(bytes_before: usize) -> usize {
    (bytes_before / 32).clamp(8 << 10, 256 << 10)
}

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
    amendment: Option<Amendment>,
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
            amendment: None,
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

    pub(super) fn amending(self, amendment: Amendment) -> Self {
        Self { amendment: Some(amendment), ..self }
    }

    /// The next chunk. On a pipe this waits for one graph, and takes what else has arrived.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, Error> {
        let Some(mut chunk) = self.cutter.cut(chunk_bytes(self.bytes_cut))? else {
            return Ok(None);
        };
        if let Some(decode) = chunk.decode.take_if(|_| !self.notes.notes.is_empty() || self.amendment.is_some()) {
            let notes = std::mem::take(&mut self.notes);
            let amendment = self.amendment.clone();
            chunk.decode = Some(Box::new(move || {
                let mut decoded = decode()?;
                decoded.summary.add(&notes);
                amendment.inspect(|amend| amend(&mut decoded));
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

    /// Has each of `peers` read only its share of the rest, where the format allows it. Says whether
    /// [`next_chunk`](Self::next_chunk) may then have to wait for them.
    pub(crate) fn divide(&mut self, peers: &Arc<dyn Peers>) -> Result<bool, Error> {
        self.cutter.divide(peers)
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
    /// The one process of a cluster that can decode it. Without one, any can.
    pub(crate) owner: Option<usize>,
}

impl Chunk {
    pub(super) fn new(bytes: usize, decode: impl FnOnce() -> Result<Decoded, Error> + Send + 'static) -> Self {
        Self { bytes, decode: Some(Box::new(decode)), marks: Vec::new(), owner: None }
    }

    /// A chunk without graphs, from a source that is waiting for more.
    pub(super) fn idle() -> Self {
        Self { bytes: 0, decode: None, marks: Vec::new(), owner: None }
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
        let mut decoded = self.decode.map_or_else(|| Ok(Decoded::default()), |decode| decode())?;
        decoded.enforce_limits(self.bytes);
        Ok(decoded)
    }
}
