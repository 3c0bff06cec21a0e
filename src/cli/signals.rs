//! SIGINT and SIGTERM ask a flow to finish what it has read. A second one ends the program at once.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

const SIGNALS: [libc::c_int; 2] = [libc::SIGINT, libc::SIGTERM];

static SIGNALLED: AtomicBool = AtomicBool::new(false);

fn handle_with(handler: libc::sighandler_t) {
    for signal in SIGNALS {
        // SAFETY: the handler is the default, or `on_signal`, which does only what a handler may.
        unsafe { libc::signal(signal, handler) };
    }
}

extern "C" fn on_signal(_: libc::c_int) {
    SIGNALLED.store(true, SeqCst);
    release();
}

/// From now on, the first signal is only noted.
pub fn catch() {
    if !has_come() {
        handle_with(on_signal as *const () as libc::sighandler_t);
    }
}

/// From now on, a signal ends the program.
pub fn release() {
    handle_with(libc::SIG_DFL);
}

pub fn has_come() -> bool {
    SIGNALLED.load(SeqCst)
}
