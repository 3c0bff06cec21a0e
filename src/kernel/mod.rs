//! WL-ET labels, kernels and support vector machines.
