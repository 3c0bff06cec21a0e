//! The options of WL-ET.

use super::Shared;
use crate::cli::Usage;
use crate::cli::choice::choice;
use crate::kernel::{Gamma, KernelKind};
use crate::train::{Learner, SolverKind, WlEtLearner, WlEtOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "WL-ET")]
pub struct WlEtArgs {
    /// The kernel, or several to choose from [default: all; minmax above 10,000 graphs, linear above 50,000]
    #[arg(long, value_parser = choice::<KernelKind>(), value_delimiter = ',')]
    kernel: Vec<KernelKind>,
    /// The RBF kernel's gamma: auto, scale or a number, or several to choose from [default: scale]
    #[arg(long, value_delimiter = ',')]
    gamma: Vec<Gamma>,
    /// The cost of a margin violation, or several to choose from [default: a range for each kernel]
    #[arg(long, short = 'C', alias = "C", value_delimiter = ',', value_parser = cost)]
    c: Vec<f64>,
    /// The solver [default: smo; linear for the linear kernel above 10,000 graphs]
    #[arg(long, value_parser = choice::<SolverKind>())]
    solver: Option<SolverKind>,
    /// The most that each worker keeps of the Gram matrix, in MiB
    #[arg(long, value_name = "MIB", default_value_t = crate::train::CACHE_MIB, value_parser = clap::value_parser!(u32).range(1..))]
    cache: u32,
}

impl WlEtArgs {
    /// Whether any option was given that only WL-ET has.
    pub fn are_given(&self) -> bool {
        !(self.kernel.is_empty() && self.gamma.is_empty() && self.c.is_empty() && self.solver.is_none())
    }

    /// Checks that none was, for a model that would ignore it.
    pub fn check_unused(&self) -> anyhow::Result<()> {
        if self.are_given() {
            return Err(Usage("--kernel, --gamma, -C and --solver belong to --model wl-et".into()).into());
        }
        Ok(())
    }

    pub fn cache_bytes(&self) -> usize {
        (self.cache as usize) << 20
    }

    pub fn learner(&self, shared: &Shared) -> anyhow::Result<Box<dyn Learner>> {
        let linear_solver = self.solver == Some(SolverKind::Linear);
        if linear_solver && self.kernel.iter().any(|&kernel| kernel != KernelKind::Linear) {
            return Err(Usage("--solver linear works with --kernel linear only".into()).into());
        }
        let rbf = !linear_solver && (self.kernel.is_empty() || self.kernel.contains(&KernelKind::Rbf));
        if !self.gamma.is_empty() && !rbf {
            return Err(Usage("--gamma belongs to --kernel rbf".into()).into());
        }
        Ok(Box::new(WlEtLearner::new(WlEtOptions {
            heights: shared.heights.clone(),
            trees: shared.trees,
            leaves: shared.leaves,
            kernels: self.kernel.clone(),
            gammas: self.gamma.clone(),
            c: self.c.clone(),
            class_weight: shared.class_weight.clone(),
            solver: self.solver,
            cache_bytes: self.cache_bytes(),
        })))
    }
}

fn cost(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|c| (1e-12..=1e12).contains(c)).ok_or("expected a number from 1e-12 to 1e12")
}
