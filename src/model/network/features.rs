//! The matrix of input features, from a sample through a batch to the graph.
//!
//! Each row is the sum of some nodes' encodings. Attributes and the frequent categories make the dense input
//! `features`. Any other categories make a sparse matrix, given by its entries, so that they cost nothing where they do
//! not occur.

use rand::Rng;

use super::encoding::Encoding;
use crate::graph::{Graph, Rows};
use crate::onnx::{Batch, Layers, Tensor};

/// One graph, reduced to the lists of numbers that its architecture makes batches from.
pub type Sample = Rows<u32>;

/// The number of lists at the start of a sample that hold its features. The architecture's own follow.
pub(super) const LISTS: usize = 2;

/// Starts a sample of `rows` rows, in which node `n` is added to the row `row_of(n)`.
pub(super) fn sample(encoding: &Encoding, graph: &Graph, rows: usize, row_of: impl Fn(usize) -> u32) -> Sample {
    let mut entries = Vec::with_capacity(2 * graph.num_nodes());
    encoding.visit_categories(graph, |node, category| entries.push([row_of(node), category]));
    let width = encoding.attributes();
    let mut sums = vec![0.0; rows * width];
    for (node, values) in graph.node_attributes().into_iter().flat_map(|rows| rows.iter()).enumerate() {
        let row = &mut sums[row_of(node) as usize * width..][..width];
        row.iter_mut().zip(encoding.standardise(values)).for_each(|(sum, value)| *sum += value);
    }
    // The lists that follow are about as long as the graph has nodes.
    let mut sample = Sample::default().reserved(8, 2 * entries.len() + sums.len() + graph.num_nodes());
    sample.push(entries.into_flattened());
    sample.push(sums.into_iter().map(|sum| (sum as f32).to_bits()));
    sample
}

/// Adds to `batch` a feature matrix of `rows` rows, in which each sample has its first row at the given place.
pub(super) fn fill<'a>(
    batch: &mut Batch,
    encoding: &Encoding,
    samples: impl Iterator<Item = (&'a Sample, usize)>,
    rows: usize,
    random: Option<&mut (dyn Rng + '_)>,
) {
    let (attributes, frequent) = (encoding.attributes(), encoding.dense_categories());
    let width = attributes + frequent;
    let mut dense = vec![0.0; rows * width];
    // An entry of 0 comes first, so that no input is ever empty.
    let (mut rare_rows, mut rare_columns) = (vec![0], vec![0]);
    for (sample, first) in samples {
        for &[row, category] in sample.row(0).as_chunks().0 {
            let (row, category) = (first + row as usize, category as usize);
            if category < frequent {
                dense[row * width + attributes + category] += 1.0;
            } else {
                rare_rows.push(row as i64);
                rare_columns.push((category - frequent) as i64);
            }
        }
        for (row, sums) in (first..).zip(sample.row(1).chunks(attributes.max(1))) {
            dense[row * width..][..attributes].copy_from_slice(bytemuck::cast_slice(sums));
        }
    }
    batch.matrix("features", width, dense);
    if encoding.categories() > frequent {
        if let Some(random) = random {
            batch.seeds("rare_seeds", rare_rows.len(), random);
        }
        batch.matrix("rare_values", 1, (0..rare_rows.len()).map(|entry| f32::from(entry > 0)).collect());
        batch.indices("rare_rows", rare_rows);
        batch.indices("rare_columns", rare_columns);
    }
}

/// The feature matrix as a forward pass sees it.
pub(super) struct Features {
    pub dense: Tensor,
    /// A list or column with an element for each row.
    like: Tensor,
    rare_categories: usize,
}

impl Features {
    /// `like` is an input on the axis `rows`.
    pub fn new(encoding: &Encoding, rows: &str, like: &Tensor) -> Self {
        Self {
            dense: Tensor::input("features", rows, encoding.attributes() + encoding.dense_categories()),
            like: like.clone(),
            rare_categories: encoding.categories() - encoding.dense_categories(),
        }
    }

    /// What the sparse columns, if there are any, add to the linear layer `name`, after dropout on their entries.
    pub fn rare_product(&self, layers: &mut Layers, name: &str, width: usize, dropout: f32) -> Option<Tensor> {
        (self.rare_categories > 0).then(|| {
            let weights =
                layers.parameter(&format!("{name}.rare"), [self.rare_categories, width], self.rare_categories);
            let values = layers.dropout("rare_seeds", &Tensor::input("rare_values", "entries", 1), dropout);
            let terms = weights.gather(&Tensor::indices("rare_columns", "entries")) * &values;
            terms.segment_sum(&Tensor::indices("rare_rows", "entries"), &self.like)
        })
    }
}
