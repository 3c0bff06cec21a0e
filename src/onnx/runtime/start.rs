//! Finding the library and loading it, once for the process.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use ort::environment::Environment;

use super::cuda;
use super::device::{Device, DeviceChoice, Runtime};
use super::error::{LIBRARY_VARIABLE, RuntimeError, TELEMETRY_VARIABLE, loader_message};
use super::install::{self, Installer};
use super::session::Session;
use crate::onnx::{Batch, Tensor, file};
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
    /// `report` is told of downloads, and of why [`DeviceChoice::Auto`] has no GPU to choose.
    pub fn start(self, report: &dyn Fn(&str)) -> Result<(), RuntimeError> {
        Loaded::start(self, report).map(drop)
    }

    /// Starts the runtime for a neural model. Other models never load it, and cannot run on CUDA.
    pub fn start_for(self, is_neural: bool, report: &dyn Fn(&str)) -> Result<(), RuntimeError> {
        match self.device {
            _ if is_neural => self.start(report),
            DeviceChoice::Cuda => Err(RuntimeError::Cuda("only neural models run there".into())),
            _ => Ok(()),
        }
    }
}

impl Runtime {
    /// The runtime for prediction. If none was started, this starts an installed one on the CPU.
    pub fn get() -> Result<&'static Self, RuntimeError> {
        let loaded = Loaded::get()?;
        Ok(loaded.demanded().unwrap_or(&loaded.cpu))
    }

    /// On the CPU, and installed if need be.
    #[cfg(test)]
    pub fn for_tests() -> &'static Self {
        let options = RuntimeOptions { device: DeviceChoice::Cpu, may_install: true };
        &Loaded::start(options, &|_| {}).unwrap_or_else(|error| panic!("{error}")).cpu
    }

    /// The runtime for a training run. Unless a device was named, `suits_gpu` decides, and `report` is told.
    pub fn for_training(suits_gpu: bool, report: &dyn Fn(&str)) -> Result<&'static Self, RuntimeError> {
        let loaded = Loaded::get()?;
        if !loaded.may_choose {
            return Self::get();
        }
        let (runtime, line) = match suits_gpu.then(|| loaded.cuda(report)) {
            Some(Ok(cuda)) => (cuda, "device: cuda".into()),
            Some(Err(cause)) => (&loaded.cpu, fallen_back(cause)),
            None => (&loaded.cpu, "device: cpu (this job is too small to gain from the GPU)".into()),
        };
        // The runs of one search mostly agree.
        if lock(&loaded.last_report).replace(line.clone()).is_none_or(|last| last != line) {
            report(&line);
        }
        Ok(runtime)
    }
}

/// The process's one copy of the library, and its devices.
struct Loaded {
    options: RuntimeOptions,
    cpu: Runtime,
    /// It takes a second or two to set up, so that waits until it is wanted.
    cuda: OnceLock<Result<Runtime, RuntimeError>>,
    /// Whether no device was named, and there is a GPU.
    may_choose: bool,
    last_report: Mutex<Option<String>>,
}

impl Loaded {
    fn get() -> Result<&'static Self, RuntimeError> {
        Self::start(RuntimeOptions { device: DeviceChoice::Cpu, may_install: false }, &|_| {})
    }

    fn start(options: RuntimeOptions, report: &dyn Fn(&str)) -> Result<&'static Self, RuntimeError> {
        static LOADED: OnceLock<Loaded> = OnceLock::new();
        static STARTING: Mutex<Option<Environment>> = Mutex::new(None);
        let mut environment = lock(&STARTING);
        if let Some(loaded) = LOADED.get() {
            return Ok(loaded);
        }
        // Setting a variable is not safe once a program has threads, so that is left to the program.
        if std::env::var_os(TELEMETRY_VARIABLE).is_none_or(|value| value != "1") {
            return Err(RuntimeError::Telemetry);
        }
        let installer = Installer { may_install: options.may_install, report };
        // A GPU build that loaded but cannot reach its GPU still serves for the CPU.
        let mut load_for = |device| -> Result<Environment, RuntimeError> {
            let path = library(device, installer)?;
            match &*environment {
                Some(environment) => Ok(environment.clone()),
                None => Ok(environment.insert(load(&path)?).clone()),
            }
        };
        let mut may_choose = false;
        let environment = match options.device {
            DeviceChoice::Cpu => load_for(Device::Cpu)?,
            DeviceChoice::Cuda => load_for(Device::Cuda)?,
            DeviceChoice::Auto => match load_for(Device::Cuda) {
                Ok(environment) => {
                    may_choose = true;
                    environment
                }
                Err(cause) => load_for(Device::Cpu).inspect(|_| report(&fallen_back(&cause)))?,
            },
        };
        let cuda = match options.device {
            DeviceChoice::Cuda => OnceLock::from(Ok(start_cuda(&environment, installer)?)),
            _ => OnceLock::new(),
        };
        let cpu = Runtime { environment, gpu: None };
        Ok(LOADED.get_or_init(|| Self { options, cpu, cuda, may_choose, last_report: Mutex::default() }))
    }

    /// CUDA, if the user named it.
    fn demanded(&self) -> Option<&Runtime> {
        self.cuda.get()?.as_ref().ok().filter(|_| self.options.device == DeviceChoice::Cuda)
    }

    fn cuda(&self, report: &dyn Fn(&str)) -> Result<&Runtime, &RuntimeError> {
        let installer = Installer { may_install: self.options.may_install, report };
        self.cuda.get_or_init(|| start_cuda(&self.cpu.environment, installer)).as_ref()
    }
}

fn fallen_back(cause: &RuntimeError) -> String {
    format!("device: cpu ({})", cause.to_string().lines().next().unwrap_or_default())
}

/// The user's own build of the library.
fn own_library() -> Option<PathBuf> {
    std::env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The path of a library that can run on `device`.
fn library(device: Device, installer: Installer) -> Result<PathBuf, RuntimeError> {
    let own = own_library();
    if device == Device::Cuda {
        cuda::check_driver(if own.is_some() { cuda::OLDEST_VERSION } else { cuda::PINNED_VERSION })?;
    }
    if let Some(path) = own {
        return Ok(path);
    }
    let wheel = install::onnx_runtime(device)?;
    Ok(wheel.install(installer)?.join(wheel.libraries[0]))
}

/// Sets up CUDA, and runs a small product, which needs the provider, cuBLAS and a GPU that they have code for.
fn start_cuda(environment: &Environment, installer: Installer) -> Result<Runtime, RuntimeError> {
    if own_library().is_none() {
        cuda::load_libraries(installer)?;
    }
    let runtime = Runtime { environment: environment.clone(), gpu: Some(cuda::context()?) };
    let input = Tensor::input("input", 2, 2);
    let graph = file::write("probe", &[("scores", input.product(&input).relu())], &[]);
    let mut batch = Batch::default();
    batch.matrix("input", 2, vec![1.0; 4]);
    match Session::open(&runtime, &graph).and_then(|mut session| session.scores(&batch, None)) {
        Ok(_) => Ok(runtime),
        Err(RuntimeError::Run(cause)) => Err(RuntimeError::Cuda(cause)),
        Err(other) => Err(other),
    }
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
