//! Prometheus metrics.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, SystemTime};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::flow::Watcher;
use crate::source::Rejection;

/// One metric for each value of one label.
type Labelled<M> = Family<[(&'static str, String); 1], M>;

/// The counters of one process.
pub struct Metrics {
    registry: Registry,
    graphs: Labelled<Counter>,
    rejected: Labelled<Counter>,
    commits: Labelled<Counter>,
    last_commit: Labelled<Gauge<f64, AtomicU64>>,
    requests: Labelled<Counter>,
    model: Family<[(&'static str, String); 2], Gauge>,
    pub(super) failed_reloads: Counter,
    request_seconds: Histogram,
    pub(super) queued_bytes: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut all = Self {
            registry: Registry::with_prefix("entrotree"),
            graphs: Family::default(),
            rejected: Family::default(),
            commits: Family::default(),
            last_commit: Family::default(),
            requests: Family::default(),
            model: Family::default(),
            failed_reloads: Counter::default(),
            request_seconds: Histogram::new(exponential_buckets(0.000_125, 2.0, 18)),
            queued_bytes: Gauge::default(),
        };
        let registry = &mut all.registry;
        registry.register("graphs", "Graphs that have reached the first sink", all.graphs.clone());
        registry.register("rejected", "Records that were rejected", all.rejected.clone());
        registry.register("commits", "Commits of the output", all.commits.clone());
        registry.register("last_commit_timestamp_seconds", "When the last commit was", all.last_commit.clone());
        registry.register("requests", "Requests to /classify", all.requests.clone());
        registry.register("model_info", "The model that answers", all.model.clone());
        registry.register("failed_reloads", "Reloads that left the old model answering", all.failed_reloads.clone());
        registry.register("request_seconds", "From a request's headers to its answer", all.request_seconds.clone());
        registry.register("queued_bytes", "The size of the requests that wait for an answer", all.queued_bytes.clone());
        all
    }
}

impl Metrics {
    pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    /// Counts what the flow of `source` does, and passes it all on to `next`. The name must need no escaping.
    pub fn watcher(&self, source: &str, next: Arc<dyn Watcher>) -> Arc<dyn Watcher> {
        let label = [("source", source.to_owned())];
        let [graphs, rejected, commits] =
            [&self.graphs, &self.rejected, &self.commits].map(|all| all.get_or_create(&label).clone());
        Arc::new(Counting {
            graphs,
            rejected,
            commits,
            last_commit: self.last_commit.get_or_create(&label).clone(),
            next,
        })
    }

    /// Neither text may need escaping.
    pub(super) fn name_model(&self, kind: &str, id: &str) {
        self.model.clear();
        self.model.get_or_create(&[("id", id.to_owned()), ("kind", kind.to_owned())]).set(1);
    }

    pub(super) fn count_request(&self, status: &str, time: Duration) {
        self.requests.get_or_create(&[("status", status.to_owned())]).inc();
        self.request_seconds.observe(time.as_secs_f64());
    }

    pub(super) fn encode(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}

struct Counting {
    graphs: Counter,
    rejected: Counter,
    commits: Counter,
    last_commit: Gauge<f64, AtomicU64>,
    next: Arc<dyn Watcher>,
}

impl Watcher for Counting {
    fn start(&self) {
        self.next.start();
    }

    fn advance(&self, graphs: u64, share: Option<f64>) {
        self.graphs.inc_by(graphs);
        self.next.advance(graphs, share);
    }

    fn reject(&self, rejection: &Rejection) {
        self.rejected.inc();
        self.next.reject(rejection);
    }

    fn warn(&self, warning: &str) {
        self.next.warn(warning);
    }

    fn commit(&self) {
        self.commits.inc();
        self.last_commit.set(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64());
        self.next.commit();
    }

    fn wants_stop(&self) -> bool {
        self.next.wants_stop()
    }
}
