//! The socket that timely's own threads read and write.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use timely::communication::allocator::zero_copy::stream::Stream;

/// Is told what happens on a link.
pub(super) trait Supervisor: Send + Sync {
    fn broke(&self, peer: usize);

    fn sent(&self, bytes: usize);
}

/// timely meets a broken connection with panics that spread to every worker. This never lets it see one.
pub(super) struct Link {
    pub stream: TcpStream,
    pub peer: usize,
    pub supervisor: Arc<dyn Supervisor>,
}

impl Link {
    /// Fails the cluster, and holds timely's thread for good.
    fn broken(&self) -> ! {
        // The control connection usually knows better why.
        std::thread::sleep(Duration::from_secs(1));
        self.supervisor.broke(self.peer);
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
        self.supervisor.sent(bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Link {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { stream: self.stream.try_clone()?, peer: self.peer, supervisor: self.supervisor.clone() })
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.set_nonblocking(nonblocking)
    }

    /// The connection stays open until all processes are done, so that an early end always means a failure.
    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        Ok(())
    }
}
