//! Learning: [`fit`] and [`evaluate`] take a [`ModelSpec`], a [`GraphSet`], its [`Targets`] and a [`Context`].
//!
//! The command and pipeline files only build these values, so the same spec and seed give the same model everywhere.

mod calibrate;
mod class_weight;
mod context;
mod data;
mod destination;
mod error;
mod evaluate;
mod fit;
mod grid;
mod judge;
mod learner;
mod metrics;
mod models;
mod network;
mod report;
mod spec;
mod splits;
mod study;

pub use class_weight::ClassWeight;
pub(crate) use context::WORKERS;
pub use context::{Context, Epoch, Event};
pub use data::{Columns, GraphSet, Side, TargetColumn, Targets, TaskKind};
pub use destination::Destination;
pub use error::{ColumnFault, SplitError, TrainError};
pub use evaluate::{Evaluation, evaluate};
pub use fit::{auto, fit, fit_into, update};
pub(crate) use fit::{fit_claimed, fit_together};
pub use learner::{Curve, Protocol};
pub use metrics::Metrics;
pub(crate) use metrics::{Marked, Threshold, mean, totals};
pub use models::kinds;
pub(crate) use models::networks;
pub use models::ridge::{EmbeddingSpec, embedding};
pub use report::{Baseline, CurvePoint, FoldReport, Output, Report, TargetReport};
pub use spec::{Hops, ModelSpec, SolverKind};

pub use crate::kernel::similarity::{Gamma, KernelKind};
pub use crate::model::network::{Assignments, Attention, Backbone, Pooling};
pub use crate::model::{Metric, Target, TargetKind, Task};
pub use crate::options::OptionError;
