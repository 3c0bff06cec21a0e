//! Attributes as cells of several shifted grids (random binning, Rahimi and Recht 2007).
//!
//! The nearer two points are, the more grids put them in one cell. A cell spans two attributes at once, and an edge is
//! marked with the cells of both its ends, which keeps the geometry that ranges of single attributes lose.

use serde::{Deserialize, Serialize};

use super::spread::Spread;
use super::subject::{Subject, finite};
use super::view::Site;
use crate::graph::Rows;
use crate::kernel::labels::hash;

/// The widths of the cells, in deviations, which the grids take in turn.
const NODE_WIDTHS: [f32; 2] = [1.4, 2.0];
const EDGE_WIDTHS: [f32; 4] = [0.1, 0.2, 0.4, 0.8];

/// A graph of the usual size gets about so many marks: small graphs need more grids, and can afford them.
const MARKS: usize = 768;
const FEWEST_GRIDS: usize = 4;
const MOST_GRIDS: usize = 64;

/// About the most values of an attribute that its spread is taken from.
const SAMPLE: usize = 20_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Grids {
    count: usize,
    /// One for each attribute.
    spreads: Vec<Spread>,
}

impl Grids {
    /// `graphs` gives each graph's attributes, of which there are `width`. One grid puts `marks` on all of them together.
    pub fn fit<'a>(graphs: impl Iterator<Item = &'a Rows<f64>> + Clone, width: usize, marks: usize) -> Self {
        // Whole graphs are skipped, so that the sample does not depend on how their nodes are numbered.
        let stride = graphs.clone().map(Rows::len).sum::<usize>() / SAMPLE + 1;
        let sample = || graphs.clone().step_by(stride).flat_map(Rows::iter);
        let spreads = (0..width).map(|column| Spread::of(sample().map(|row| finite(row[column])))).collect();
        Self { count: (MARKS * graphs.count() / marks.max(1)).clamp(FEWEST_GRIDS, MOST_GRIDS), spreads }
    }

    pub fn mark_nodes(&self, subject: &Subject, mut mark: impl FnMut(u64, u32, Site)) {
        let Some(rows) = subject.graph.node_attributes().filter(|_| !self.spreads.is_empty()) else { return };
        let degrees = subject.graph.degrees();
        for number in 0..self.count {
            let axes = self.axes::<2>(number, NODE_WIDTHS[number % NODE_WIDTHS.len()]);
            let cell = |row| hash([number as u64, axes[0].cell(row), axes[1].cell(row)]);
            let cells: Vec<u64> = rows.iter().map(cell).collect();
            for (index, (&cell, &degree)) in cells.iter().zip(&degrees).enumerate() {
                mark(hash([cell, degree.into()]), 1, Site::Module { level: 0, index });
            }
            for &ends in subject.graph.edges() {
                mark(cells[ends[0] as usize].wrapping_add(cells[ends[1] as usize]), 1, Site::Edge(ends));
            }
        }
    }

    pub fn mark_edges(&self, subject: &Subject, mut mark: impl FnMut(u64, u32, Site)) {
        let Some(rows) = subject.graph.edge_attributes().filter(|_| !self.spreads.is_empty()) else { return };
        for number in 0..self.count.max(self.spreads.len().min(MOST_GRIDS)) {
            let [axis] =
                self.axes(number, EDGE_WIDTHS[(number + number / self.spreads.len().max(2)) % EDGE_WIDTHS.len()]);
            for (&ends, row) in subject.graph.edges().iter().zip(rows.iter()) {
                let labels = subject.keys[ends[0] as usize].wrapping_add(subject.keys[ends[1] as usize]);
                mark(hash([number as u64, axis.cell(row), labels]), 1, Site::Edge(ends));
            }
        }
    }

    /// The grids take the attributes in turn.
    fn axes<const N: usize>(&self, grid: usize, width: f32) -> [Axis; N] {
        std::array::from_fn(|axis| {
            let column = (grid * N + axis) % self.spreads.len();
            let shift = (hash([grid as u64, axis as u64]) >> 40) as f32 / (1 << 24) as f32;
            Axis { column, spread: self.spreads[column], width, shift }
        })
    }
}

struct Axis {
    column: usize,
    spread: Spread,
    width: f32,
    /// From 0 to 1.
    shift: f32,
}

impl Axis {
    fn cell(&self, row: &[f64]) -> u64 {
        (self.spread.standardise(finite(row[self.column])) / self.width + self.shift).floor() as i64 as u64
    }
}
