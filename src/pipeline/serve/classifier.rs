//! The dataflow behind the server, which takes pieces of requests and gives each its answer.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use crossbeam_channel::Sender;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::flow::{
    self, Batch, BuildTrees, Classify, Deliver, Error, Options, Shared, Watcher, map_batches, with_notes,
};
use crate::model::Model;
use crate::sink::Encoding;
use crate::source::{self, Piece};
use crate::sync::lock;

/// A line for each graph of a piece.
#[derive(Default)]
pub(super) struct Answer {
    pub lines: Vec<u8>,
    pub rejected: u64,
}

pub(super) struct Reply {
    pub to: oneshot::Sender<Answer>,
    /// The request's place in the queue, which stays taken while any of it is there, even if the client has left.
    pub _place: Arc<OwnedSemaphorePermit>,
}

pub(super) type Queue = Sender<Piece<Reply>>;

/// The queues of one model. Small requests have workers of their own, which no large graph can hold.
pub(super) struct Lanes {
    pub model_id: String,
    pub small: Queue,
    pub large: Queue,
}

/// By the index of each piece's first graph: the index after its last, and who waits for it.
type Waiting = Mutex<BTreeMap<u64, (u64, Reply)>>;

/// Splits a batch, which has its lines and its graphs' indices, into the pieces that it was made of.
fn reply(waiting: &Waiting, batch: Batch<(Vec<u8>, Range<u64>)>) {
    let (text, indices) = batch.data;
    let pieces: Vec<_> = lock(waiting).extract_if(indices, |_, _| true).collect();
    let (mut lines, mut rejected) = (text.split_inclusive(|&byte| byte == b'\n'), batch.rejected.iter().peekable());
    for (first, (end, reply)) in pieces {
        let mut answer = Answer::default();
        for index in first..end {
            match rejected.next_if(|rejection| rejection.index == index) {
                None => answer.lines.extend_from_slice(lines.next().expect("a graph has a row or a rejection")),
                Some(rejection) => {
                    let line = json!({"id": rejection.id, "line": rejection.place.line, "error": rejection.cause});
                    answer.lines.extend(format!("{line}\n").into_bytes());
                    answer.rejected += 1;
                }
            }
        }
        // The client may have left.
        let _ = reply.to.send(answer);
    }
}

/// The indices of a batch's graphs, good and bad.
fn indices(batch: &Batch<Shared>) -> Range<u64> {
    let records = &batch.data.decoded.records;
    let all = records.iter().map(|record| record.index).chain(batch.rejected.iter().map(|rejection| rejection.index));
    let first = all.min().unwrap_or(0);
    first..first + (records.len() + batch.rejected.len()) as u64
}

/// Starts a flow, which ends when its queue is dropped, or on a failure.
pub(super) fn start(
    model: &Model,
    workers: usize,
    graph_size: usize,
    watcher: Arc<dyn Watcher>,
) -> (Queue, JoinHandle<Result<(), Error>>) {
    let (queue, pieces) = crossbeam_channel::unbounded();
    let waiting = Arc::<Waiting>::default();
    let taken = waiting.clone();
    let source = source::requests(pieces, graph_size, move |indices, reply| {
        lock(&taken).insert(indices.start, (indices.end, reply));
    });
    // Answers need no order, so one slow graph need hold nothing back. The queue's limit bounds memory.
    let options =
        Options { reject: true, read_ahead: Some(u64::MAX), queued_chunks: workers, watcher, ..Options::new(workers) };
    let model = model.clone();
    let flow = std::thread::spawn(move || {
        let unanswered = waiting.clone();
        let run = flow::execute(source, options, move |graphs, run| {
            let lines = with_notes(graphs.share(run), run, indices, |graphs| {
                Ok(map_batches(graphs.classify(run, &model)?, "Encode", run, |batch| {
                    let lines = Encoding::Jsonl.encode(&batch.data.0)?;
                    Ok(batch.with(lines))
                }))
            })?;
            let waiting = waiting.clone();
            Ok(lines.hand_over(run, move |batch| reply(&waiting, batch)))
        });
        lock(&unanswered).clear();
        run.map(drop)
    });
    (queue, flow)
}
