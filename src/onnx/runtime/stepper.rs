//! Running a training graph, step after step.

use std::sync::Mutex;

use ort::memory::Allocator;
use ort::session::{HasSelectedOutputs, OutputSelector, RunOptions, SessionOutputs};
use ort::value::{DynValue, Tensor};
use rayon::prelude::*;

use super::device::Runtime;
use super::error::RuntimeError;
use super::outcome::{Outcome, Rates};
use super::replay::Replay;
use super::session::{Session, column};
use crate::onnx::network::{STATE, State};
use crate::onnx::{self, Batch, Layers, Network};
use crate::sync::lock;

/// Takes training steps. The state stays on its device.
pub enum Stepper {
    Cpu(Box<OnCpu>),
    Cuda(Box<Replay>),
}

impl Stepper {
    pub fn open(
        runtime: &'static Runtime,
        network: &Network<impl Fn(&mut Layers) -> onnx::Tensor>,
        state: &State,
    ) -> Result<Self, RuntimeError> {
        Ok(match &runtime.gpu {
            Some(gpu) => Self::Cuda(Replay::open(runtime, gpu, network.padded_training_graph(), state)?.into()),
            None => Self::Cpu(OnCpu::open(runtime, network, state)?.into()),
        })
    }

    /// Whether a batch may come in several parts.
    pub fn takes_parts(&self) -> bool {
        matches!(self, Self::Cpu(cpu) if cpu.backward.is_some())
    }

    /// Learns from one batch, whose parts the current pool's threads share. Gives its outcome before the step.
    pub fn step(&mut self, parts: &[Batch], rates: Rates) -> Result<Outcome, RuntimeError> {
        match self {
            Self::Cpu(cpu) => cpu.step(parts, rates),
            Self::Cuda(replay) => replay.step(&parts[0], rates),
        }
    }

    /// A copy of the state on the host.
    pub fn state(&self) -> Result<State, RuntimeError> {
        match self {
            Self::Cpu(cpu) => cpu.state(),
            Self::Cuda(replay) => replay.state(),
        }
    }
}

/// Steps on the CPU.
///
/// The state lives in two sets of buffers. Each step reads one and writes the other, since a kernel may write an output
/// before another has read the input.
pub struct OnCpu {
    /// The state that the next step reads.
    state: Vec<DynValue>,
    /// The name of each part of it.
    names: Vec<&'static str>,
    /// Options that send the next state into each set of buffers, the free one first.
    destinations: [RunOptions<HasSelectedOutputs>; 2],
    /// The training graph, or with `backward` its second half.
    session: Session,
    backward: Option<Backward>,
}

/// The first half of a training graph, for several threads that each take a part of a batch.
struct Backward {
    runtime: &'static Runtime,
    graph: Vec<u8>,
    idle: Mutex<Vec<Session>>,
}

impl Outcome {
    fn of(outputs: &SessionOutputs) -> ort::Result<Self> {
        Ok(Self { loss: floats(outputs, "loss")?[0], log_scores: floats(outputs, "log_scores")? })
    }
}

fn floats(outputs: &SessionOutputs, name: &str) -> ort::Result<Vec<f32>> {
    Ok(outputs[name].try_extract_tensor::<f32>()?.1.to_vec())
}

/// What the first half of a training graph finds.
struct Derived {
    outcome: Outcome,
    gradients: Vec<f32>,
}

impl Backward {
    /// The whole batch's outcome and gradients. They are added up in order, whichever thread found them.
    fn run(&self, parts: &[Batch], parameters: &[f32]) -> Result<Derived, RuntimeError> {
        let found = parts.par_iter().with_max_len(1).map(|part| self.run_part(part, parameters));
        let mut found = found.collect::<Result<Vec<_>, _>>()?.into_iter();
        let mut total = found.next().expect("a batch has a part");
        for part in found {
            total.outcome.loss += part.outcome.loss;
            total.outcome.log_scores.extend(part.outcome.log_scores);
            total.gradients.iter_mut().zip(part.gradients).for_each(|(sum, term)| *sum += term);
        }
        Ok(total)
    }

    fn run_part(&self, part: &Batch, parameters: &[f32]) -> Result<Derived, RuntimeError> {
        let idle = lock(&self.idle).pop();
        let mut session = idle.map_or_else(|| Session::open_for_training(self.runtime, &self.graph), Ok)?;
        let inputs = session.inputs(part, |name| (name == STATE[0]).then(|| column(parameters)))?;
        let outputs = session.inner.run(&inputs[..])?;
        let derived = Derived { outcome: Outcome::of(&outputs)?, gradients: floats(&outputs, "gradients")? };
        drop(outputs);
        lock(&self.idle).push(session);
        Ok(derived)
    }
}

impl OnCpu {
    fn open(
        runtime: &'static Runtime,
        network: &Network<impl Fn(&mut Layers) -> onnx::Tensor>,
        state: &State,
    ) -> Result<Self, RuntimeError> {
        let (backward, graph) = match network.halves() {
            Some([graph, update]) => (Some(Backward { runtime, graph, idle: Mutex::default() }), update),
            None => (None, network.training_graph()),
        };
        let session = Session::open_for_training(runtime, &graph)?;
        let allocator = Allocator::default();
        let parts = || STATE.into_iter().zip(&state.0).filter(|part| !part.1.is_empty());
        let destination = || -> ort::Result<_> {
            let mut outputs = OutputSelector::no_default();
            for (name, values) in parts() {
                let name = format!("next_{name}");
                outputs = outputs.with(&name).preallocate(name, Tensor::<f32>::new(&allocator, [values.len(), 1])?);
            }
            if backward.is_none() {
                outputs = outputs.with("loss").with("log_scores");
            }
            Ok(RunOptions::new()?.with_outputs(outputs))
        };
        let on_host = |values: &Vec<f32>| Ok(Tensor::from_array(([values.len(), 1], values.clone()))?.into_dyn());
        let state = parts().map(|part| on_host(part.1)).collect::<ort::Result<_>>()?;
        Ok(Self {
            state,
            names: parts().map(|part| part.0).collect(),
            destinations: [destination()?, destination()?],
            session,
            backward,
        })
    }

    fn step(&mut self, parts: &[Batch], rates: Rates) -> Result<Outcome, RuntimeError> {
        let found = match &self.backward {
            Some(backward) => Some(backward.run(parts, self.state[0].try_extract_tensor::<f32>()?.1)?),
            None => None,
        };
        let inputs = self.session.inputs(&parts[0], |name| match name {
            "learning_rate" => Some(column(std::slice::from_ref(&rates.learning))),
            "averaging" => Some(column(std::slice::from_ref(&rates.averaging))),
            "gradients" => found.as_ref().map(|found| column(&found.gradients)),
            _ => self.names.iter().position(|state| *state == name).map(|place| Ok((&self.state[place]).into())),
        })?;
        let outputs = self.session.inner.run_with_options(&inputs[..], &self.destinations[0])?;
        drop(inputs);
        let outcome = found.map_or_else(|| Outcome::of(&outputs), |found| Ok(found.outcome))?;
        self.state = outputs.into_iter().take(self.names.len()).map(|output| output.1).collect();
        self.destinations.swap(0, 1);
        Ok(outcome)
    }

    fn state(&self) -> Result<State, RuntimeError> {
        let mut state = State(Default::default());
        let copies = state.0.iter_mut().zip(STATE).filter(|part| self.names.contains(&part.1));
        for ((copy, _), value) in copies.zip(&self.state) {
            *copy = value.try_extract_tensor::<f32>()?.1.into();
        }
        Ok(state)
    }
}
