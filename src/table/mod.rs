//! Arrow schemas and batches.
