//! The bodies of requests as a source. Whatever is waiting when a chunk is cut goes into that one chunk.

use bytes::Bytes;
use crossbeam_channel::Receiver;

use super::chunk::Cutter;
use super::jsonl::Texts;
use super::lines::Block;
use super::meter::Meter;
use super::molecules::sdf;
use super::{Chunk, Error, Source};

/// A graph may have this many more nodes than its line has bytes.
const SPARE_NODES: usize = 1000;

/// Whole lines of a request, and what its answer should go to.
pub(crate) struct Piece<R> {
    pub text: Bytes,
    /// The number of its first line and the index of its first graph, within the request.
    pub first_line: u64,
    pub first_index: u64,
    pub reply: R,
}

impl<R> Piece<R> {
    /// A request is cut into pieces of about this size, and a chunk takes pieces until it has as much.
    pub const BYTES: usize = 16 << 10;

    /// The number of graphs.
    pub fn rows(&self) -> u64 {
        super::lines::count_rows(&self.text) as u64
    }
}

/// A body in SDF as JSON Lines, with a line for each record. `None` for any other body.
pub(crate) fn sdf_as_lines(body: &[u8]) -> Option<Vec<u8>> {
    let line = |record| format!("{}\n", serde_json::json!({"sdf": String::from_utf8_lossy(record)})).into_bytes();
    sdf::is_sdf(body).then(|| sdf::records(body).flat_map(line).collect())
}

struct Requests<R, F> {
    queue: Receiver<Piece<R>>,
    graph_size: usize,
    on_taken: F,
    next: u64,
}

/// Graphs get their default ids from their place in the request, and then indices that count through all requests.
/// `on_taken` is told the range of those for each piece. A graph of over `graph_size` nodes and edges is rejected.
pub(crate) fn requests<R: Send + 'static>(
    queue: Receiver<Piece<R>>,
    graph_size: usize,
    on_taken: impl FnMut(std::ops::Range<u64>, R) + Send + 'static,
) -> Source {
    Source::new(Requests { queue, graph_size, on_taken, next: 0 }, Meter::default(), None)
}

impl<R: Send, F: FnMut(std::ops::Range<u64>, R) + Send> Cutter for Requests<R, F> {
    fn cut(&mut self, _: usize) -> Result<Option<Chunk>, Error> {
        let Ok(piece) = self.queue.recv() else { return Ok(None) };
        let mut bytes = piece.text.len();
        let mut pieces = vec![piece];
        while bytes < Piece::<R>::BYTES
            && let Ok(piece) = self.queue.try_recv()
        {
            bytes += piece.text.len();
            pieces.push(piece);
        }
        let (first, mut all) =
            (self.next, Texts { spare_nodes: Some(SPARE_NODES), are_messages: true, ..Texts::default() });
        for piece in pieces {
            let block = Block { file: all.file.clone(), first_line: piece.first_line, text: piece.text.to_vec() };
            let (Texts { text, rows, .. }, start) = (Texts::of_block(block, piece.first_index), all.text.len());
            (self.on_taken)(self.next..self.next + rows.len() as u64, piece.reply);
            self.next += rows.len() as u64;
            all.rows.extend(
                rows.into_iter().map(|(index, line, span)| (index, line, start + span.start..start + span.end)),
            );
            all.text.extend(text);
        }
        let limit = self.graph_size;
        Ok(Some(Chunk::new(all.text.len(), move || {
            let starts: Vec<usize> = all.rows.iter().map(|(.., span)| span.start).collect();
            let mut decoded = all.decode(false);
            let (mut records, mut rejected) = (decoded.records.iter_mut(), decoded.rejected.iter_mut());
            let mut read = decoded.origin.spans.iter().peekable();
            for (index, start) in (first..).zip(starts) {
                let own = match read.next_if(|span| span.start == start) {
                    Some(_) => records.next().map(|record| &mut record.index),
                    None => rejected.next().map(|rejection| &mut rejection.index),
                };
                *own.expect("a row is a record or a rejection") = index;
            }
            decoded.amend(|record| {
                let size = record.graph.num_nodes() + record.graph.edges().len();
                if size > limit {
                    return Err(format!("it has {size} nodes and edges, and the server's limit is {limit}"));
                }
                Ok(())
            });
            Ok(decoded)
        })))
    }
}
