//! Training steps on CUDA, each as one upload and the replay of one captured CUDA graph.
//!
//! A step is some hundreds of small kernels, which take longer to launch one by one than to run. A captured graph has
//! fixed shapes and addresses, so every batch is padded into the same buffer. One that outgrows it is captured anew.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, PinnedHostSlice, result};
use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};
use ort::session::{HasSelectedOutputs, OutputSelector, RunOptions, SessionInputValue};
use ort::value::{PrimitiveTensorElementType, Tensor, TensorRefMut};

use super::cuda::{self, Guarded};
use super::device::Runtime;
use super::error::RuntimeError;
use super::outcome::{Outcome, Rates};
use super::session::Session;
use crate::onnx::Batch;
use crate::onnx::network::{STATE, State};
use crate::onnx::padding::Padding;

/// Each part of the state starts at a multiple of this many numbers, so that kernels can read several at once.
const ALIGNMENT: usize = 64;

/// A training graph and its state, on a stream of their own, so that several runs share the GPU.
pub struct Replay {
    runtime: &'static Runtime,
    /// The training graph for padded batches.
    graph: Vec<u8>,
    /// Where each part of the state is in `state`.
    parts: [Range<usize>; STATE.len()],
    // A session must go before its stream, which `state` keeps alive.
    capture: Option<Capture>,
    state: Guarded<CudaSlice<f32>>,
}

/// The training graph for batches up to some size.
///
/// Each has a session of its own. A captured graph goes on reading memory that its session believes to be free.
struct Capture {
    padding: Padding,
    buffers: Guarded<Buffers>,
    session: Session,
}

struct Buffers {
    /// The padded batch, and then the rates.
    staged: PinnedHostSlice<u8>,
    uploaded: CudaSlice<u8>,
    /// Has the session write its outputs at the addresses below.
    options: RunOptions<HasSelectedOutputs>,
    loss: CUdeviceptr,
    log_scores: CUdeviceptr,
    next_state: Vec<CUdeviceptr>,
    _allocator: Allocator,
}

impl Replay {
    pub(super) fn open(
        runtime: &'static Runtime,
        context: &Arc<CudaContext>,
        graph: Vec<u8>,
        state: &State,
    ) -> Result<Self, RuntimeError> {
        let mut numbers = Vec::new();
        let parts = state.0.each_ref().map(|part| {
            numbers.resize(numbers.len().next_multiple_of(ALIGNMENT), 0.0);
            numbers.extend_from_slice(part);
            numbers.len() - part.len()..numbers.len()
        });
        let state = {
            let _guard = cuda::setting_up();
            let stream = context.new_stream()?;
            let state = stream.clone_htod(&numbers)?;
            stream.synchronize()?;
            state
        };
        Ok(Self { runtime, graph, parts, capture: None, state: Guarded::new(state) })
    }

    /// Learns from one batch. Gives its outcome before the step.
    pub(super) fn step(&mut self, batch: &Batch, rates: Rates) -> Result<Outcome, RuntimeError> {
        if self.capture.as_ref().is_some_and(|capture| capture.padding.has_room_for(batch)) {
            let _guard = cuda::running();
            return self.run(batch, rates);
        }
        let outgrown = self.capture.take().map(|capture| capture.padding).unwrap_or_default();
        self.capture = Some(self.prepare(&outgrown, batch)?);
        // A session's first run is the one that captures.
        cuda::alone(|| self.run(batch, rates))
    }

    /// A copy of the state on the host.
    pub(super) fn state(&self) -> Result<State, RuntimeError> {
        let _guard = cuda::running();
        let numbers = self.stream().clone_dtoh(&*self.state)?;
        self.stream().synchronize()?;
        Ok(State(self.parts.clone().map(|part| numbers[part].into())))
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.state.stream()
    }

    /// The parts of the state that the graph has, by name.
    fn named_parts(parts: &[Range<usize>]) -> impl Iterator<Item = (&'static str, &Range<usize>)> {
        STATE.into_iter().zip(parts).filter(|(_, part)| !part.is_empty())
    }

    /// A session and buffers with room for `batch`, and for all that `outgrown` had room for.
    fn prepare(&self, outgrown: &Padding, batch: &Batch) -> Result<Capture, RuntimeError> {
        let stream = self.stream();
        let session = Session::open_for_capture(self.runtime, &self.graph, stream)?;
        let padding = outgrown.grown(batch, session.inner.inputs().iter().map(|input| input.name()));
        let targets = padding.places.iter().find(|place| place.name == "targets");
        let targets = targets.ok_or_else(|| RuntimeError::Input("targets".into()))?;
        let buffers = {
            let _guard = cuda::setting_up();
            let allocator = Allocator::new(&session.inner, on_device()?)?;
            let mut outputs = OutputSelector::no_default();
            let mut allocate = |name: &str, shape: [usize; 2]| -> ort::Result<CUdeviceptr> {
                let tensor = Tensor::<f32>::new(&allocator, shape)?;
                let address = tensor.data_ptr() as CUdeviceptr;
                outputs = std::mem::take(&mut outputs).with(name).preallocate(name, tensor);
                Ok(address)
            };
            let loss = allocate("loss", [1, 1])?;
            let log_scores = allocate("log_scores", [targets.rows, targets.columns.unwrap_or(1)])?;
            let next = |(name, part): (&str, &Range<usize>)| allocate(&format!("next_{name}"), [part.len(), 1]);
            let next_state = Self::named_parts(&self.parts).map(next).collect::<ort::Result<_>>()?;
            let size = padding.size() + size_of::<[f32; 2]>();
            Buffers {
                // SAFETY: all that is read of it is written first.
                staged: unsafe { stream.context().alloc_pinned(size) }?,
                uploaded: stream.alloc_zeros(size)?,
                options: RunOptions::new()?.with_outputs(outputs),
                loss,
                log_scores,
                next_state,
                _allocator: allocator,
            }
        };
        Ok(Capture { padding, buffers: Guarded::new(buffers), session })
    }

    fn run(&mut self, batch: &Batch, rates: Rates) -> Result<Outcome, RuntimeError> {
        let stream = self.state.stream();
        let Capture { padding, buffers, session } = self.capture.as_mut().expect("there is room for the batch");
        let Buffers { staged, uploaded, options, loss, log_scores, next_state, .. } = &mut **buffers;
        let (padded, tail) = staged.as_mut_slice()?.split_at_mut(padding.size());
        padding.write(batch, padded);
        tail.copy_from_slice(bytemuck::cast_slice(&[rates.learning, rates.averaging]));
        stream.memcpy_htod(staged, uploaded)?;

        let batch_start = uploaded.device_ptr(stream).0;
        let state_start = self.state.device_ptr(stream).0;
        let address_of = |part: &Range<usize>| state_start + (part.start * size_of::<f32>()) as CUdeviceptr;
        let rates_start = batch_start + padding.size() as CUdeviceptr;
        let mut inputs = vec![
            ("learning_rate", view::<f32>(rates_start, &[1, 1])?),
            ("averaging", view::<f32>(rates_start + size_of::<f32>() as CUdeviceptr, &[1, 1])?),
        ];
        for (name, part) in Self::named_parts(&self.parts) {
            inputs.push((name, view::<f32>(address_of(part), &[part.len(), 1])?));
        }
        for place in &padding.places {
            let address = batch_start + place.bytes.start as CUdeviceptr;
            let value = match place.columns {
                Some(columns) => view::<f32>(address, &[place.rows, columns])?,
                None => view::<i64>(address, &[place.rows])?,
            };
            inputs.push((&place.name, value));
        }
        session.inner.run_with_options(inputs, options)?;

        let scores = batch.values("targets").unwrap_or_default().len();
        let mut outcome = Outcome { loss: 0.0, log_scores: vec![0.0; scores] };
        // SAFETY: each address is that of an output of at least the length that is copied. The host's side of a copy
        // outlives the wait for it.
        unsafe {
            result::memcpy_dtoh_async(std::slice::from_mut(&mut outcome.loss), *loss, stream.cu_stream())?;
            result::memcpy_dtoh_async(&mut outcome.log_scores, *log_scores, stream.cu_stream())?;
            stream.synchronize()?;
            // The graph cannot write the state in place: a kernel may write it before another has read it.
            for ((_, part), &next) in Self::named_parts(&self.parts).zip(&*next_state) {
                result::memcpy_dtod_async(address_of(part), next, part.len() * size_of::<f32>(), stream.cu_stream())?;
            }
        }
        Ok(outcome)
    }
}

fn on_device() -> ort::Result<MemoryInfo<'static>> {
    MemoryInfo::new(AllocationDevice::CUDA, 0, AllocatorType::Device, MemoryType::Default)
}

/// Some of our memory on the device, as an input.
fn view<T>(address: CUdeviceptr, shape: &[usize]) -> ort::Result<SessionInputValue<'static>>
where
    T: PrimitiveTensorElementType + std::fmt::Debug + 'static,
{
    let shape = shape.iter().map(|&length| length as i64).collect();
    // SAFETY: the callers' buffers hold these shapes, and outlive the run.
    Ok(unsafe { TensorRefMut::<T>::from_raw(on_device()?, address as *mut c_void, shape) }?.into())
}
