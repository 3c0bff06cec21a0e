//! Python's lists and arrays as the lists of a graph.

use entrotree::bindings::Values;
use entrotree::graph::Rows;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// A row for each entry of an array's first axis.
fn rows<T: Element>(array: &PyBuffer<T>, py: Python) -> PyResult<Rows<T>> {
    let values = array.to_vec(py)?;
    let count = array.shape().first().copied().unwrap_or(1);
    let width = values.len() / count.max(1);
    Ok((0..count).map(|row| values[row * width..][..width].iter().copied()).collect())
}

/// An array of `int64` or `float64`, or else anything that [`of_items`] takes.
pub fn values(name: &str, list: &Bound<PyAny>) -> PyResult<Values> {
    if let Ok(array) = PyBuffer::<i64>::get(list) {
        Ok(Values::Whole(rows(&array, list.py())?))
    } else if let Ok(array) = PyBuffer::<f64>::get(list) {
        Ok(Values::Real(rows(&array, list.py())?))
    } else {
        of_items(name, &list.try_iter()?.collect::<PyResult<Vec<_>>>()?)
    }
}

/// Texts, numbers, or sequences of numbers.
pub fn of_items(name: &str, items: &[Bound<PyAny>]) -> PyResult<Values> {
    fn all<'py, T: FromPyObjectOwned<'py>>(items: &[Bound<'py, PyAny>]) -> Option<Vec<T>> {
        items.iter().map(|item| item.extract().ok()).collect()
    }
    let read = || match items.first() {
        Some(first) if first.is_instance_of::<PyString>() => all(items).map(Values::Text),
        _ => all(items)
            .map(|whole| Values::Whole(Rows::from_column(whole)))
            .or_else(|| all(items).map(|real| Values::Real(Rows::from_column(real))))
            .or_else(|| all::<Vec<i64>>(items).map(|whole| Values::Whole(Rows::from_iter(whole))))
            .or_else(|| all::<Vec<f64>>(items).map(|real| Values::Real(Rows::from_iter(real)))),
    };
    read()
        .ok_or_else(|| PyTypeError::new_err(format!("`{name}` must be all text, all numbers or all lists of numbers")))
}
