//! Why ONNX Runtime fails, and what to do about it.

use std::path::PathBuf;

/// The variable that names a copy of the library to use instead of the pinned one.
pub(super) const LIBRARY_VARIABLE: &str = "ORT_DYLIB_PATH";

/// The variable that must be 1 before the library loads. Its own switch comes too late for the first report.
pub const TELEMETRY_VARIABLE: &str = "ORT_DISABLE_TELEMETRY";

/// Why ONNX Runtime cannot be set up, or cannot run a graph.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum RuntimeError {
    #[error(
        "neural models need {0}, which is not installed. Allow its installation with `RuntimeOptions::may_install`, \
         or set {LIBRARY_VARIABLE} to the libonnxruntime library of ONNX Runtime 1.30 or later"
    )]
    NotInstalled(String),
    #[error(
        "ONNX Runtime sends telemetry as it loads, unless it is told not to: start the program with \
         {TELEMETRY_VARIABLE}=1 in its environment"
    )]
    Telemetry,
    #[error(
        "cannot install {package}: {cause}\nNeural models need ONNX Runtime. Either install Python's pip and let it \
         reach a package index once, or set {LIBRARY_VARIABLE} to the libonnxruntime library of ONNX Runtime 1.30 or \
         later (for CUDA, from its GPU build, with that build's CUDA libraries on the library path)"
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

impl From<cudarc::driver::DriverError> for RuntimeError {
    fn from(error: cudarc::driver::DriverError) -> Self {
        Self::Cuda(format!("the driver reports {:?}", error.0))
    }
}

/// The system's own words for why a library did not load.
pub(super) fn loader_message(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
