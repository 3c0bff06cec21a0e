//! Classification over HTTP, and the metrics of any run.
//!
//! One thread handles all connections. It cuts each request into pieces, and the pieces that are waiting form the chunks
//! of the same dataflow that `classify` runs.

mod classifier;
mod http;
mod metrics;
mod routes;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;

pub use metrics::Metrics;

use super::Error;
use crate::model::Model;

/// How long a client may take over a request for metrics.
const REQUEST_TIME: Duration = Duration::from_secs(10);

/// What a server takes on.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body_bytes: usize,
    /// The bodies that may be waiting for the workers, and as much again for those that are still arriving.
    pub queue_bytes: usize,
    /// How long a client may take to send its headers, to send its body, and to read on in the answer.
    pub request_time: Duration,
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

/// Classifies requests until `should_stop`, and then answers those that are under way.
pub fn serve(
    listener: TcpListener,
    model: &Model,
    workers: usize,
    limits: Limits,
    should_stop: &dyn Fn() -> bool,
) -> Result<(), ServeError> {
    // A model that cannot run must fail now, not after the server has called itself healthy.
    model.predictor().map_err(Error::from)?;
    let metrics = Arc::new(Metrics::default());
    let (queue, flow) = classifier::start(model, workers, metrics.watcher("http", Arc::new(())));
    let router = observing(metrics.clone()).merge(routes::classifying(queue, workers, limits, metrics));
    http::serve(listener, router, limits.request_time, &|| should_stop() || flow.is_finished())?;
    Ok(flow.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}
