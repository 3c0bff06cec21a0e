//! Encoding Tree Learning (Wu et al., section 3.3).
//!
//! Each node of the tree is a two-layer perceptron of the sum of its children (Equation 4), and the classifier reads
//! the pooled levels side by side (Equation 5). The leaves are only ever summed, so samples start at level 1.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::encoding::Encoding;
use super::features::{self, Features, Sample};
use super::forward::Forward;
use crate::graph::Graph;
use crate::onnx::{Batch, Layers, Tensor};
use crate::tree::{Tree, TreeSettings};

/// How a tree's levels become one row.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    /// The sum of each level's nodes
    Sum,
    /// The mean of each level's nodes
    Mean,
    /// The root alone
    Root,
}

/// The settings of ETL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Etl {
    #[serde(flatten)]
    pub tree: TreeSettings,
    pub hidden: usize,
    pub pooling: Pooling,
    pub dropout: f64,
}

/// A sample's list of the number of nodes in each level. Then come the parents of level 1, of level 2, and so on.
const SIZES: usize = features::LISTS;

impl Forward for Etl {
    fn sample(&self, encoding: &Encoding, graph: &Graph, tree: Option<&Tree>) -> Sample {
        let parents = tree.expect("ETL is given a tree").parents();
        // A graph without nodes gets one node in each level, so that every graph has a root.
        let above: Vec<&[u32]> =
            parents[1..].iter().map(|list| if list.is_empty() { &[0] } else { &list[..] }).collect();
        let modules = above.first().map_or(1, |list| list.len());
        let mut sample = features::sample(encoding, graph, modules, |node| parents[0][node]);
        let sizes = [graph.num_nodes().max(1)].into_iter().chain(above.iter().map(|list| list.len())).chain([1]);
        sample.push(sizes.map(|size| size as u32));
        above.into_iter().for_each(|list| sample.push(list.iter().copied()));
        sample
    }

    fn node_rows(&self, _: &Graph, tree: Option<&Tree>) -> Vec<u32> {
        tree.expect("ETL is given a tree").parents()[0].clone()
    }

    fn rows(&self, sample: &Sample) -> usize {
        sample.row(SIZES)[1] as usize
    }

    fn batch(&self, encoding: &Encoding, samples: &[&Sample], mut random: Option<&mut dyn Rng>) -> Batch {
        let height = self.tree.height as usize;
        let size = |sample: &Sample, level: usize| sample.row(SIZES)[level] as usize;
        let total = |level| samples.iter().map(|sample| size(sample, level)).sum();
        // Each sample, and where its nodes start in a level of the batch.
        let placed = |level| {
            samples
                .iter()
                .scan(0, move |next, &sample| Some((sample, std::mem::replace(next, *next + size(sample, level)))))
        };
        let mut batch = Batch::default();
        features::fill(&mut batch, encoding, placed(1), total(1), random.as_deref_mut());
        for level in 1..=height {
            let mut graphs = Vec::with_capacity(total(level));
            (0..)
                .zip(samples)
                .for_each(|(graph, sample)| graphs.extend(std::iter::repeat_n(graph, size(sample, level))));
            batch.indices(format!("graphs_{level}"), graphs);
        }
        for level in 1..height {
            let mut parents = Vec::with_capacity(total(level));
            for (sample, first) in placed(level + 1) {
                parents.extend(sample.row(SIZES + level).iter().map(|&parent| (first + parent as usize) as i64));
            }
            batch.indices(format!("parents_{level}"), parents);
        }
        for level in (0..height).filter(|_| self.pooling == Pooling::Mean) {
            batch.matrix(
                format!("sizes_{level}"),
                1,
                samples.iter().map(|sample| size(sample, level) as f32).collect(),
            );
        }
        if let Some(random) = random {
            batch.seeds("seeds", samples.len(), random);
        }
        batch
    }

    fn logits(&self, encoding: &Encoding, outputs: usize, layers: &mut Layers) -> Tensor {
        let (height, dropout) = (self.tree.height as usize, self.dropout as f32);
        let axis = |level| if level == height { "graphs".into() } else { format!("level_{level}") };
        let graphs = |level| Tensor::indices(&format!("graphs_{level}"), &*axis(level));
        // A level's total is also that of the next level's sums of children, which are fewer.
        let pool = |level: usize, sums: &Tensor| {
            let total =
                if level + 1 == height { sums.clone() } else { sums.segment_sum(&graphs(level + 1), &graphs(height)) };
            if self.pooling != Pooling::Mean {
                return total;
            }
            // The graphs that pad a batch have no nodes.
            total / &Tensor::scalar(1.0).max(&Tensor::input(&format!("sizes_{level}"), "graphs", 1))
        };
        let features = Features::new(encoding, &axis(1), &graphs(1));
        let (mut rows, mut pooled) = (features.dense.clone(), Vec::new());
        for level in 1..=height {
            let name = |layer| format!("level_{level}.{layer}");
            layers.follow(&*axis(level), &graphs(level), 1);
            let mut rare = None;
            if level == 1 {
                rare = features.rare_product(layers, &name("first"), self.hidden, 0.0);
            } else {
                let parents = Tensor::indices(&format!("parents_{}", level - 1), &*axis(level - 1));
                rows = rows.segment_sum(&parents, &graphs(level));
            }
            pooled.push(pool(level - 1, &rows));
            rows = layers.linear_norm_relu(&name("first"), &rows, rare.as_ref(), self.hidden);
            rows = layers.linear_norm_relu(&name("second"), &rows, None, self.hidden);
        }
        if self.pooling == Pooling::Root {
            let root = layers.dropout("seeds", &rows, dropout);
            return layers.linear("classifier", &root, outputs);
        }
        pooled.push(rows);
        let levels = layers.dropout("seeds", &Tensor::concatenate(&pooled, 1), dropout);
        let logits = layers.linear("classifier", &levels, outputs);
        match features.rare_product(layers, "classifier", outputs, dropout) {
            Some(rare) => logits + &pool(0, &rare),
            None => logits,
        }
    }
}
