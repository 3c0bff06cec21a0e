//! ONNX graph builder, gradients, optimiser and runtime.
//!
//! A network is written once, as a function from [`Layers`] to a [`Tensor`] of logits. [`Network`] derives from it the
//! graph of one training step and the inference graph, which a [`Stepper`] and a [`Session`] run.
//!
//! The graphs use only operators of opset 18 that ONNX Runtime's CUDA provider runs without cuDNN, and do no
//! arithmetic on shapes, which would fall back to the CPU.

mod adam;
mod arrange;
mod batch;
mod file;
mod gradient;
mod heads;
mod layers;
mod network;
mod operators;
mod padding;
mod proto;
mod rewrite;
mod runtime;
mod tensor;
#[cfg(test)]
mod tests;

pub use arrange::{Entries, Segments, Sparse};
pub use batch::Batch;
pub use heads::Head;
pub use layers::Layers;
pub use network::{Network, State};
pub use runtime::{
    Device, DeviceChoice, Rates, Runtime, RuntimeError, RuntimeOptions, Session, Stepper, TELEMETRY_VARIABLE,
};
pub use tensor::{Dimension, Tensor};
