//! The native part of the Python package. It converts and calls, and `python/entrotree` gives it Python's manners.

mod convert;
mod graph;
mod learn;
mod lists;
mod model;
mod networkx;
mod numbers;
mod tree;
mod unlabelled;
mod work;

use pyo3::prelude::*;

// As in the command: small graphs are many short-lived allocations, freed on other threads than made them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::convert::{convert, read, read_table};
    #[pymodule_export]
    use crate::graph::Graph;
    #[pymodule_export]
    use crate::learn::{evaluate, fit, model_options, read_targets};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::numbers::Numbers;
    #[pymodule_export]
    use crate::tree::{Tracker, Tree, build_trees};
    #[pymodule_export]
    use crate::unlabelled::{Kernel, embedding, search};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command, and gives its exit status.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| entrotree::main(arguments))
    }
}
