//! Numbers for NumPy, without a copy.

use std::ffi::c_int;

use pyo3::ffi;
use pyo3::prelude::*;

/// Doubles that `numpy.frombuffer` takes over.
#[pyclass(module = "entrotree._native")]
pub struct Numbers(pub Vec<f64>);

#[pymethods]
impl Numbers {
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let numbers = &mut this.borrow_mut().0;
        let bytes = size_of_val(&numbers[..]) as ffi::Py_ssize_t;
        // SAFETY: the view keeps `this` alive, and Rust never reads or moves the numbers again.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), numbers.as_mut_ptr().cast(), bytes, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}
