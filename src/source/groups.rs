//! Sorts the rows of a table by the graph that they belong to.

/// Row numbers, grouped by graph and otherwise in order.
pub(super) struct Groups {
    starts: Vec<usize>,
    rows: Vec<u32>,
}

impl Groups {
    pub fn new(graphs: usize, owners: &[u32]) -> Self {
        let mut starts = vec![0; graphs + 1];
        for run in owners.chunk_by(|a, b| a == b) {
            starts[run[0] as usize + 1] += run.len();
        }
        for graph in 0..graphs {
            starts[graph + 1] += starts[graph];
        }
        let mut rows: Vec<u32> = (0..owners.len() as u32).collect();
        if !owners.is_sorted() {
            let mut next = starts.clone();
            for (row, &owner) in (0..).zip(owners) {
                rows[next[owner as usize]] = row;
                next[owner as usize] += 1;
            }
        }
        Self { starts, rows }
    }

    pub fn of(&self, graph: usize) -> &[u32] {
        &self.rows[self.starts[graph]..self.starts[graph + 1]]
    }
}
