//! Runs a flow on timely's workers, commits what has been delivered, and ends it on the first failure.
//!
//! Left alone, timely would take a worker's error for the end of the input, and hang after a worker's panic. Here an
//! error stops the feed and lets the batches in flight finish, so the earliest fault in the input is the one reported. A
//! panic, or any failure in a cluster, makes every worker drop the dataflow.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use timely::dataflow::ProbeHandle;
use timely::dataflow::operators::Probe;
use timely::worker::Worker;

use super::error::catch;
use super::read::{Tap, read};
use super::{Cluster, Delivered, Error, Flow, Graphs, Options, Run};
use crate::source::Source;

/// An idle worker looks this often for a signal, an old shard or a failed peer.
const TICK: Duration = Duration::from_millis(50);

fn work(
    run: &Run,
    worker: &mut Worker,
    has_panicked: &AtomicBool,
    build: &impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Delivered<'s>, Error>,
) -> Result<(), Error> {
    let options = run.options();
    let feed = run.feed();
    let probe = ProbeHandle::new();
    let tap = Tap::new(run.clone(), probe.clone());
    worker
        .dataflow(|scope| build(read(scope, tap.clone()), run).map(|delivered| drop(delivered.probe_with(&probe))))?;
    while worker.has_dataflows() && !has_panicked.load(SeqCst) {
        match &options.cluster {
            Some(cluster) if cluster.has_failed() => break,
            // The processes are at different chunks, so they go on to the next commit.
            Some(cluster) if options.watcher.wants_stop() => cluster.ask_to_stop(),
            None if options.watcher.wants_stop() => feed.interrupt(),
            _ => feed.end_old_shard(),
        }
        tap.schedule();
        worker.step_or_park(Some(TICK));
        if let Some(position) = probe.with_frontier(|frontier| frontier.first().copied())
            && worker.index() == 0
            && run.is_sound_through(u64::MAX)
            && let Some(checkpoint) = feed.take_checkpoint(position)
        {
            (options.commit)(checkpoint).unwrap_or_else(|error| run.fail(0, error));
            if options.cluster.as_ref().is_some_and(Cluster::is_asked_to_stop) {
                run.fail(position, Error::Interrupted);
            }
        }
    }
    Ok(())
}

/// Reads `source` through the operators that `build` attaches on each worker. Returns when all that was read is
/// delivered, and [`Run::take_ending`] then says whether that was all.
pub fn execute(
    source: Source,
    options: Options,
    build: impl for<'s> Fn(Flow<'s, Graphs>, &Run) -> Result<Delivered<'s>, Error> + Send + Sync + 'static,
) -> Result<Run, Error> {
    options.watcher.start();
    let run = Run::new(source, options)?;
    let shared = run.clone();
    let has_panicked = AtomicBool::default();
    let on_each_worker = move |worker: &mut Worker| {
        shared.enlist();
        crate::cores::allow(shared.options().workers);
        if let Err(error) = catch(|| work(&shared, worker, &has_panicked, &build)) {
            has_panicked.store(true, SeqCst);
            shared.fail(0, error);
        }
        worker.installed_dataflows().into_iter().for_each(|dataflow| worker.drop_dataflow(dataflow));
    };
    let ended = match &run.options().cluster {
        Some(cluster) => cluster.execute(on_each_worker),
        None => timely::execute(timely::Config::process(run.options().workers), on_each_worker)
            .and_then(|workers| workers.join().into_iter().collect())
            .map_err(Error::Panic),
    };
    run.take_failure().map_or(ended.map(|()| run), Err)
}
