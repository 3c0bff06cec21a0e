//! Matrix Market, as SciPy and the SuiteSparse collection write it: a banner, the size, and a table of entries.

use super::context::{Context, Setting};
use super::decoded::Decoded;
use super::error::Error;
use super::lines::Block;
use super::numbers::{self, line_at};
use super::options::ThirdColumn;
use super::tables::{Cells, Row, Separator};
use crate::graph::{EdgeList, Graph, GraphParts, Listed, MAX_NODES, Record, check_stated_nodes};

/// Rows are split this much text at a time.
const BATCH_BYTES: usize = 32 << 10;

/// The words of the first line after `%%MatrixMarket`, which some collections write with one `%`.
fn banner(text: &[u8]) -> Option<String> {
    let line = String::from_utf8_lossy(line_at(text.trim_ascii_start(), 0)).to_lowercase();
    Some(line.strip_prefix('%')?.trim_start_matches('%').strip_prefix("matrixmarket")?.to_owned())
}

pub(super) fn is_matrix_market(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"%") && banner(text).is_some()
}

/// What the banner says.
struct Kind {
    /// Whether every entry is listed, column by column, without its place.
    is_dense: bool,
    has_values: bool,
    /// Whether only the lower triangle is listed.
    is_symmetric: bool,
}

impl Kind {
    fn of(text: &[u8]) -> Result<Self, String> {
        let banner = banner(text).ok_or("a Matrix Market file starts with %%MatrixMarket")?;
        match banner.split_whitespace().collect::<Vec<_>>()[..] {
            [
                "matrix",
                layout @ ("coordinate" | "array"),
                values @ ("real" | "double" | "integer" | "unsigned-integer" | "pattern"),
                symmetry @ ("general" | "symmetric"),
            ] => Ok(Self {
                is_dense: layout == "array",
                has_values: values != "pattern",
                is_symmetric: symmetry == "symmetric",
            }),
            _ => Err(format!(
                "a Matrix Market file of the kind {:?} is no graph: it must be real, integer or pattern, and general or symmetric",
                banner.trim()
            )),
        }
    }
}

/// A matrix that is being read.
struct Matrix {
    kind: Kind,
    /// The numbers of rows and of columns.
    size: [usize; 2],
    /// The node of the first column: 0, or in a bipartite graph the one after the last row's.
    first_column: usize,
    expected: usize,
    entries: usize,
    /// The place of a dense matrix's next entry.
    next: [usize; 2],
    edges: EdgeList,
    /// The line of each edge.
    lines: Vec<u64>,
}

impl Matrix {
    fn new(kind: Kind, row: Row, context: &Context) -> Result<Self, String> {
        let counts = row.cells().map(numbers::count).collect::<Result<Vec<_>, _>>()?;
        let (size, expected) = match (&counts[..], kind.is_dense) {
            (&[rows, columns, entries], false) => ([rows, columns], entries),
            (&[rows, columns], true) if kind.is_symmetric => ([rows, columns], rows.saturating_mul(rows + 1) / 2),
            (&[rows, columns], true) => ([rows, columns], rows.saturating_mul(columns)),
            _ => return Err("the first row is the numbers of rows, columns and entries".to_owned()),
        };
        let is_bipartite = size[0] != size[1] || context.options.bipartite;
        if is_bipartite && kind.is_symmetric {
            return Err("a symmetric matrix is square, and has the same nodes in its rows and columns".to_owned());
        }
        let first_column = if is_bipartite { size[0] } else { 0 };
        if first_column + size[1] > MAX_NODES {
            return Err(crate::graph::GraphError::TooManyNodes(first_column + size[1]).to_string());
        }
        let has_weights = kind.has_values && context.options.third_column != Some(ThirdColumn::Ignore);
        let edges = EdgeList { weights: has_weights.then(Vec::new), ..EdgeList::default() };
        Ok(Self { kind, size, first_column, expected, entries: 0, next: [0; 2], edges, lines: Vec::new() })
    }

    fn add(&mut self, cells: &Cells, row: Row) -> Result<(), String> {
        let width = if self.kind.is_dense { 1 } else { 2 + usize::from(self.kind.has_values) };
        if row.len() != width {
            return Err(format!("the row has {} columns, not {width}", row.len()));
        }
        if self.entries == self.expected {
            return Err(format!("more follows the {} entries that the first row counts", self.expected));
        }
        self.entries += 1;
        let place = if self.kind.is_dense { self.next_place() } else { [self.index(row, 0)?, self.index(row, 1)?] };
        let value = if self.kind.has_values { cells.real(row.cell(width - 1))? } else { 1.0 };
        if value != 0.0 {
            self.edges.pairs.push([place[0] as u32, (self.first_column + place[1]) as u32]);
            self.edges.weights.iter_mut().for_each(|weights| weights.push(value));
            self.lines.push(row.line);
        }
        Ok(())
    }

    fn next_place(&mut self) -> [usize; 2] {
        let [row, column] = self.next;
        let top = if self.kind.is_symmetric { column + 1 } else { 0 };
        self.next = if row + 1 < self.size[0] { [row + 1, column] } else { [top, column + 1] };
        [row, column]
    }

    /// A row's or a column's number, from 0.
    fn index(&self, row: Row, side: usize) -> Result<usize, String> {
        let number =
            row.small_number(side).map_or_else(|| numbers::count(row.cell(side)), |small| Ok(small as usize))?;
        match (1..=self.size[side]).contains(&number) {
            true => Ok(number - 1),
            false => {
                Err(format!("{number} is out of range: the matrix is {} by {}, from 1", self.size[0], self.size[1]))
            }
        }
    }
}

fn read_matrix(block: &Block, context: &Context) -> Result<Matrix, Error> {
    let mut kind = Some(Kind::of(&block.text).map_err(|cause| block.invalid(1, cause))?);
    let mut matrix = None;
    let mut rest = &block.text[..];
    let mut line = block.first_line;
    while !rest.is_empty() {
        let start = BATCH_BYTES.min(rest.len() - 1);
        let text = rest.split_off(..start + line_at(rest, start).len() + 1).expect("lines are whole");
        let cells = Separator::SPACE.split(text, line, usize::MAX).cells;
        for row in cells.rows() {
            let read = match (kind.take(), &mut matrix) {
                (Some(kind), _) => Matrix::new(kind, row, context).map(|new| matrix = Some(new)),
                (None, matrix) => matrix.as_mut().expect("the first row has made it").add(&cells, row),
            };
            read.map_err(|cause| block.invalid(row.line, cause))?;
        }
        line += memchr::memchr_iter(b'\n', text).count() as u64;
    }
    let whole = matrix.filter(|matrix| matrix.entries == matrix.expected);
    whole.ok_or_else(|| block.invalid(line, "the file is truncated: it has fewer entries than its first row counts"))
}

/// Adds the graph in `block`, with the id, index and class that are `known`.
pub(super) fn read(
    block: &Block,
    known: Record,
    _: bool,
    context: &Context,
    decoded: &mut Decoded,
) -> Result<(), Error> {
    context.refuse(&block.file, &[Setting::Column, Setting::Nodes])?;
    let graph = read_matrix(block, context).and_then(|Matrix { size, first_column, edges, lines, .. }| {
        if first_column > 0 {
            decoded
                .summary
                .note("the matrix is a bipartite graph, with its rows' nodes before its columns'".to_owned());
        }
        let listed = Listed::of(&edges);
        let parts = GraphParts { num_nodes: first_column + size[1], edges, ..GraphParts::default() };
        let graph = check_stated_nodes(parts.num_nodes, listed.edges)
            .and_then(|()| Graph::try_with(parts, context.options.repeats.unwrap_or_default()))
            .map_err(|error| match error.edge() {
                Some(edge) => block.invalid(lines[edge], format!("{error}. --third-column ignore drops all values")),
                None => block.invalid(1, error),
            })?;
        Ok((Record { graph, ..known.clone() }, listed))
    });
    decoded.add(known, graph)
}
