//! Finding out whether CUDA works, and why not.

use std::ffi::{OsStr, c_int};

use libloading::Library;

use super::device::Runtime;
use super::error::{RuntimeError, loader_message};
use super::install::{self, Installer};
use super::session::Session;
use crate::onnx::{Batch, Tensor, file};

/// CUDA 13.0, as the driver writes it.
const VERSION: c_int = 13_000;

/// Checks for a driver and a GPU, which is quick, before anything large is downloaded.
pub(super) fn check_driver() -> Result<(), RuntimeError> {
    let driver = open("libcuda.so.1".as_ref()).map_err(|_| RuntimeError::Cuda("no NVIDIA driver was found".into()))?;
    // SAFETY: these are the functions' signatures in the driver's API, and the pointer outlives the call.
    let (version, status) = unsafe {
        let mut version = VERSION;
        if let Ok(read) = driver.get::<unsafe extern "C" fn(*mut c_int) -> c_int>(b"cuDriverGetVersion") {
            read(&mut version);
        }
        (version, driver.get::<unsafe extern "C" fn(u32) -> c_int>(b"cuInit").map_or(0, |start| start(0)))
    };
    let cause = match status {
        _ if version < VERSION => {
            format!("the NVIDIA driver supports CUDA {}.{}, and 13.0 is needed", version / 1000, version % 1000 / 10)
        }
        0 => return Ok(()),
        100 => "the NVIDIA driver sees no GPU".into(),
        _ => format!("the NVIDIA driver does not start (CUDA error {status})"),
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

/// Runs a small product, which needs the provider, cuBLAS and a GPU that they have code for.
pub(super) fn probe(runtime: &Runtime) -> Result<(), RuntimeError> {
    let input = Tensor::input("input", 2, 2);
    let graph = file::write("probe", &[("scores", input.product(&input).relu())], &[]);
    let mut batch = Batch::default();
    batch.matrix("input", 2, vec![1.0; 4]);
    match Session::open(runtime, &graph).and_then(|mut session| session.scores(&batch, None)) {
        Ok(_) => Ok(()),
        Err(RuntimeError::Run(cause)) => Err(RuntimeError::Cuda(cause)),
        Err(other) => Err(other),
    }
}

/// Loads a library for the rest of the process, so that others that link it by name find it.
fn open(name: &OsStr) -> Result<&'static Library, libloading::Error> {
    // SAFETY: these are NVIDIA's libraries, whose initialisers any CUDA program runs.
    Ok(Box::leak(Box::new(unsafe { Library::new(name) }?)))
}
