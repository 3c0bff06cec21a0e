//! Where graphs run.

use std::fmt;
use std::sync::Arc;

use cudarc::driver::CudaContext;
use ort::environment::Environment;
use serde::Deserialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// Where a user wants graphs to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum DeviceChoice {
    /// CUDA for training that is large enough to gain from it, and otherwise the CPU
    #[default]
    Auto,
    /// The CPU, on which the same seed gives the same model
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

/// The loaded library, and a device to run graphs on.
pub struct Runtime {
    pub(super) environment: Environment,
    /// The CPU has none.
    pub(super) gpu: Option<Arc<CudaContext>>,
}

impl Runtime {
    pub fn device(&self) -> Device {
        if self.gpu.is_some() { Device::Cuda } else { Device::Cpu }
    }
}
