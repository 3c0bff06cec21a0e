//! Classification over HTTP, and the metrics of any run.
//!
//! One thread handles all connections. It cuts each request into pieces, and the pieces that are waiting form the chunks
//! of the same dataflow that `classify` runs.

mod classifier;
mod http;
mod limits;
mod metrics;
mod routes;

use std::io;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use axum::Router;
use axum::routing::get;

pub use limits::Limits;
pub use metrics::Metrics;

use self::classifier::Lanes;
use crate::flow::Error;
use crate::model::Model;
use crate::sync::lock;

/// How long a client may take over a request for metrics.
const REQUEST_TIME: Duration = Duration::from_secs(10);

/// How often to ask whether to load another model.
const TICK: Duration = Duration::from_millis(50);

/// A model, and the hash that names it.
pub struct Served {
    pub model: Model,
    pub id: String,
}

/// Whoever runs a server.
pub trait Operator: Sync {
    fn wants_stop(&self) -> bool;

    /// `None` unless a reload is asked for. Then the model to answer with from now on, or why there is none.
    fn reload(&self) -> Option<Result<Served, String>>;

    /// Is told the id of the model that has taken over, or why none has.
    fn reloaded(&self, outcome: Result<&str, &str>);
}

/// Why a server has ended.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot serve HTTP")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Flow(#[from] Error),
}

fn observing(metrics: Arc<Metrics>) -> Router {
    let encoded = move || async move { ([("content-type", Metrics::CONTENT_TYPE)], metrics.encode()) };
    Router::new().route("/health", get(async || "ok\n")).route("/metrics", get(encoded))
}

/// Answers `/metrics` and `/health` on a thread of its own, for as long as the process lives.
pub fn expose(listener: TcpListener, metrics: Arc<Metrics>) {
    std::thread::spawn(move || http::serve(listener, observing(metrics), REQUEST_TIME, &|| false));
}

/// The flows of the present model, and of earlier ones that still have requests to answer.
struct Flows {
    workers: usize,
    graph_size: usize,
    metrics: Arc<Metrics>,
    threads: Vec<JoinHandle<Result<(), Error>>>,
}

impl Flows {
    fn start(&mut self, Served { model, id }: Served) -> Result<Arc<Lanes>, Error> {
        // A model that cannot run must fail now, not after the server has called itself healthy.
        model.predictor()?;
        let [small, large] = [(); 2].map(|()| {
            let watcher = self.metrics.watcher("http", Arc::new(()));
            let (queue, thread) = classifier::start(&model, self.workers, self.graph_size, watcher);
            self.threads.push(thread);
            queue
        });
        self.metrics.name_model(&model.manifest().model, &id);
        Ok(Arc::new(Lanes { model_id: id, small, large }))
    }

    /// Waits for the flows that `has_ended` picks, and gives the first failure.
    fn join(&mut self, has_ended: impl Fn(&JoinHandle<Result<(), Error>>) -> bool) -> Result<(), Error> {
        let mut ended = self.threads.extract_if(.., |thread| has_ended(thread));
        ended.try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }

    fn reload(&mut self, lanes: &routes::Current, operator: &dyn Operator) {
        let Some(loaded) = operator.reload() else { return };
        match loaded.and_then(|served| self.start(served).map_err(|error| error.to_string())) {
            Ok(new) => {
                *lock(lanes) = new.clone();
                operator.reloaded(Ok(&new.model_id));
            }
            Err(cause) => {
                self.metrics.failed_reloads.inc();
                operator.reloaded(Err(&cause));
            }
        }
    }
}

/// Classifies requests until the operator wants to stop, and then answers those that have come.
pub fn serve(
    listener: TcpListener,
    served: Served,
    workers: usize,
    limits: Limits,
    operator: &dyn Operator,
) -> Result<(), ServeError> {
    let metrics = Arc::new(Metrics::default());
    let mut flows = Flows { workers, graph_size: limits.graph_size, metrics: metrics.clone(), threads: Vec::new() };
    let lanes = Arc::new(Mutex::new(flows.start(served)?));
    let router = observing(metrics.clone()).merge(routes::classifying(lanes.clone(), workers, limits, metrics));
    let has_failed = AtomicBool::new(false);
    let should_stop = || operator.wants_stop() || has_failed.load(SeqCst);
    std::thread::scope(|scope| -> Result<(), ServeError> {
        let server = scope.spawn(|| http::serve(listener, router, limits.request_time, &should_stop));
        while !server.is_finished() && !should_stop() {
            flows.join(JoinHandle::is_finished).inspect_err(|_| has_failed.store(true, SeqCst))?;
            flows.reload(&lanes, operator);
            std::thread::sleep(TICK);
        }
        Ok(server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    })?;
    drop(lanes);
    Ok(flows.join(|_| true)?)
}
