//! The arguments that `train` and `evaluate` share, and the list of models.

use super::wl_et::WlEtArgs;
use crate::cli::arguments::{InputArgs, TreeArgs, WorkerArgs};
use crate::cli::network::{NetworkArgs, NetworkKind};
use crate::kernel::Leaves;
use crate::source::Input;
use crate::train::{ClassWeight, Learner};
use crate::tree::{Effort, MAX_HEIGHT, Method, TreeSettings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ModelKind {
    /// WL-ET, with its height, kernel and C chosen on the training graphs
    Auto,
    /// A support vector machine on the counts of subtree labels
    WlEt,
    /// Encoding Tree Learning: a neural network that passes sums up the tree
    Etl,
}

impl ModelKind {
    pub fn network(self) -> Option<NetworkKind> {
        match self {
            Self::Auto | Self::WlEt => None,
            Self::Etl => Some(NetworkKind::Etl),
        }
    }
}

#[derive(clap::Args)]
pub struct LearnArgs {
    #[command(flatten)]
    input: InputArgs,
    /// The kind of model
    #[arg(long, value_enum, default_value = "auto")]
    pub model: ModelKind,
    /// Decides the folds and all other chance
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// What a mistake on each class costs: equal, balanced, or by class as in toxic=5,safe=1
    #[arg(long, value_name = "WEIGHTS", default_value = "equal", allow_hyphen_values = true)]
    class_weight: ClassWeight,
    /// Folds of the training graphs that choose the settings; 1 holds out a tenth [default: by model and size]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=100))]
    pub inner_folds: Option<u16>,
    #[command(flatten)]
    workers: WorkerArgs,
    /// The height of the trees, or several to choose from [default: 2,3,4,5 for wl-et; 3, or a converted folder's, for etl]
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_HEIGHT)))]
    #[arg(help_heading = "Trees")]
    height: Vec<u32>,
    /// How long to search for a lower entropy [default: default]
    #[arg(long, value_enum, help_heading = "Trees")]
    effort: Option<Effort>,
    /// The algorithm [default: refined]
    #[arg(long, value_enum, help_heading = "Trees")]
    method: Option<Method>,
    /// What a leaf's label is made of
    #[arg(long, value_enum, default_value = "both", help_heading = "Trees")]
    leaves: Leaves,
    #[command(flatten)]
    pub wl_et: WlEtArgs,
    #[command(flatten)]
    pub network: NetworkArgs,
}

/// The settings that every kind of model takes.
pub struct Shared {
    pub input: Input,
    /// Empty if none was given.
    pub heights: Vec<u32>,
    /// The method and effort to use, with the height of the input's stored trees or else the default.
    pub trees: TreeSettings,
    pub leaves: Leaves,
    pub class_weight: ClassWeight,
    pub seed: u64,
    pub workers: usize,
}

impl LearnArgs {
    pub fn shared(&self) -> Shared {
        let input = self.input.input();
        Shared {
            trees: TreeArgs { height: None, effort: self.effort, method: self.method }.settings(&input),
            input,
            heights: self.height.clone(),
            leaves: self.leaves,
            class_weight: self.class_weight.clone(),
            seed: self.seed,
            workers: self.workers.count(),
        }
    }

    pub fn learner(&self, shared: &Shared) -> anyhow::Result<Box<dyn Learner>> {
        match self.model.network() {
            Some(kind) => self.wl_et.check_unused().and_then(|()| self.network.learner(kind, shared)),
            None => self.network.check_unused().and_then(|()| self.wl_et.learner(shared)),
        }
    }

    /// The input's name without its folders, which a model that is passed on should not give away.
    pub fn data_name(&self) -> String {
        let path = self.input.input.as_deref().filter(|path| path.as_os_str() != "-");
        path.map_or("standard input".into(), |path| path.file_name().unwrap_or(path.as_os_str()).display().to_string())
    }
}
