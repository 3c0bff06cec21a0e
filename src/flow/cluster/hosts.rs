//! The list of a cluster's processes.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use super::error::ClusterError;
use super::secret::Secret;

/// Where each process listens, and which of them this is.
#[derive(Clone, Debug)]
pub struct Hosts {
    pub(super) addresses: Vec<String>,
    process: usize,
    /// How long a peer may take to join, and how long it may be silent.
    pub(in crate::flow) timeout: Duration,
    pub(super) secret: Secret,
}

/// By its spelling alone: a name may lead elsewhere on another machine.
fn is_loopback(address: &str) -> bool {
    address.starts_with("localhost:") || address.parse::<SocketAddr>().is_ok_and(|address| address.ip().is_loopback())
}

impl Hosts {
    /// Reads a file with one `host:port` a line. Blank lines and `#` comments are passed over.
    pub fn read(path: &Path, process: usize, timeout: Duration) -> Result<Self, ClusterError> {
        let name = path.display();
        let text =
            std::fs::read_to_string(path).map_err(|error| ClusterError(format!("cannot read {name}: {error}")))?;
        let mut addresses = Vec::new();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let address = line.split('#').next().unwrap_or_default().trim().to_lowercase();
            let is_sound = |(host, port): (&str, &str)| {
                !host.is_empty()
                    && !host.contains(char::is_whitespace)
                    && port.parse::<u16>().is_ok_and(|port| port > 0)
            };
            if address.is_empty() {
                continue;
            } else if !address.rsplit_once(':').is_some_and(is_sound) {
                return Err(ClusterError(format!("{name}, line {number}: {address:?} is not host:port")));
            } else if addresses.contains(&address) {
                return Err(ClusterError(format!("{name}, line {number}: {address} is listed twice")));
            }
            addresses.push(address);
        }
        let secret = Secret::from_environment(addresses.iter().find(|address| !is_loopback(address)))?;
        match addresses.len() {
            count if process < count => Ok(Self { addresses, process, timeout, secret }),
            count => Err(ClusterError(format!("there is no process {process}: {name} lists {count}, numbered from 0"))),
        }
    }

    /// This process's place in the list. Process 0 leads: it commits, and prints the results.
    pub fn process(&self) -> usize {
        self.process
    }

    pub fn processes(&self) -> usize {
        self.addresses.len()
    }

    /// A process as messages name it.
    pub(super) fn name(&self, process: usize) -> String {
        format!("process {process} ({})", self.addresses[process])
    }
}
