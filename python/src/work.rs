//! Runs Rust on threads of its own, while the calling thread listens for Ctrl-C and passes news on.
//!
//! No thread outlives a call that ends well, so a process may fork between calls.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use entrotree::bindings::in_words;
use entrotree::model::{DeviceChoice, RuntimeOptions};
use entrotree::train::{Context, Event};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// How often signals are looked for, and progress is shown.
const PAUSE: Duration = Duration::from_millis(100);

/// The fields of `entrotree._means.Means`.
#[derive(FromPyObject)]
pub struct Means<'py> {
    workers: usize,
    seed: u64,
    device: String,
    /// Is called with `note`, `warning`, `progress` or `done`, and a text.
    tell: Bound<'py, PyAny>,
}

/// `OSError` if a file is at the root of it, and otherwise `ValueError`.
pub fn raise(error: impl Into<Box<dyn Error + Send + Sync>>) -> PyErr {
    let error = error.into();
    let error: &(dyn Error + 'static) = &*error;
    let mut causes = std::iter::successors(Some(error), |&error| error.source());
    match causes.find_map(|cause| cause.downcast_ref::<io::Error>()) {
        Some(cause) => io::Error::new(cause.kind(), in_words(error)).into(),
        None => PyValueError::new_err(in_words(error)),
    }
}

/// A `T` from the options in a JSON object.
pub fn options<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    entrotree::bindings::options(json).map_err(raise)
}

enum News<T> {
    Said(&'static str, String),
    Progress(String),
    Done(PyResult<T>),
}

impl<T> News<T> {
    fn of(event: Event) -> Option<Self> {
        Some(match event {
            Event::Note(line) => Self::Said("note", line.into()),
            Event::Warning(line) => Self::Said("warning", line.into()),
            Event::Runs { done, total } => Self::Progress(format!("{done} of {total} runs")),
            Event::Epoch(epoch) => Self::Progress(format!("epoch {}, loss {:.4}", epoch.epoch, epoch.loss)),
            _ => return None,
        })
    }
}

impl Means<'_> {
    /// Networks run on the `onnxruntime` that the user has installed, so nothing is fetched.
    pub fn runtime(&self) -> PyResult<RuntimeOptions> {
        #[derive(serde::Deserialize)]
        struct Named {
            device: DeviceChoice,
        }
        let Named { device } = options(&serde_json::json!({"device": self.device}).to_string())?;
        Ok(RuntimeOptions { device, may_install: false })
    }

    /// Does `work` without the interpreter's lock. After Ctrl-C this returns at once, and the work ends at its next check.
    pub fn run<T: Send + 'static>(&self, work: impl FnOnce(&Context) -> PyResult<T> + Send + 'static) -> PyResult<T> {
        let (sender, mut receiver) = channel();
        let stop = Arc::new(AtomicBool::new(false));
        let asked = stop.clone();
        let observer = sender.clone();
        let context = Context::new(self.workers)
            .map_err(raise)?
            .with_seed(self.seed)
            .with_runtime(self.runtime()?)
            .with_stop(move || asked.load(Relaxed))
            .with_observer(move |event| drop(News::of(event).map(|news| observer.send(news))));
        let worker = std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
            let result = work(&context);
            drop(context);
            drop(sender.send(News::Done(result)));
        })?;

        let py = self.tell.py();
        let mut progress = String::new();
        let mut due = Instant::now() + PAUSE;
        let mut listen = || loop {
            let receiver = &mut receiver;
            match py.detach(move || receiver.recv_timeout(due.saturating_duration_since(Instant::now()))) {
                Ok(News::Done(result)) => return Ok(result),
                Ok(News::Said(kind, line)) => drop(self.tell.call1((kind, line))?),
                Ok(News::Progress(line)) => progress = line,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("internal error, please report it: a worker panicked"));
                }
            }
            if Instant::now() >= due {
                due = Instant::now() + PAUSE;
                py.check_signals()?;
                self.tell.call1(("progress", &progress))?;
            }
        };
        let heard: PyResult<_> = listen();
        match heard {
            Ok(_) => drop(py.detach(|| worker.join())),
            Err(_) => stop.store(true, Relaxed),
        }
        self.tell.call1(("done", ""))?;
        heard?
    }
}
