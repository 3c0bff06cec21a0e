//! Why a cluster cannot go on.

/// Why a cluster cannot go on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ClusterError(pub(super) String);
