//! The settings of tracking.

use std::time::Duration;

use serde::Serialize;

use crate::kernel::Leaves;
use crate::model::Model;
use crate::tree::TreeSettings;

/// When an epoch ends. Any one of these is enough.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Epochs {
    /// After this many events, rejected ones included.
    pub events: Option<u64>,
    /// Before the first event whose time reaches the next multiple of this.
    pub time: Option<f64>,
    /// This long after its first event arrived. It makes epochs depend on timing, so it is meant for pipes.
    pub wait: Option<Duration>,
}

impl Epochs {
    /// Without a `time`, what is not given has a default.
    pub fn new(events: Option<u64>, time: Option<f64>, wait: Option<Duration>) -> Self {
        let (default_events, default_wait) = time.is_none().then_some((10_000, Duration::from_millis(500))).unzip();
        Self { events: events.or(default_events), time, wait: wait.or(default_wait) }
    }
}

/// A standing query for the `top` graphs that are most like the graph `id`.
#[derive(Clone, Debug, Serialize)]
pub struct Similar {
    pub id: String,
    pub top: usize,
}

/// What to keep current.
#[derive(Clone)]
pub struct Tracking {
    pub trees: TreeSettings,
    pub leaves: Leaves,
    pub epochs: Epochs,
    /// How long an edge of a timed list lasts after its latest listing.
    pub window: Option<f64>,
    pub model: Option<Model>,
    pub similar: Option<Similar>,
}
