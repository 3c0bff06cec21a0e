//! The socket that timely's own threads read and write.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use timely::communication::allocator::zero_copy::stream::Stream;

use super::Cluster;

/// timely meets a broken connection with panics that spread to every worker. This never lets it see one.
pub(super) struct Link {
    pub stream: TcpStream,
    pub peer: usize,
    pub cluster: Cluster,
}

impl Link {
    /// Fails the cluster, and holds timely's thread for good.
    fn broken(&self) -> ! {
        // The control connection usually knows better why.
        std::thread::sleep(Duration::from_secs(1));
        self.cluster.fail(format!("the connection to {} broke", self.cluster.hosts().name(self.peer)));
        loop {
            std::thread::park();
        }
    }
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.stream.read(buffer) {
                Ok(0) => self.broken(),
                Ok(count) => return Ok(count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_) => self.broken(),
            }
        }
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write_all(bytes).unwrap_or_else(|_| self.broken());
        self.cluster.0.bytes_sent.fetch_add(bytes.len() as u64, Relaxed);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Link {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { stream: self.stream.try_clone()?, peer: self.peer, cluster: self.cluster.clone() })
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.set_nonblocking(nonblocking)
    }

    /// The connection stays open until all processes are done, so that an early end always means a failure.
    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        Ok(())
    }
}
