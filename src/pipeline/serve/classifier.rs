//! The dataflow behind the server, which takes pieces of requests and gives each its answer.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use crossbeam_channel::Sender;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::flow::{self, Batch, BuildTrees, Classify, Deliver, Error, Options, Watcher, map_batches};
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

/// For requests of one piece, and for the pieces of larger ones.
pub(super) type Queue = [Sender<Piece<Reply>>; 2];

/// By the index of each piece's first graph: the index after its last, and who waits for it.
type Waiting = Mutex<BTreeMap<u64, (u64, Reply)>>;

/// Splits a batch, whose graphs have these `indices`, into the pieces that it was made of.
fn reply(waiting: &Waiting, indices: Range<u64>, batch: Batch<Vec<u8>>) {
    let pieces: Vec<_> = lock(waiting).extract_if(indices, |_, _| true).collect();
    let (mut lines, mut rejected) =
        (batch.data.split_inclusive(|&byte| byte == b'\n'), batch.rejected.iter().peekable());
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

/// Starts the flow, which ends when the queue is dropped, or on a failure.
pub(super) fn start(
    model: &Model,
    workers: usize,
    watcher: Arc<dyn Watcher>,
) -> (Queue, JoinHandle<Result<(), Error>>) {
    let [(small, of_small), (large, of_large)] = [(); 2].map(|()| crossbeam_channel::unbounded());
    let (queue, pieces) = ([small, large], [of_small, of_large]);
    let (waiting, model) = (Arc::<Waiting>::default(), model.clone());
    let (taken, left) = (waiting.clone(), waiting.clone());
    let source =
        source::requests(pieces, move |indices, reply| _ = lock(&taken).insert(indices.start, (indices.end, reply)));
    // Answers need no order, so one slow graph need hold nothing back. The queue's limit bounds memory.
    let options =
        Options { reject: true, read_ahead: Some(u64::MAX), queued_chunks: workers, watcher, ..Options::new(workers) };
    let flow = std::thread::spawn(move || {
        let run = flow::execute(source, options, move |graphs, run| {
            // A worker's batches keep their order from operator to operator.
            let under_way = Rc::new(RefCell::new(VecDeque::new()));
            let (noted, waiting) = (under_way.clone(), waiting.clone());
            let graphs = map_batches(graphs, "NoteIndices", run, move |batch| {
                let (records, rejected) = (&batch.data.decoded.records, &batch.rejected);
                let firsts = records.first().map(|it| it.index).into_iter().chain(rejected.first().map(|it| it.index));
                let first = firsts.min().unwrap_or(0);
                noted.borrow_mut().push_back(first..first + (records.len() + rejected.len()) as u64);
                Ok(batch)
            });
            let lines = map_batches(graphs.share(run).classify(run, &model)?, "Encode", run, |batch| {
                let lines = Encoding::Jsonl.encode(&batch.data.0)?;
                Ok(batch.with(lines))
            });
            let watched = run.clone();
            Ok(lines.hand_over(run, move |batch| {
                // After a failure, a batch may be missing.
                if let Some(indices) = under_way.borrow_mut().pop_front().filter(|_| watched.is_sound_through(u64::MAX))
                {
                    reply(&waiting, indices, batch);
                }
            }))
        });
        lock(&left).clear();
        run.map(drop)
    });
    (queue, flow)
}
