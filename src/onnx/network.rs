//! From a forward pass to its training and inference graphs.

use rand::{Rng, RngExt};

use super::adam::{self, Moments};
use super::layers::{Layers, Slot, Slots, Start};
use super::tensor::Tensor;
use super::{file, gradient};

/// The share that each batch has in the running batch-norm statistics.
const MOMENTUM: f32 = 0.1;

/// The training graph's inputs that each step hands to the next, as the outputs `next_NAME`.
pub(super) const STATE: [&str; 6] =
    ["parameters", "statistics", "first_moments", "second_moments", "moment_weights", "average"];

/// All that training carries from step to step, as one column for each name in the training graph.
#[derive(Clone, Debug, PartialEq)]
pub struct State(pub [Vec<f32>; STATE.len()]);

impl State {
    /// The weights to predict with: the running average of the parameters, and then of the statistics.
    pub fn weights(&self) -> &[f32] {
        &self.0[STATE.len() - 1]
    }

    pub fn is_finite(&self) -> bool {
        self.0.iter().flatten().all(|value| value.is_finite())
    }
}

/// A forward pass, which gives a row of logits for each graph of a batch, and the weights that it asks for.
pub struct Network<F> {
    forward: F,
    parameters: Vec<Slot>,
    statistics: Vec<Slot>,
}

impl<F: Fn(&mut Layers) -> Tensor> Network<F> {
    pub fn new(forward: F) -> Self {
        let mut layers = Layers::default();
        forward(&mut layers);
        Self { forward, parameters: layers.parameters.asked, statistics: layers.statistics.asked }
    }

    /// The number of parameters and statistics.
    pub fn size(&self) -> usize {
        size(&self.parameters) + size(&self.statistics)
    }

    /// The state before the first step.
    pub fn start(&self, random: &mut impl Rng) -> State {
        let mut draw = |slots: &[Slot]| -> Vec<f32> {
            let starts = slots.iter().flat_map(|slot| std::iter::repeat_n(slot.start, slot.size()));
            let value = |start| match start {
                Start::Constant(value) => value,
                Start::Uniform { inputs } => (2.0 * random.random::<f32>() - 1.0) / (inputs as f32).sqrt(),
            };
            starts.map(value).collect()
        };
        let (parameters, statistics) = (draw(&self.parameters), draw(&self.statistics));
        let (zeros, average) = (vec![0.0; parameters.len()], [&parameters[..], &statistics].concat());
        State([parameters, statistics, zeros.clone(), zeros, vec![0.0; 2], average])
    }

    /// The ONNX file of one training step.
    ///
    /// Beside the forward pass's inputs and the state, it takes `learning_rate`; `averaging`, the share of this step's
    /// weights in the average; and `targets`, which holds each graph's weight in the loss in the column of its class.
    /// Beside the next state, it gives `loss`, `gradients` and `log_scores`.
    pub fn training_graph(&self) -> Vec<u8> {
        let (count, statistics_count) = (size(&self.parameters), size(&self.statistics));
        let lengths = [count, statistics_count, count, count, 2, self.size()];
        let [parameters, statistics, first, second, weights, average] =
            std::array::from_fn(|place| Tensor::input(STATE[place], lengths[place], 1));

        let values = unflatten(&parameters, &self.parameters);
        let mut layers = Layers { training: true, parameters: Slots { asked: vec![], values }, ..Layers::default() };
        let log_scores = (self.forward)(&mut layers).log_softmax();
        let targets = Tensor::input("targets", log_scores.shape()[0].clone(), log_scores.length(1));
        let loss = log_scores.dot(&(&targets * -1.0));

        let gradients = flatten(&gradient::gradients(&loss, &layers.parameters.values));
        let rate = Tensor::input("learning_rate", 1, 1);
        let (parameters, moments) = adam::step(&parameters, &gradients, &Moments { first, second, weights }, &rate);
        let statistics = &statistics + &(&(flatten(&layers.observed) - &statistics) * MOMENTUM);
        let latest = flatten(&[parameters.clone(), statistics.clone()]);
        let average = &average + &((latest - &average) * &Tensor::input("averaging", 1, 1));

        let names = STATE.map(|name| format!("next_{name}"));
        let next = [&parameters, &statistics, &moments.first, &moments.second, &moments.weights, &average];
        let mut outputs = vec![("loss", &loss), ("log_scores", &log_scores), ("gradients", &gradients)];
        outputs.extend(names.iter().map(String::as_str).zip(next));
        let layout = |slots| serde_json::to_string(slots).expect("slots are plain data");
        let metadata = [("parameters", layout(&self.parameters)), ("statistics", layout(&self.statistics))];
        file::write("training", &outputs, &metadata)
    }

    /// The ONNX file that gives `scores`, a row of class probabilities a graph. It holds `weights` by name.
    pub fn inference_graph(&self, mut weights: &[f32]) -> Vec<u8> {
        let stored = |slot: &Slot| {
            let values = weights.split_off(..slot.size()).expect("there is a weight for every slot");
            Tensor::constant(&slot.name, slot.shape, values.into())
        };
        self.scoring(self.parameters.iter().chain(&self.statistics).map(stored).collect())
    }

    /// The inference graph with its weights as the input `weights`, for scoring a model that is still changing.
    pub fn validation_graph(&self) -> Vec<u8> {
        let slots = [&self.parameters[..], &self.statistics].concat();
        self.scoring(unflatten(&Tensor::input("weights", self.size(), 1), &slots))
    }

    fn scoring(&self, mut weights: Vec<Tensor>) -> Vec<u8> {
        let mut layers = Layers::default();
        layers.statistics.values = weights.split_off(self.parameters.len());
        layers.parameters.values = weights;
        file::write("inference", &[("scores", &(self.forward)(&mut layers).softmax())], &[])
    }
}

fn size(slots: &[Slot]) -> usize {
    slots.iter().map(Slot::size).sum()
}

/// Matrices as one column, so that the optimiser is a dozen operators however many layers there are.
fn flatten(matrices: &[Tensor]) -> Tensor {
    let column = |matrix: &Tensor| matrix.reshape([matrix.length(0) * matrix.length(1), 1]);
    Tensor::concatenate(&matrices.iter().map(column).collect::<Vec<_>>(), 0)
}

fn unflatten(column: &Tensor, slots: &[Slot]) -> Vec<Tensor> {
    let pieces = column.split(&slots.iter().map(Slot::size).collect::<Vec<_>>(), 0);
    pieces.iter().zip(slots).map(|(piece, slot)| piece.reshape(slot.shape)).collect()
}
