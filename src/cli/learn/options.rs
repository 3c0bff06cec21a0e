//! The arguments that `train` and `evaluate` share, and the list of models.

use super::wl_et::WlEtArgs;
use crate::cli::Usage;
use crate::cli::arguments::{InputArgs, TreeArgs, WorkerArgs};
use crate::cli::choice::choice;
use crate::cli::network::{NetworkArgs, NetworkKind};
use crate::kernel::Leaves;
use crate::model::EnsembleKind;
use crate::source::Input;
use crate::train::{Approach, ClassWeight, EnsembleOptions};
use crate::tree::{Effort, MAX_HEIGHT, Method, TreeSettings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum ModelKind {
    /// A blend of support vector machines on several views of the graph, which tunes itself
    Auto,
    /// A support vector machine on the counts of subtree labels
    WlEt,
    /// A baseline without trees: the Weisfeiler-Lehman kernel
    Wl,
    /// A baseline without edges: the nodes' number, labels and attributes
    Blind,
    /// Encoding Tree Learning: a neural network that passes sums up the tree
    Etl,
    /// A neural network that pools nodes into clusters by a conditional random field
    Structpool,
    /// The graph isomorphism network, a baseline
    Gin,
}

impl ModelKind {
    pub fn network(self) -> Option<NetworkKind> {
        match self {
            Self::Auto | Self::WlEt | Self::Wl | Self::Blind => None,
            Self::Etl => Some(NetworkKind::Etl),
            Self::Structpool => Some(NetworkKind::Structpool),
            Self::Gin => Some(NetworkKind::Gin),
        }
    }
}

#[derive(clap::Args)]
pub struct LearnArgs {
    #[command(flatten)]
    input: InputArgs,
    /// The kind of model [default: auto; wl-et with its options or several heights]
    #[arg(long, value_parser = choice::<ModelKind>())]
    model: Option<ModelKind>,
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
    /// The height of the trees, or several to choose from [default: 2,3,4,5 for wl-et; 3, or a converted folder's, for the others]
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_HEIGHT)))]
    #[arg(help_heading = "Trees")]
    height: Vec<u32>,
    /// How long to search for a lower entropy [default: default]
    #[arg(long, value_parser = choice::<Effort>(), help_heading = "Trees")]
    effort: Option<Effort>,
    /// The algorithm [default: refined]
    #[arg(long, value_parser = choice::<Method>(), help_heading = "Trees")]
    method: Option<Method>,
    /// What a leaf's label is made of
    #[arg(long, value_parser = choice::<Leaves>(), default_value = "both", help_heading = "Trees")]
    leaves: Leaves,
    /// Leave out the nodes' continuous attributes
    #[arg(long)]
    no_attributes: bool,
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
    /// Whether a model may read the nodes' attributes.
    pub attributes: bool,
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
            attributes: !self.no_attributes,
            class_weight: self.class_weight.clone(),
            seed: self.seed,
            workers: self.workers.count(),
        }
    }

    pub fn model(&self) -> ModelKind {
        let implied = if self.wl_et.are_given() || self.height.len() > 1 { ModelKind::WlEt } else { ModelKind::Auto };
        self.model.unwrap_or(implied)
    }

    pub fn approach(&self, shared: &Shared) -> anyhow::Result<Approach> {
        let model = self.model();
        if model != ModelKind::WlEt {
            self.wl_et.check_unused()?;
        }
        if let Some(kind) = model.network() {
            return Ok(Approach::Grid(self.network.learner(kind, shared)?));
        }
        self.network.check_unused()?;
        let kind = match model {
            ModelKind::WlEt => return Ok(Approach::Grid(self.wl_et.learner(shared)?)),
            _ if self.height.len() > 1 => return Err(Usage("this model takes one --height".into()).into()),
            ModelKind::Wl => EnsembleKind::Wl,
            ModelKind::Blind => EnsembleKind::Blind,
            _ => EnsembleKind::Auto,
        };
        Ok(Approach::Ensemble(EnsembleOptions { kind, ..self.ensemble(shared) }))
    }

    /// The options of `auto`.
    pub fn ensemble(&self, shared: &Shared) -> EnsembleOptions {
        EnsembleOptions {
            kind: EnsembleKind::Auto,
            trees: TreeSettings { height: self.height.first().copied().unwrap_or(shared.trees.height), ..shared.trees },
            leaves: self.leaves,
            attributes: shared.attributes,
            cache_bytes: self.wl_et.cache_bytes(),
        }
    }

    /// The input's name without its folders, which a model that is passed on should not give away.
    pub fn data_name(&self) -> String {
        let path = self.input.input.as_deref().filter(|path| path.as_os_str() != "-");
        path.map_or("standard input".into(), |path| path.file_name().unwrap_or(path.as_os_str()).display().to_string())
    }
}
