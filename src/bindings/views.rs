//! Pictures and explanations as text.

use crate::graph::Record;
use crate::model::{Cause, Model};
use crate::tree::{Tree, TreeBuilder};
use crate::view::{self, Explained, Paint};

/// What `show` draws, as SVG.
pub fn picture(record: &Record, tree: &Tree) -> String {
    view::picture(record, Some(tree), Paint::Modules)
}

/// What `explain` gives.
pub struct Explanation {
    /// As with `--json`.
    pub json: String,
    /// As with `-o`.
    pub page: String,
}

/// Explains the model's only target or the one named `target`, for the predicted class or for `class`.
pub fn explain(
    model: &Model,
    record: &Record,
    target: Option<&str>,
    class: Option<&str>,
) -> Result<Explanation, Cause> {
    let tree = model.manifest().trees.first().map(|&settings| TreeBuilder::default().build(&record.graph, settings));
    let explained = Explained::new(model, record, tree.as_ref(), target, class)?;
    Ok(Explanation { json: serde_json::to_string(&explained)?, page: view::explanation_page(&explained) })
}
