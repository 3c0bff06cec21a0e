//! What a server takes on.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body_bytes: usize,
    /// The bodies that may be waiting for the workers, and as much again for those that are still arriving.
    pub queue_bytes: usize,
    /// The nodes and edges of one graph, together. It bounds the memory of a worker, and the time that it is held for.
    pub graph_size: usize,
    /// How long a client may take to send its headers, to send its body, and to read on in the answer.
    pub request_time: Duration,
}
