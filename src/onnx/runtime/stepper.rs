//! Running a training graph, with its state kept on the device.

use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};
use ort::session::builder::GraphOptimizationLevel;
use ort::session::{HasSelectedOutputs, OutputSelector, RunOptions};
use ort::value::{DynValue, Tensor, TensorValueType};

use super::session::column;
use super::{Device, Runtime, RuntimeError, Session};
use crate::onnx::Batch;
use crate::onnx::network::{STATE, State};

/// Takes training steps.
///
/// The state lives in two sets of buffers on the device. Each step reads one and writes the other, since a kernel may
/// write an output before another has read the input. Only the batch goes to the device, and the loss and scores back.
pub struct Stepper {
    /// The state that the next step reads. Before the first, it is on the host.
    state: Vec<DynValue>,
    /// Options that send the next state into each set of buffers, the free one first.
    destinations: [RunOptions<HasSelectedOutputs>; 2],
    session: Session,
}

impl Stepper {
    pub fn open(runtime: &Runtime, training_graph: &[u8], state: &State) -> Result<Self, RuntimeError> {
        // The builder has already laid the graph out for speed, and the optimiser would move its transposes.
        let session = Session::open_at(runtime, training_graph, GraphOptimizationLevel::Disable)?;
        let place = if runtime.device == Device::Cuda { AllocationDevice::CUDA } else { AllocationDevice::CPU };
        let allocator =
            Allocator::new(&session.inner, MemoryInfo::new(place, 0, AllocatorType::Device, MemoryType::Default)?)?;
        let destination = || -> ort::Result<_> {
            let mut outputs = OutputSelector::no_default().with("loss").with("log_scores");
            for (name, values) in STATE.iter().zip(&state.0) {
                let name = format!("next_{name}");
                outputs = outputs.with(&name).preallocate(name, Tensor::<f32>::new(&allocator, [values.len(), 1])?);
            }
            Ok(RunOptions::new()?.with_outputs(outputs))
        };
        let on_host = |values: &Vec<f32>| Ok(Tensor::from_array(([values.len(), 1], values.clone()))?.into_dyn());
        let state = state.0.iter().map(on_host).collect::<ort::Result<_>>()?;
        Ok(Self { state, destinations: [destination()?, destination()?], session })
    }

    /// Learns from one batch. Gives its loss and, row after row, the logarithms of its scores before the step.
    pub fn step(&mut self, batch: &Batch, learning_rate: f32, averaging: f32) -> Result<(f32, Vec<f32>), RuntimeError> {
        let (learning_rate, averaging) = ([learning_rate], [averaging]);
        let inputs = self.session.inputs(batch, |name| match name {
            "learning_rate" => Some(column(&learning_rate)),
            "averaging" => Some(column(&averaging)),
            _ => STATE.iter().position(|state| *state == name).map(|place| Ok((&self.state[place]).into())),
        })?;
        let outputs = self.session.inner.run_with_options(&inputs[..], &self.destinations[0])?;
        drop(inputs);
        let loss = outputs[0].try_extract_tensor::<f32>()?.1[0];
        let log_scores = outputs[1].try_extract_tensor::<f32>()?.1.to_vec();
        self.state = outputs.into_iter().skip(2).map(|output| output.1).collect();
        self.destinations.swap(0, 1);
        Ok((loss, log_scores))
    }

    /// A copy of the state on the host.
    pub fn state(&self) -> Result<State, RuntimeError> {
        let mut state = State(Default::default());
        for (copy, value) in state.0.iter_mut().zip(&self.state) {
            let tensor = value.view().downcast::<TensorValueType<f32>>()?;
            *copy = if tensor.memory_info().is_cpu_accessible() {
                tensor.extract_tensor().1.into()
            } else {
                tensor.to(AllocationDevice::CPU, 0)?.extract_tensor().1.into()
            };
        }
        Ok(state)
    }
}
