//! The GPU: whether CUDA works and why not, and the rules by which threads share it.

use std::ffi::OsStr;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, PoisonError, RwLock};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, DriverError};
use libloading::Library;

use super::error::{RuntimeError, loader_message};
use super::install::{self, Installer};

/// CUDA 13.0, which the pinned build needs, as the driver writes it.
pub(super) const PINNED_VERSION: i32 = 13_000;
/// CUDA 12.0, the oldest that ONNX Runtime is built for.
pub(super) const OLDEST_VERSION: i32 = 12_000;

/// Checks for a GPU and a driver of at least the `needed` version. That is quick, so it comes before any download.
pub(super) fn check_driver(needed: i32) -> Result<(), RuntimeError> {
    // SAFETY: this loads NVIDIA's driver, whose initialisers any CUDA program runs.
    if !unsafe { sys::is_culib_present() } {
        return Err(RuntimeError::Cuda("no NVIDIA driver was found".into()));
    }
    let mut version = 0;
    // SAFETY: the pointer outlives the call.
    let status = unsafe {
        sys::cuDriverGetVersion(&mut version);
        sys::cuInit(0)
    };
    let in_words = |version: i32| format!("{}.{}", version / 1000, version % 1000 / 10);
    let cause = match status {
        _ if version < needed => {
            let advice = if version < OLDEST_VERSION { "" } else { ", or ORT_DYLIB_PATH set to a build for CUDA 12" };
            format!("the NVIDIA driver supports CUDA {}, and {} is needed{advice}", in_words(version), in_words(needed))
        }
        CUresult::CUDA_SUCCESS => return Ok(()),
        CUresult::CUDA_ERROR_NO_DEVICE => "the NVIDIA driver sees no GPU".into(),
        _ => format!("the NVIDIA driver does not start (CUDA error {})", status as u32),
    };
    Err(RuntimeError::Cuda(cause))
}

/// Loads the libraries that the CUDA provider links: the system's where it has them, and otherwise NVIDIA's wheels.
pub(super) fn load_libraries(installer: Installer) -> Result<(), RuntimeError> {
    for wheel in install::CUDA_LIBRARIES {
        if wheel.libraries.iter().all(|name| open(name.as_ref()).is_ok()) {
            continue;
        }
        let folder = wheel.install(installer)?;
        for name in wheel.libraries {
            open(folder.join(name).as_os_str()).map_err(|error| RuntimeError::Cuda(loader_message(&error)))?;
        }
    }
    Ok(())
}

/// Loads a library for the rest of the process, so that others that link it by name find it.
fn open(name: &OsStr) -> Result<&'static Library, libloading::Error> {
    // SAFETY: these are NVIDIA's libraries, whose initialisers any CUDA program runs.
    Ok(Box::leak(Box::new(unsafe { Library::new(name) }?)))
}

/// The first visible GPU's context, which ONNX Runtime uses too.
pub(super) fn context() -> Result<Arc<CudaContext>, DriverError> {
    let context = CudaContext::new(0)?;
    // SAFETY: each of our buffers is used on one stream only.
    unsafe { context.disable_event_tracking() };
    Ok(context)
}

// While one thread captures a CUDA graph, most calls from any other thread spoil it. Setting up takes long, so it has a
// lock of its own: a capture that waits for it does not yet hold up the steps of other runs.
static SETTING_UP: RwLock<()> = RwLock::new(());
static RUNNING: RwLock<()> = RwLock::new(());

/// To be held while sessions and buffers are made or freed.
pub(super) fn setting_up() -> impl Drop {
    SETTING_UP.read().unwrap_or_else(PoisonError::into_inner)
}

/// To be held while a graph runs, or memory is copied.
pub(super) fn running() -> impl Drop {
    RUNNING.read().unwrap_or_else(PoisonError::into_inner)
}

/// Does `work` while no other thread uses the GPU.
pub(super) fn alone<T>(work: impl FnOnce() -> T) -> T {
    let _setting_up = SETTING_UP.write().unwrap_or_else(PoisonError::into_inner);
    let _running = RUNNING.write().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// A value that may hold some of the GPU's resources, and so is not dropped during a capture.
pub(super) struct Guarded<T>(Option<T>);

impl<T> Guarded<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> Deref for Guarded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is there until it is dropped")
    }
}

impl<T> DerefMut for Guarded<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("it is there until it is dropped")
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        let _guard = setting_up();
        self.0 = None;
    }
}
