//! From a forward pass to its training and inference graphs.

use prost::Message;
use rand::{Rng, RngExt};

use super::adam::{self, Moments};
use super::heads::{self, Head, Objective};
use super::layers::{Layers, Slot, Slots, Start};
use super::tensor::{Origin, Tensor, in_order};
use super::{RuntimeError, file, gradient, proto};

/// The share that each batch has in the running batch-norm statistics.
const MOMENTUM: f32 = 0.1;

/// The training graph's inputs that each step hands to the next, as the outputs `next_NAME`.
pub(super) const STATE: [&str; 6] =
    ["parameters", "statistics", "first_moments", "second_moments", "moment_weights", "average"];

/// All that training carries from step to step, as one column for each name in the training graph.
///
/// A network without batch normalisation has no statistics, and its graph neither takes nor gives them.
#[derive(Clone, Debug, PartialEq)]
pub struct State(pub [Vec<f32>; STATE.len()]);

impl State {
    /// The weights to predict with: the running average of the parameters, and then of the statistics.
    pub fn weights(&self) -> &[f32] {
        &self.0[STATE.len() - 1]
    }

    /// Supplies it to a training graph.
    #[cfg(test)]
    pub fn fill(&self, batch: &mut super::Batch) {
        STATE.iter().zip(&self.0).for_each(|(name, part)| batch.matrix(*name, 1, part.clone()));
    }

    pub fn is_finite(&self) -> bool {
        self.0.iter().flatten().all(|value| value.is_finite())
    }
}

/// A forward pass, which gives a row of logits for each graph of a batch, and the weights that it asks for.
pub struct Network<F> {
    forward: F,
    heads: Vec<Head>,
    parameters: Vec<Slot>,
    statistics: Vec<Slot>,
    weight_decay: f32,
}

impl<F: Fn(&mut Layers) -> Tensor> Network<F> {
    /// `heads` say what the logits stand for.
    pub fn new(heads: Vec<Head>, forward: F) -> Self {
        let mut layers = Layers::default();
        forward(&mut layers);
        Self {
            forward,
            heads,
            parameters: layers.parameters.asked,
            statistics: layers.statistics.asked,
            weight_decay: 0.0,
        }
    }

    /// Makes each training step shrink the weights by this share of them times the learning rate, as AdamW does
    /// (Loshchilov and Hutter, 2019).
    pub fn with_weight_decay(self, weight_decay: f32) -> Self {
        Self { weight_decay, ..self }
    }

    /// The number of parameters and statistics.
    pub fn size(&self) -> usize {
        size(&self.parameters) + size(&self.statistics)
    }

    /// The matrix of parameters with this name among `weights`, row after row, if there is one.
    pub fn parameter<'a>(&self, weights: &'a mut [f32], name: &str) -> Option<&'a mut [f32]> {
        let place = self.parameters.iter().position(|slot| slot.name == name)?;
        Some(&mut weights[size(&self.parameters[..place])..][..self.parameters[place].size()])
    }

    /// The state before the first step.
    pub fn start(&self, random: &mut impl Rng) -> State {
        let mut draw = |slots: &[Slot]| -> Vec<f32> {
            let places = slots.iter().flat_map(|slot| (0..slot.size()).map(move |place| (slot, place)));
            let value = |(slot, place): (&Slot, usize)| match slot.start {
                Start::Constant(value) => value,
                Start::Diagonal(value) if place % (slot.shape[1] + 1) == 0 => value,
                Start::Diagonal(_) => 0.0,
                Start::Uniform(bound) => (2.0 * random.random::<f32>() - 1.0) * bound,
            };
            places.map(value).collect()
        };
        let (parameters, statistics) = (draw(&self.parameters), draw(&self.statistics));
        let (zeros, average) = (vec![0.0; parameters.len()], [&parameters[..], &statistics].concat());
        State([parameters, statistics, zeros.clone(), zeros, vec![0.0; 2], average])
    }

    /// The ONNX file of one training step.
    ///
    /// Beside the forward pass's inputs and the state, it takes `learning_rate`; `averaging`, the share of this step's
    /// weights in the average; and the inputs of [`heads::objective`]. Beside the next state, it gives `loss`,
    /// `gradients` and `log_scores`.
    pub fn training_graph(&self) -> Vec<u8> {
        self.step_graph(false)
    }

    /// The same for padded batches.
    pub fn padded_training_graph(&self) -> Vec<u8> {
        self.step_graph(true)
    }

    fn step_graph(&self, padded: bool) -> Vec<u8> {
        let (found, observed) = self.backward(padded);
        let [.., (_, gradients)] = &found;
        let next = self.update(gradients, &observed);
        let layout = |slots| serde_json::to_string(slots).expect("slots are plain data");
        let metadata = [("parameters", layout(&self.parameters)), ("statistics", layout(&self.statistics))];
        file::write("training", &[found.into(), next].concat(), &metadata)
    }

    /// The training graph in two: as far as `gradients`, and from there on. A batch's gradients are then the sum of
    /// its parts'. That does not hold with batch normalisation.
    pub(super) fn halves(&self) -> Option<[Vec<u8>; 2]> {
        self.statistics.is_empty().then(|| {
            let next = self.update(&Tensor::input("gradients", self.size(), 1), &[]);
            [file::write("backward", &self.backward(false).0, &[]), file::write("update", &next, &[])]
        })
    }

    /// The outputs `loss`, `log_scores` and `gradients`, and the batch's own statistics.
    fn backward(&self, padded: bool) -> ([(String, Tensor); 3], Vec<Tensor>) {
        let values = unflatten(&Tensor::input(STATE[0], size(&self.parameters), 1), &self.parameters);
        let parameters = Slots { asked: vec![], values };
        let mut layers = Layers { training: true, padded, parameters, ..Layers::default() };
        let Objective { loss, log_scores } = heads::objective(&self.heads, &(self.forward)(&mut layers));
        let gradients = flatten(&gradient::gradients(&loss, &layers.parameters.values));
        ([("loss".into(), loss), ("log_scores".into(), log_scores), ("gradients".into(), gradients)], layers.observed)
    }

    /// The outputs of the next state.
    fn update(&self, gradients: &Tensor, observed: &[Tensor]) -> Vec<(String, Tensor)> {
        let count = size(&self.parameters);
        let lengths = [count, size(&self.statistics), count, count, 2, self.size()];
        let [parameters, statistics, first, second, weights, average] =
            std::array::from_fn(|place| Tensor::input(STATE[place], lengths[place], 1));
        let rate = Tensor::input("learning_rate", 1, 1);
        let decayed = |values: Tensor| match self.weight_decay > 0.0 {
            true => &values - &(&values * &(&rate * self.weight_decay)),
            false => values,
        };
        let (parameters, moments) =
            adam::step(&decayed(parameters), gradients, &Moments { first, second, weights }, &rate);
        // These shrink with the weights. A mean that lagged behind would throw off a unit that hardly varies.
        let statistics =
            (!observed.is_empty()).then(|| decayed(&statistics + &(&(flatten(observed) - &statistics) * MOMENTUM)));
        let latest = flatten(&[std::slice::from_ref(&parameters), statistics.as_slice()].concat());
        let average = &average + &((latest - &average) * &Tensor::input("averaging", 1, 1));
        let Moments { first, second, weights } = moments;
        let next = [Some(parameters), statistics, Some(first), Some(second), Some(weights), Some(average)];
        STATE.iter().zip(next).filter_map(|(name, next)| Some((format!("next_{name}"), next?))).collect()
    }

    /// The ONNX file that gives `scores`, a row of class probabilities and numbers a graph. It holds `weights` by name.
    pub fn inference_graph(&self, mut weights: &[f32]) -> Vec<u8> {
        let stored = |slot: &Slot| {
            let values = weights.split_off(..slot.size()).expect("there is a weight for every slot");
            Tensor::constant(&slot.name, slot.shape, values.into())
        };
        self.scoring(self.slots().iter().map(stored).collect())
    }

    /// The inference graph with its weights as the input `weights`, for scoring a model that is still changing.
    pub fn validation_graph(&self) -> Vec<u8> {
        self.scoring(unflatten(&Tensor::input("weights", self.size(), 1), &self.slots()))
    }

    /// A graph with an inference graph's weights. For a batch of one, it gives `score`, the logits' product with `contrast`; `slope_NAME`,
    /// the gradient of that, for each of the `inputs` that the network has; and what the forward pass shows.
    pub fn slope_graph(
        &self,
        inference_graph: &[u8],
        contrast: Vec<f32>,
        inputs: &[&str],
    ) -> Result<Vec<u8>, RuntimeError> {
        let stored = proto::Model::decode(inference_graph)?.graph.initializer;
        let weights = |slot: &Slot| match stored.iter().find(|tensor| tensor.name == slot.name) {
            Some(tensor) => Ok(Tensor::constant(&slot.name, slot.shape, tensor.float_data.clone())),
            None => Err(RuntimeError::Run(format!("the graph has no weights named {}", slot.name))),
        };
        let (logits, mut outputs) = self.infer(self.slots().iter().map(weights).collect::<Result<_, _>>()?);
        let score = logits.product(&Tensor::constant("", [contrast.len(), 1], contrast)).view(1, &[1]);
        for &name in inputs {
            let is_named =
                |tensor: &&Tensor| matches!(&tensor.0.origin, Origin::Input { name: own, .. } if own == name);
            let uses: Vec<Tensor> = in_order([&score]).into_iter().filter(is_named).cloned().collect();
            let slope = gradient::gradients(&score, &uses).into_iter().reduce(|sum, slope| sum + &slope);
            outputs.extend(slope.map(|slope| (format!("slope_{name}"), slope)));
        }
        outputs.push(("score".into(), score));
        Ok(file::write("slopes", &outputs, &[]))
    }

    fn slots(&self) -> Vec<Slot> {
        [&self.parameters[..], &self.statistics].concat()
    }

    fn scoring(&self, weights: Vec<Tensor>) -> Vec<u8> {
        file::write("inference", &[("scores", heads::scores(&self.heads, &self.infer(weights).0))], &[])
    }

    /// The logits outside training, and what the forward pass shows.
    fn infer(&self, mut weights: Vec<Tensor>) -> (Tensor, Vec<(String, Tensor)>) {
        let mut layers = Layers::default();
        layers.statistics.values = weights.split_off(self.parameters.len());
        layers.parameters.values = weights;
        ((self.forward)(&mut layers), layers.shown)
    }
}

fn size(slots: &[Slot]) -> usize {
    slots.iter().map(Slot::size).sum()
}

/// Matrices as one column, so that the optimiser is a dozen operators however many layers there are.
fn flatten(matrices: &[Tensor]) -> Tensor {
    let column = |matrix: &Tensor| matrix.view(matrix.length(0) * matrix.length(1), &[1]);
    Tensor::concatenate(&matrices.iter().map(column).collect::<Vec<_>>(), 0)
}

fn unflatten(column: &Tensor, slots: &[Slot]) -> Vec<Tensor> {
    let pieces = column.split(&slots.iter().map(Slot::size).collect::<Vec<_>>(), 0);
    pieces.iter().zip(slots).map(|(piece, slot)| piece.view(slot.shape[0], &slot.shape[1..])).collect()
}
