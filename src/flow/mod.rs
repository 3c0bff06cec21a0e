//! The timely operators.
