//! ONNX Runtime: finding or installing it, choosing a device, and running graphs.
//!
//! Nothing here happens until a neural model is used. A process loads one copy of the library, once.

mod cuda;
mod install;
mod session;
mod stepper;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use ort::environment::Environment;

pub use session::Session;
pub use stepper::Stepper;

use crate::sync::lock;

/// The variable that names a copy of the library to use instead of the pinned one.
const LIBRARY_VARIABLE: &str = "ORT_DYLIB_PATH";

/// Why ONNX Runtime cannot be set up, or cannot run a graph.
#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    #[error(
        "cannot install {package}: {cause}\nNeural models need ONNX Runtime. Either install Python's pip and let it \
         reach a package index once, or set {LIBRARY_VARIABLE} to the libonnxruntime library of ONNX Runtime 1.30 or \
         later (for CUDA, from its GPU build, with CUDA 13's libraries on the library path)"
    )]
    Install { package: String, cause: String },
    #[error(
        "cannot load ONNX Runtime from {}: {cause}\nSet {LIBRARY_VARIABLE} to the libonnxruntime library of ONNX \
         Runtime 1.30 or later, or unset it and delete any damaged copy to have one installed",
        path.display()
    )]
    Load { path: PathBuf, cause: String },
    #[error("cannot use CUDA: {0}")]
    Cuda(String),
    #[error("the graph is not a valid ONNX file")]
    Decode(#[from] prost::DecodeError),
    #[error("the graph has the unknown input {0:?}")]
    Input(String),
    #[error("ONNX Runtime failed: {0}")]
    Run(String),
}

impl<R> From<ort::Error<R>> for RuntimeError {
    fn from(error: ort::Error<R>) -> Self {
        Self::Run(error.message().trim().into())
    }
}

/// Where a user wants graphs to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum DeviceChoice {
    /// CUDA if it works here, and otherwise the CPU
    #[default]
    Auto,
    Cpu,
    /// Every operator on the first visible NVIDIA GPU, or fail
    Cuda,
}

/// Where graphs run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Cpu,
    Cuda,
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if *self == Self::Cpu { "cpu" } else { "cuda" })
    }
}

/// The loaded library, and the device on which the process runs its graphs.
pub struct Runtime {
    environment: Environment,
    device: Device,
}

impl Runtime {
    /// The process's runtime. If none was started, this starts it on the CPU.
    pub fn get() -> Result<&'static Self, RuntimeError> {
        Self::start(DeviceChoice::Cpu, &|_| {})
    }

    /// Loads the library, after installing it if need be. The first call that succeeds decides the device.
    ///
    /// `report` is told of downloads, and of the device that `Auto` takes.
    pub fn start(choice: DeviceChoice, report: &dyn Fn(&str)) -> Result<&'static Self, RuntimeError> {
        static RUNTIME: OnceLock<Runtime> = OnceLock::new();
        static STARTING: Mutex<Option<Environment>> = Mutex::new(None);
        let mut loaded = lock(&STARTING);
        if let Some(runtime) = RUNTIME.get() {
            return Ok(runtime);
        }
        // A GPU build that loaded but cannot reach its GPU still serves for the CPU.
        let mut on = |device| -> Result<Self, RuntimeError> {
            let environment = match &*loaded {
                Some(environment) => environment.clone(),
                None => loaded.insert(load(&library(device, report)?)?).clone(),
            };
            let runtime = Self { environment, device };
            if device == Device::Cuda {
                cuda::probe(&runtime)?;
            }
            Ok(runtime)
        };
        let runtime = match choice {
            DeviceChoice::Cpu => on(Device::Cpu)?,
            DeviceChoice::Cuda => on(Device::Cuda)?,
            DeviceChoice::Auto => match on(Device::Cuda) {
                Ok(runtime) => {
                    report("device: cuda");
                    runtime
                }
                Err(cause) => {
                    let runtime = on(Device::Cpu)?;
                    report(&format!("device: cpu ({})", cause.to_string().lines().next().unwrap_or_default()));
                    runtime
                }
            },
        };
        Ok(RUNTIME.get_or_init(|| runtime))
    }

    pub fn device(&self) -> Device {
        self.device
    }
}

/// The path of a library that can run on `device`.
fn library(device: Device, report: &dyn Fn(&str)) -> Result<PathBuf, RuntimeError> {
    if device == Device::Cuda {
        cuda::check_driver()?;
    }
    if let Some(path) = std::env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()) {
        return Ok(path.into());
    }
    let wheel = install::onnx_runtime(device)?;
    if device == Device::Cuda {
        cuda::load_libraries(report)?;
    }
    Ok(wheel.install(report)?.join(wheel.libraries[0]))
}

fn load(path: &Path) -> Result<Environment, RuntimeError> {
    // SAFETY: Rust's own readers of the environment take the lock that this takes, and the library, whose threads read
    // it without, is not loaded yet. There is no other way to stop the telemetry that it sends as it loads.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    let failed = |cause| RuntimeError::Load { path: path.into(), cause };
    let builder = ort::init_from(path).map_err(|error| match error {
        ort::LoadDynamicError::Dlopen { error, .. } => failed(loader_message(&error)),
        other => failed(other.to_string()),
    })?;
    // The library's log repeats the errors that it returns, and would break up our own output.
    Ok(builder.with_name("entrotree").with_telemetry(false).with_logger(Arc::new(|_, _, _, _, _| {})).build()?)
}

/// The system's own words for why a library did not load.
fn loader_message(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
