//! Pictures and pages: plain SVG and HTML, without scripts or anything to fetch.

mod canvas;
mod chart;
mod diagnostics;
mod explanation;
mod figures;
mod layout;
mod map;
mod markup;
mod molecule;
mod packing;
mod picture;
mod report;

pub use explanation::{ExplainError, Explained, explanation_page};
pub use figures::Figure;
pub use map::{Placed, map};
pub use picture::{Paint, picture};
pub use report::report_page;
