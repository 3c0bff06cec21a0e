//! Arrow's and Parquet's readers panic on some damaged files. That is the file's fault, and is reported so.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// What `read` gives, with a panic as an error.
pub(super) fn guard<T, E: ToString>(read: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    GUARDED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    GUARDED.set(false);
    result.map_or_else(|_| Err("its structure is invalid".to_owned()), |read| read.map_err(|error| error.to_string()))
}

/// Keeps those panics from being printed as well, in the whole process.
pub(crate) fn silence_reader_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !GUARDED.get() {
            print(panic);
        }
    }));
}
