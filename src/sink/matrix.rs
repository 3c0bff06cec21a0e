//! A whole data set's counts as svmlight text, and its Gram matrix as a NumPy file.

use std::io::{self, Write};

use npyz::WriterBuilder;

use crate::kernel::{Features, Gram, Kernel};

/// Writes the square matrix of float64 a few rows at a time, so that it need not fit in memory.
pub fn write_gram(output: &mut dyn Write, features: &Features, kernel: Kernel, workers: usize) -> io::Result<()> {
    let shape = [features.num_rows() as u64; 2];
    let options = npyz::WriteOptions::new_header_only().dtype(<f64 as npyz::AutoSerialize>::default_dtype());
    options.shape(&shape).writer(&mut *output).write_header_only()?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(workers).build().map_err(io::Error::other)?;
    Gram::new(features, kernel).stream(&pool, |values| output.write_all(bytemuck::cast_slice(values)))
}

/// Writes a line for each row from `first` on, which `graphs` gives a target and an id. Columns count from 1.
pub fn write_svmlight<'a>(
    output: &mut dyn Write,
    features: &Features,
    first: usize,
    graphs: impl Iterator<Item = (&'a str, &'a str)>,
) -> io::Result<()> {
    let (mut entries, mut line) = (Vec::new(), Vec::new());
    for (row, (target, id)) in features.rows().skip(first).zip(graphs) {
        row.clone_into(&mut entries);
        entries.sort_unstable();
        line.clear();
        line.extend_from_slice(target.as_bytes());
        entries.iter().try_for_each(|(column, count)| write!(line, " {}:{count}", column + 1))?;
        writeln!(line, " # {}", id.escape_debug())?;
        output.write_all(&line)?;
    }
    Ok(())
}
