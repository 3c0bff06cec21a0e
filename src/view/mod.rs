//! Pictures and pages: plain SVG and HTML, without scripts or anything to fetch.

mod chart;
mod diagnostics;
mod explanation;
mod figures;
mod layout;
mod markup;
mod packing;
mod picture;
mod report;

pub use explanation::{ExplainError, Explained, explanation_page};
pub use figures::Figure;
pub use picture::{Paint, picture};
pub use report::report_page;
