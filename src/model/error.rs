//! Why a model fails, as a whole or on one graph.

use std::io;
use std::path::PathBuf;

/// An error of one kind of model.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a model cannot be read, written or run.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum ModelError {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{} is not a model folder: it has no model.json", .0.display())]
    NotAModel(PathBuf),
    #[error("the model {} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the model {} needs a newer entrotree: {cause}", path.display())]
    Newer { path: PathBuf, cause: String },
    #[error("{} already holds a model; pass `overwrite` to replace it", .0.display())]
    Exists(PathBuf),
    #[error("{} exists and is neither a model nor an empty folder; choose another path", .0.display())]
    Occupied(PathBuf),
    #[error("another run is writing to {}", .0.display())]
    Busy(PathBuf),
    #[error("cannot load the model {}", path.display())]
    Load { path: PathBuf, source: Cause },
    #[error(transparent)]
    Run(Cause),
}

/// Why a model cannot classify a graph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Unfit {
    #[error("the model needs node labels, and the graph has none")]
    NoNodeLabels,
    #[error("the model needs {needed} node attributes, and the graph has {found}")]
    NodeAttributes { needed: usize, found: usize },
    #[error("the model needs the labels or attributes of edges that it was trained on, and the graph lacks them")]
    NoEdgeData,
    #[error("the model was trained on molecules, and the graph is none: give it as SMILES or SDF")]
    NotAMolecule,
    #[error("the graph is too large for the model: {0}")]
    TooLarge(String),
    #[error("the model's scores are not finite; the graph's values may be far outside those of the training data")]
    NotFinite,
}
