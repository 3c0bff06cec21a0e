//! Finding the library and loading it, once for the process.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use ort::environment::Environment;

use super::cuda;
use super::device::{Device, DeviceChoice, Runtime};
use super::error::{LIBRARY_VARIABLE, RuntimeError, TELEMETRY_VARIABLE, loader_message};
use super::install::{self, Installer};
use crate::sync::lock;

/// How to set up ONNX Runtime, on which the neural models run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuntimeOptions {
    /// Where networks run.
    pub device: DeviceChoice,
    /// Whether `pip` may be run to put missing libraries in the cache folder.
    pub may_install: bool,
}

impl RuntimeOptions {
    /// Loads the library. The first call in a process that succeeds decides the device.
    ///
    /// `report` is told of downloads, and of the device that [`DeviceChoice::Auto`] takes.
    pub fn start(self, report: &dyn Fn(&str)) -> Result<(), RuntimeError> {
        Runtime::start(self, report).map(drop)
    }

    /// Starts the runtime for a neural model. Other models never load it, and cannot run on CUDA.
    pub(crate) fn start_for(self, is_neural: bool, report: &dyn Fn(&str)) -> Result<(), RuntimeError> {
        match self.device {
            _ if is_neural => self.start(report),
            DeviceChoice::Cuda => Err(RuntimeError::Cuda("only neural models run there".into())),
            _ => Ok(()),
        }
    }
}

impl Runtime {
    /// The process's runtime. If none was started, this starts an installed one on the CPU.
    pub fn get() -> Result<&'static Self, RuntimeError> {
        Self::start(RuntimeOptions { device: DeviceChoice::Cpu, may_install: false }, &|_| {})
    }

    fn start(options: RuntimeOptions, report: &dyn Fn(&str)) -> Result<&'static Self, RuntimeError> {
        static RUNTIME: OnceLock<Runtime> = OnceLock::new();
        static STARTING: Mutex<Option<Environment>> = Mutex::new(None);
        let mut loaded = lock(&STARTING);
        if let Some(runtime) = RUNTIME.get() {
            return Ok(runtime);
        }
        // Setting a variable is not safe once a program has threads, so that is left to the program.
        if std::env::var_os(TELEMETRY_VARIABLE).is_none_or(|value| value != "1") {
            return Err(RuntimeError::Telemetry);
        }
        let installer = Installer { may_install: options.may_install, report };
        // A GPU build that loaded but cannot reach its GPU still serves for the CPU.
        let mut on = |device| -> Result<Self, RuntimeError> {
            let environment = match &*loaded {
                Some(environment) => environment.clone(),
                None => loaded.insert(load(&library(device, installer)?)?).clone(),
            };
            let runtime = Self { environment, device };
            if device == Device::Cuda {
                cuda::probe(&runtime)?;
            }
            Ok(runtime)
        };
        let runtime = match options.device {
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
}

/// The path of a library that can run on `device`.
fn library(device: Device, installer: Installer) -> Result<PathBuf, RuntimeError> {
    if device == Device::Cuda {
        cuda::check_driver()?;
    }
    if let Some(path) = std::env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()) {
        return Ok(path.into());
    }
    let wheel = install::onnx_runtime(device)?;
    if device == Device::Cuda {
        cuda::load_libraries(installer)?;
    }
    Ok(wheel.install(installer)?.join(wheel.libraries[0]))
}

fn load(path: &Path) -> Result<Environment, RuntimeError> {
    let failed = |cause| RuntimeError::Load { path: path.into(), cause };
    let builder = ort::init_from(path).map_err(|error| match error {
        ort::LoadDynamicError::Dlopen { error, .. } => failed(loader_message(&error)),
        other => failed(other.to_string()),
    })?;
    // The library's log repeats the errors that it returns, and would break up our own output.
    Ok(builder.with_name("entrotree").with_telemetry(false).with_logger(Arc::new(|_, _, _, _, _| {})).build()?)
}
