//! A batch's time is its position in the input, in bytes.

use std::ops::Range;

/// Shard `n` holds the batches whose positions are from `n` to `n + 1` times this.
pub const SHARD_SPAN: u64 = 32 << 20;

/// A chunk advances the position by its size within these bounds, so that the window holds several huge graphs, and a
/// bounded number of tiny batches.
pub(super) const STEP: Range<u64> = 256..4 << 20;

/// A shard ends after this much input at the latest, so no chunk lies in two.
pub const MAX_SHARD_BYTES: u64 = SHARD_SPAN - STEP.end;
