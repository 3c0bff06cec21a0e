//! What a source asks of a cluster, so that each process reads only its share.

use serde_json::Value;

/// The processes that read one input together.
pub(crate) trait Peers: Send + Sync {
    /// This one's number, from 0.
    fn process(&self) -> usize;

    fn processes(&self) -> usize;

    /// Tells the others what this process has found in the piece of the input with this `number`.
    fn announce(&self, number: u64, finding: Value);

    /// Waits until another has told of that piece. `None` if the cluster has failed.
    fn wait_for(&self, number: u64) -> Option<Value>;
}
