//! One graph, loaded for one thread.

use std::collections::HashMap;
use std::sync::Mutex;

use cudarc::driver::CudaStream;
use ort::ep::CUDA;
use ort::session::SessionInputValue;
use ort::session::builder::{GraphOptimizationLevel, SessionBuilder};
use ort::value::TensorRef;

use super::cuda::{self, Guarded};
use super::device::{Device, Runtime};
use super::error::RuntimeError;
use crate::onnx::batch::{Array, Batch};
use crate::onnx::rewrite::{self, Rewrite};
use crate::sync::lock;

/// A loaded graph.
pub struct Session {
    pub(super) inner: Guarded<ort::session::Session>,
    device: Device,
}

impl Session {
    /// Loads an ONNX file. On CUDA this fails unless every operator is placed there.
    pub fn open(runtime: &Runtime, graph: &[u8]) -> Result<Self, RuntimeError> {
        let builder = builder(runtime, GraphOptimizationLevel::Level2)?;
        match runtime.device() {
            Device::Cpu => Self::on_cpu(builder, &rewrite::apply(graph, Rewrite::Products)?),
            Device::Cuda => Self::on_cuda(builder, CUDA::default(), graph),
        }
    }

    /// Loads a training graph on the CPU. It is laid out for speed, and the optimiser would move its transposes.
    pub(in crate::onnx) fn open_for_training(runtime: &Runtime, graph: &[u8]) -> Result<Self, RuntimeError> {
        Self::on_cpu(builder(runtime, GraphOptimizationLevel::Disable)?, &rewrite::apply(graph, Rewrite::Rows)?)
    }

    /// Loads a graph on the CPU in the runtime's own operators, which take the indices of a padded batch.
    #[cfg(test)]
    pub fn open_as_it_is(runtime: &Runtime, graph: &[u8]) -> Result<Self, RuntimeError> {
        Self::on_cpu(builder(runtime, GraphOptimizationLevel::Disable)?, graph)
    }

    /// Loads a graph whose first run captures it on `stream`, which must outlive it. Later runs replay that.
    pub(super) fn open_for_capture(runtime: &Runtime, graph: &[u8], stream: &CudaStream) -> Result<Self, RuntimeError> {
        // SAFETY: the caller keeps the stream.
        let provider = unsafe { CUDA::default().with_compute_stream(stream.cu_stream().cast()) };
        Self::on_cuda(builder(runtime, GraphOptimizationLevel::Disable)?, provider.with_cuda_graph(true), graph)
    }

    fn on_cpu(builder: SessionBuilder, graph: &[u8]) -> Result<Self, RuntimeError> {
        let mut builder = builder.with_operators(rewrite::operators()?)?;
        // The first session enters our operators' domain in a global table, which the runtime reads without a lock.
        static REGISTERED: Mutex<bool> = Mutex::new(false);
        let first = Some(lock(&REGISTERED)).filter(|registered| !**registered);
        let inner = builder.commit_from_memory(graph)?;
        if let Some(mut registered) = first {
            *registered = true;
        }
        Ok(Self { inner: Guarded::new(inner), device: Device::Cpu })
    }

    fn on_cuda(builder: SessionBuilder, provider: CUDA, graph: &[u8]) -> Result<Self, RuntimeError> {
        let _guard = cuda::setting_up();
        // TF32 would cost three decimal digits, and the fused softmax needs cuDNN.
        let inner = builder
            .with_execution_providers([provider.with_tf32(false).build().error_on_failure()])?
            .with_disable_cpu_fallback()?
            .with_disabled_optimizers("BiasSoftmaxFusion")?
            .commit_from_memory(graph)?;
        Ok(Self { inner: Guarded::new(inner), device: Device::Cuda })
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// The output `scores`, row after row. A validation graph also takes `weights`.
    pub fn scores(&mut self, batch: &Batch, weights: Option<&[f32]>) -> Result<Vec<f32>, RuntimeError> {
        let _guard = (self.device == Device::Cuda).then(cuda::running);
        let inputs = self.inputs(batch, |name| weights.filter(|_| name == "weights").map(column))?;
        let outputs = self.inner.run(&inputs[..])?;
        let scores = outputs.get("scores").ok_or_else(|| RuntimeError::Run("the graph gives no scores".into()))?;
        Ok(scores.try_extract_tensor::<f32>()?.1.to_vec())
    }

    /// All outputs, by name.
    pub fn outputs(&mut self, batch: &Batch) -> Result<HashMap<String, Vec<f32>>, RuntimeError> {
        let _guard = (self.device == Device::Cuda).then(cuda::running);
        let inputs = self.inputs(batch, |_| None)?;
        let outputs = self.inner.run(&inputs[..])?;
        outputs.iter().map(|(name, value)| Ok((name.into(), value.try_extract_tensor::<f32>()?.1.to_vec()))).collect()
    }

    /// A value for each of the graph's inputs, from `batch` or else from `other`. Nothing is copied.
    pub(super) fn inputs<'a>(
        &self,
        batch: &'a Batch,
        other: impl Fn(&str) -> Option<ort::Result<SessionInputValue<'a>>>,
    ) -> Result<Vec<SessionInputValue<'a>>, RuntimeError> {
        let value = |name: &str| match batch.get(name) {
            Some(Array::Matrix { columns, values }) => {
                Ok(TensorRef::from_array_view(([values.len() / columns, *columns], &values[..]))?.into())
            }
            Some(Array::Indices(values)) => Ok(TensorRef::from_array_view(([values.len()], &values[..]))?.into()),
            None => Ok(other(name).ok_or_else(|| RuntimeError::Input(name.into()))??),
        };
        self.inner.inputs().iter().map(|input| value(input.name())).collect()
    }
}

fn builder(runtime: &Runtime, level: GraphOptimizationLevel) -> ort::Result<SessionBuilder> {
    // One thread keeps results the same on any number of cores. Memory patterns are kept for each combination of input
    // shapes, which would grow without end.
    Ok(ort::session::Session::builder(&runtime.environment)?
        .with_intra_threads(1)?
        .with_inter_threads(1)?
        .with_memory_pattern(false)?
        .with_optimization_level(level)?)
}

pub(super) fn column(values: &[f32]) -> ort::Result<SessionInputValue<'_>> {
    Ok(TensorRef::from_array_view(([values.len(), 1], values))?.into())
}
