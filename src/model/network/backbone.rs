//! Message passing over a batch's graphs: GCN layers (Equation 2 of Yuan and Ji) and GIN layers (Xu et al.).

use serde::{Deserialize, Serialize};

use super::encoding::Encoding;
use super::features::Features;
use super::tiles::TILE;
use crate::onnx::{Dimension, Entries, Layers, Segments, Sparse, Tensor};

/// The kind of layer that passes messages.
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
pub enum Backbone {
    /// tanh of a linear map of the mean of a node and its neighbours
    Gcn,
    /// A two-layer perceptron, with batch normalisation, of their sum
    Gin,
}

/// The widths of `layers` layers, which rise evenly from half of `hidden` to all of it.
pub(super) fn widths(layers: usize, hidden: usize) -> impl Iterator<Item = usize> {
    (0..layers).rev().map(move |left| hidden - hidden * left / (2 * (layers - 1)).max(1))
}

/// The graphs of a batch, as they were given or as a pooling left them. Their nodes are the rows of a stack of tiles.
pub(super) struct Graphs {
    /// The adjacency matrix.
    pub edges: Sparse,
    /// A column of its rows' sums.
    degrees: Tensor,
    /// For graphs as they were given. A pooled graph is one full tile.
    pub given: Option<Given>,
}

/// How graphs of any size lie in their tiles.
pub(super) struct Given {
    /// Each tile's graph.
    pub owners: Segments,
    /// The rows that are not padding.
    node_rows: Tensor,
}

impl Graphs {
    pub fn given(layers: &mut Layers) -> Self {
        let [rows, columns] = ["link_targets", "link_sources"].map(|name| Tensor::indices(name, "links"));
        let others = Some(Entries { rows, columns, values: Tensor::input("link_values", "links", 1) });
        let blocks = Tensor::input("adjacency", "rows", TILE).view("tiles", &[TILE, TILE]);
        let given = Given {
            owners: Segments { of: Tensor::indices("tile_graphs", "tiles"), like: Tensor::indices("graphs", "graphs") },
            node_rows: Tensor::indices("node_rows", "nodes"),
        };
        layers.follow("nodes", &given.node_rows, 1);
        Self { edges: Sparse { blocks, others }, degrees: Tensor::input("degrees", "rows", 1), given: Some(given) }
    }

    /// Graphs with this stack of adjacency matrices. `rows` names the axis of all their nodes.
    pub fn pooled(layers: &mut Layers, blocks: Tensor, rows: &str) -> Self {
        layers.follow(rows, &Tensor::indices("graphs", "graphs"), blocks.length(1));
        let degrees = blocks.view(rows, &[blocks.length(2)]).row_sums();
        Self { edges: Sparse { blocks, others: None }, degrees, given: None }
    }

    /// The number of rows in a tile.
    pub fn tile(&self) -> usize {
        self.edges.blocks.length(1)
    }

    /// The axis of the tiles.
    pub fn tiles(&self) -> Dimension {
        self.edges.blocks.shape()[0].clone()
    }

    /// A matrix with a row for each node, as a stack of tiles.
    pub fn stack(&self, rows: &Tensor) -> Tensor {
        rows.view(self.tiles(), &[self.tile(), rows.length(1)])
    }

    /// The inverse of [`stack`](Self::stack).
    pub fn unstack(&self, stack: &Tensor) -> Tensor {
        stack.view(self.degrees.shape()[0].clone(), &[stack.length(2)])
    }

    /// A 1 for each row.
    pub fn ones(&self) -> Tensor {
        (&self.degrees + 1.0).positive()
    }

    /// The given graphs' features.
    pub fn features(&self, encoding: &Encoding) -> Features {
        Features::new(encoding, "rows", &self.degrees)
    }

    /// The rows that are not padding.
    pub fn nodes(&self, rows: &Tensor) -> Tensor {
        self.given.as_ref().map_or_else(|| rows.clone(), |given| rows.gather(&given.node_rows))
    }

    /// The inverse of [`nodes`](Self::nodes).
    pub fn padded(&self, nodes: &Tensor) -> Tensor {
        self.given.as_ref().map_or_else(|| nodes.clone(), |given| nodes.segment_sum(&given.node_rows, &self.degrees))
    }

    /// A + I.
    fn sums(&self) -> Sparse {
        Sparse { blocks: &self.edges.blocks + &Tensor::identities(self.tile()), others: self.edges.others.clone() }
    }

    /// D⁻¹(A + I).
    fn means(&self) -> Sparse {
        let (Sparse { blocks, others }, shares) = (self.sums(), Tensor::scalar(1.0) / &(&self.degrees + 1.0));
        let scale = |entries: Entries| Entries { values: shares.gather(&entries.rows) * &entries.values, ..entries };
        Sparse { blocks: blocks * &self.stack(&shares), others: others.map(scale) }
    }

    /// One layer. `features` is for the first, whose `rows` are only their dense part. Padding stays zero.
    pub fn convolve(
        &self,
        backbone: Backbone,
        layers: &mut Layers,
        name: &str,
        (rows, features): (&Tensor, Option<&Features>),
        width: usize,
    ) -> Tensor {
        if backbone == Backbone::Gin {
            return self.padded(&self.isomorphism_layer(layers, name, (rows, features), width));
        }
        let weight = layers.glorot(&format!("{name}.weight"), [width, rows.length(1)]).transpose();
        let rare = features.and_then(|features| features.rare_product(layers, name, width, 0.0));
        // The means are taken on the narrower side. Those of the features need no gradient, which halves their cost.
        if rare.is_none() && rows.length(1) <= width * (1 + usize::from(features.is_some())) {
            rows.premultiply(&self.means()).product(&weight).tanh()
        } else {
            rows.product_plus(&weight, rare.as_ref()).premultiply(&self.means()).tanh()
        }
    }

    /// One GIN layer, without the padding, which batch normalisation must not see.
    pub fn isomorphism_layer(
        &self,
        layers: &mut Layers,
        name: &str,
        (rows, features): (&Tensor, Option<&Features>),
        width: usize,
    ) -> Tensor {
        let (first, sum) = (format!("{name}.first"), |rows: &Tensor| self.nodes(&rows.premultiply(&self.sums())));
        let rare = features.and_then(|features| features.rare_product(layers, &first, width, 0.0));
        let hidden = layers.linear_norm_relu(&first, &sum(rows), rare.as_ref().map(sum).as_ref(), width);
        layers.linear_norm_relu(&format!("{name}.second"), &hidden, None, width)
    }
}
