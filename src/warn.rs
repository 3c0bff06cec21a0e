//! How code that prints nothing tells of trouble.

use std::sync::Arc;

/// Is told of trouble that stops nothing.
pub type Warn = Arc<dyn Fn(&str) + Send + Sync>;
