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
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

/// How often to ask whether to stop.
const TICK: Duration = Duration::from_millis(50);

/// Further clients wait until one of these has closed.
const MAX_CONNECTIONS: usize = 4096;

/// The most that a connection buffers, and so the size of a request's headers.
const BUFFER: usize = 64 << 10;

/// The usual limit of 1,024 open files would let a few slow clients keep the others out.
fn allow_more_files() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls touch only `limit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_cur.max(2 * MAX_CONNECTIONS as libc::rlim_t).min(limit.rlim_max);
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}

/// Has Linux close the listener's connections when a client has not read on for `patience`.
fn drop_stalled_readers(listener: &TcpListener, patience: Duration) {
    let milliseconds = patience.as_millis().min(i32::MAX as u128) as libc::c_uint;
    let (socket, value) = (std::os::fd::AsRawFd::as_raw_fd(listener), (&raw const milliseconds).cast::<libc::c_void>());
    #[cfg(target_os = "linux")]
    // SAFETY: the socket is open, and the call reads only `milliseconds`.
    unsafe {
        libc::setsockopt(socket, libc::IPPROTO_TCP, libc::TCP_USER_TIMEOUT, value, size_of_val(&milliseconds) as _)
    };
}

/// Serves on this thread until `should_stop`, and then gives the requests under way `patience` to finish.
pub(super) fn serve(
    listener: TcpListener,
    router: Router,
    patience: Duration,
    should_stop: &dyn Fn() -> bool,
) -> io::Result<()> {
    allow_more_files();
    drop_stalled_readers(&listener, patience);
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let (open, places, mut builder) =
            (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)), http1::Builder::new());
        builder.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER);
        while !should_stop() {
            match timeout(TICK, async { (places.clone().acquire_owned().await, listener.accept().await) }).await {
                Ok((place, Ok((stream, _)))) => {
                    // Whatever goes wrong on a connection concerns its client alone.
                    let _ = stream.set_nodelay(true);
                    let service = TowerToHyperService::new(router.clone());
                    let connection = open.watch(builder.serve_connection(TokioIo::new(stream), service));
                    tokio::spawn(async move { drop((connection.await, place)) });
                }
                Ok((_, Err(_))) => sleep(TICK).await,
                Err(_) => {}
            }
        }
        drop(listener);
        let _ = timeout(patience, open.shutdown()).await;
        Ok(())
    })
}
