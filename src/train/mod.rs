//! Training, model selection and evaluation.
