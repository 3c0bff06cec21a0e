//! Several ways to see a graph as counts, for the members of an ensemble or of a ridge model.
//!
//! A view *marks* places of the graph with labels. Counting the marks gives features, and following them back gives
//! explanations. As in WL-ET, labels are content hashes that stored models hold: they must never change.

mod grids;
mod marks;
mod measures;
mod molecular;
mod molecule;
mod patterns;
mod profile;
mod scale;
mod spread;
mod subject;
mod totals;
mod view;

pub use scale::Scale;
pub(crate) use subject::label_text;
pub use subject::{Measures, Subject};
pub use totals::MarkTotals;
pub use view::{Reading, Site, View};
