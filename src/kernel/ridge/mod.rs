//! Kernel ridge regression on a weighted sum of kernels, each over one view of the graph.
//!
//! A prediction is a weighted sum of a graph's kernel values with some training graphs, the *centres*. If every training
//! graph is a centre, that is exact. With fewer it is the Nyström method (Williams and Seeger 2001), whose statistics
//! take one pass and fixed memory.

mod basis;
mod components;
mod evidence;
mod solve;
mod sums;

pub use basis::{Basis, Centres, Member, Scratch};
pub use components::Components;
pub use evidence::{Weighing, weigh};
pub use solve::{Factor, conjugate_gradients, product, square};
pub use sums::Sums;
