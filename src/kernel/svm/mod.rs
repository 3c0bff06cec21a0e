//! The multi-class C-support vector classifier: LIBSVM's problem, one class against one, with a vote.
//!
//! A [`Problem`] is solved for one C or along many, and gives an [`Svc`].

mod blend;
mod cache;
mod dual;
mod format;
mod linear;
mod machine;
mod pairs;
mod probability;
mod problem;
mod smo;
mod svc;

pub use blend::{Blend, HeldOut};
pub use machine::Scratch;
pub use problem::{Examples, Problem, Solver};
pub use svc::Svc;
