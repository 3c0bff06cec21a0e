//! The options that shape a network, and their defaults.

use super::options::{count, factor, share, vary};
use crate::cli::Usage;
use crate::cli::choice::choice;
use crate::model::network::{
    Architecture, Assignments, Backbone, DEFAULT_CLUSTERS, Etl, Gin, MAX_CLUSTERS, MIN_CLUSTERS, Pooling, StructPool,
};
use crate::tree::TreeSettings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum NetworkKind {
    Etl,
    Structpool,
    Gin,
}

/// Each option takes one value, or several to choose from.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Neural models")]
pub struct ShapeArgs {
    /// The width of the hidden layers; in StructPool and GIN, of the widest [default: 64]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = count(1..=4096))]
    hidden: Vec<usize>,
    /// The share of the classifier's inputs that each training step drops [default: 0.5]
    #[arg(long, value_name = "SHARE", value_delimiter = ',', value_parser = share)]
    dropout: Vec<f64>,
    /// What the classifier reads of ETL's levels [default: sum]
    #[arg(long, value_parser = choice::<Pooling>(), value_delimiter = ',')]
    pooling: Vec<Pooling>,
    /// The message-passing layers of GIN, or of StructPool before its first pooling [default: 3]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = count(1..=16))]
    layers: Vec<usize>,
    /// The kind of message-passing layer [default: gcn]
    #[arg(long, value_parser = choice::<Backbone>(), value_delimiter = ',', help_heading = "StructPool")]
    backbone: Vec<Backbone>,
    /// The number of poolings; each one after the first halves the clusters [default: 1]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = count(1..=3), help_heading = "StructPool")]
    blocks: Vec<usize>,
    /// The number of clusters, k [default: 16]
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = "StructPool")]
    #[arg(value_parser = count(MIN_CLUSTERS as u64..=MAX_CLUSTERS as u64))]
    clusters: Vec<usize>,
    /// Take as many clusters as this share of the training graphs have nodes at most
    #[arg(long, value_name = "SHARE", value_delimiter = ',', value_parser = factor, help_heading = "StructPool")]
    #[arg(conflicts_with = "clusters")]
    pooling_rate: Vec<f64>,
    /// The rounds of the mean-field approximation; 0 leaves out the pairwise energy [default: 5]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = count(..=50), help_heading = "StructPool")]
    iterations: Vec<usize>,
    /// Only nodes within this many hops sway each other's clusters; `dense` is all [default: dense]
    #[arg(long, value_name = "N|dense", value_delimiter = ',', value_parser = hops, help_heading = "StructPool")]
    hops: Vec<Hops>,
    /// How a node is shared among the clusters [default: soft]
    #[arg(long, value_parser = choice::<Assignments>(), value_delimiter = ',', help_heading = "StructPool")]
    assignments: Vec<Assignments>,
}

/// None for the dense CRF.
type Hops = Option<usize>;

fn hops(text: &str) -> Result<Hops, &'static str> {
    match text.trim() {
        "dense" => Ok(None),
        number => number.parse().ok().filter(|&hops| hops > 0).map(Some).ok_or("expected a positive number or `dense`"),
    }
}

impl ShapeArgs {
    /// Every combination of the given values, and for ETL on each of `trees`.
    pub fn architectures(&self, kind: NetworkKind, trees: &[TreeSettings]) -> Result<Vec<Architecture>, Usage> {
        self.check(kind)?;
        let (layers, hidden, dropout) = (3, 64, 0.5);
        Ok(match kind {
            NetworkKind::Etl => {
                let all = trees.iter().map(|&tree| Etl { tree, hidden, pooling: Pooling::Sum, dropout });
                let all = vary(all.collect(), &self.hidden, |etl| &mut etl.hidden);
                let all = vary(all, &self.pooling, |etl| &mut etl.pooling);
                vary(all, &self.dropout, |etl| &mut etl.dropout).into_iter().map(Architecture::Etl).collect()
            }
            NetworkKind::Gin => {
                let all = vary(vec![Gin { layers, hidden, dropout }], &self.layers, |gin| &mut gin.layers);
                let all = vary(all, &self.hidden, |gin| &mut gin.hidden);
                vary(all, &self.dropout, |gin| &mut gin.dropout).into_iter().map(Architecture::Gin).collect()
            }
            NetworkKind::Structpool => {
                let pool = StructPool {
                    backbone: Backbone::Gcn,
                    layers,
                    hidden,
                    blocks: 1,
                    clusters: self.pooling_rate.is_empty().then_some(DEFAULT_CLUSTERS),
                    pooling_rate: None,
                    iterations: 5,
                    hops: None,
                    assignments: Assignments::Soft,
                    dropout,
                };
                let all = vary(vec![pool], &self.backbone, |pool| &mut pool.backbone);
                let all = vary(all, &self.layers, |pool| &mut pool.layers);
                let all = vary(all, &self.hidden, |pool| &mut pool.hidden);
                let all = vary(all, &self.blocks, |pool| &mut pool.blocks);
                let all = vary(all, &self.clusters, |pool| pool.clusters.insert(0));
                let all = vary(all, &self.pooling_rate, |pool| pool.pooling_rate.insert(0.0));
                let all = vary(all, &self.iterations, |pool| &mut pool.iterations);
                let all = vary(all, &self.hops, |pool| &mut pool.hops);
                let all = vary(all, &self.assignments, |pool| &mut pool.assignments);
                vary(all, &self.dropout, |pool| &mut pool.dropout).into_iter().map(Architecture::StructPool).collect()
            }
        })
    }

    /// Checks that no option was given that this kind of network would ignore.
    fn check(&self, kind: NetworkKind) -> Result<(), Usage> {
        let structpool = [
            ("--backbone", self.backbone.len()),
            ("--blocks", self.blocks.len()),
            ("--clusters", self.clusters.len()),
            ("--pooling-rate", self.pooling_rate.len()),
            ("--iterations", self.iterations.len()),
            ("--hops", self.hops.len()),
            ("--assignments", self.assignments.len()),
        ];
        let misplaced = |option, models| Err(Usage(format!("{option} belongs to --model {models}")));
        match structpool.into_iter().find(|option| option.1 > 0) {
            Some((option, _)) if kind != NetworkKind::Structpool => misplaced(option, "structpool"),
            _ if kind != NetworkKind::Etl && !self.pooling.is_empty() => misplaced("--pooling", "etl"),
            _ if kind == NetworkKind::Etl && !self.layers.is_empty() => misplaced("--layers", "structpool or gin"),
            _ => Ok(()),
        }
    }
}
