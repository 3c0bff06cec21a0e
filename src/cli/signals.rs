//! SIGINT and SIGTERM ask a job to finish what it has read. A second one ends the program at once.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

struct Flags {
    has_come: Arc<AtomicBool>,
    is_fatal: Arc<AtomicBool>,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags { has_come: Arc::default(), is_fatal: Arc::new(true.into()) };
    for signal in [SIGINT, SIGTERM] {
        // The actions run in this order, so the first signal makes the second fatal.
        flag::register_conditional_default(signal, flags.is_fatal.clone())
            .and_then(|_| flag::register(signal, flags.is_fatal.clone()))
            .and_then(|_| flag::register(signal, flags.has_come.clone()))
            .expect("these signals can be caught");
    }
    flags
});

/// From now on, the first signal is only noted.
pub fn catch() {
    FLAGS.is_fatal.store(has_come(), SeqCst);
}

/// From now on, a signal ends the program.
pub fn release() {
    FLAGS.is_fatal.store(true, SeqCst);
}

pub fn has_come() -> bool {
    FLAGS.has_come.load(SeqCst)
}

/// Catches SIGHUP. The function says whether one has come since it was last called.
pub fn hangups() -> impl Fn() -> bool {
    let has_come = Arc::new(AtomicBool::new(false));
    flag::register(SIGHUP, has_come.clone()).expect("this signal can be caught");
    move || has_come.swap(false, SeqCst)
}
