//! Accepts connections, with the time limits that `axum::serve` does not set.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

/// How often to ask whether to stop.
const TICK: Duration = Duration::from_millis(50);

/// After a signal, the ticks that a connection has for the first byte of its request. Without one it is closed.
const GRACE_TICKS: usize = 5;

/// Further clients wait until one of these has closed.
const MAX_CONNECTIONS: usize = 4096;

/// The most that a connection buffers, and so the size of a request's headers.
const BUFFER: usize = 64 << 10;

/// The usual limit of 1,024 open files would let a few slow clients keep the others out.
fn allow_more_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.current.map(|now| now.max(2 * MAX_CONNECTIONS as u64).min(limit.maximum.unwrap_or(u64::MAX)));
    // With fewer, it serves fewer clients at a time.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, ..limit });
}

struct Connections {
    router: Router,
    builder: http1::Builder,
    open: GracefulShutdown,
}

impl Connections {
    fn serve(&self, stream: TcpStream, place: Option<OwnedSemaphorePermit>) {
        // Whatever goes wrong on a connection concerns its client alone.
        let _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(self.router.clone());
        let connection = self.open.watch(self.builder.serve_connection(TokioIo::new(stream), service));
        tokio::spawn(async move { drop((connection.await, place)) });
    }
}

/// Serves on this thread until `should_stop`, and then answers every request that has come. A client that is slower than
/// `patience` at any step is dropped, so that takes only as long as the work does.
pub(super) fn serve(
    listener: TcpListener,
    router: Router,
    patience: Duration,
    should_stop: &dyn Fn() -> bool,
) -> io::Result<()> {
    allow_more_files();
    // This closes a connection when its client has not read on for so long.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&listener).set_tcp_user_timeout(Some(patience.min(Duration::from_secs(1 << 20))))?;
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER).half_close(true);
        let connections = Connections { router, builder, open: GracefulShutdown::new() };
        while !should_stop() {
            match timeout(TICK, async { (places.clone().acquire_owned().await, listener.accept().await) }).await {
                Ok((place, Ok((stream, _)))) => connections.serve(stream, place.ok()),
                Ok((_, Err(_))) => sleep(TICK).await,
                Err(_) => {}
            }
        }
        // The system has accepted these for the server, and their clients cannot tell the difference.
        let listener = listener.into_std()?;
        for (stream, _) in std::iter::from_fn(|| listener.accept().ok()).take(MAX_CONNECTIONS) {
            stream.set_nonblocking(true)?;
            connections.serve(TcpStream::from_std(stream)?, None);
        }
        drop(listener);
        for _ in 0..GRACE_TICKS {
            if connections.open.count() > 0 {
                sleep(TICK).await;
            }
        }
        connections.open.shutdown().await;
        Ok(())
    })
}
