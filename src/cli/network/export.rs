//! `entrotree export`.

use std::path::PathBuf;

use anyhow::bail;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::cli::table::{Flags, Selection, with_flags};
use crate::cli::{Usage, note};
use crate::model::network::{Architecture, DESIGN_FILE, Design, Encoding, GRAPH_FILE, Trained};
use crate::model::{self, Classifier, Files, Model};
use crate::onnx::Head;
use crate::sink::WholeFile;
use crate::train::{ModelSpec, networks};

const TRAINING_FILE: &str = "training.onnx";

#[derive(clap::Args)]
#[command(after_help = "Example: entrotree export --model etl --height 3 -o graphs")]
pub struct ExportArgs {
    /// A trained model's folder [default: an untrained network of the shape that the options give]
    #[arg(value_name = "MODEL")]
    #[arg(conflicts_with_all = ["model", "labels", "degrees", "classes"])]
    trained: Option<PathBuf>,
    /// The folder for training.onnx, model.onnx and network.json
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace those files if they are there
    #[arg(long)]
    overwrite: bool,
    /// The kind of network
    #[arg(long, value_parser = networks::ALL.map(|network| network.name), default_value = "etl")]
    model: String,
    /// The number of node labels, counted from 0
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(..=250_000))]
    labels: u32,
    /// The number of degrees, counted from 0
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(..=250_000))]
    degrees: u32,
    /// The number of classes
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u16).range(2..=1000))]
    classes: u16,
    #[command(flatten)]
    shape: Flags<ModelSpec, Shaping>,
}

/// The options that shape a network.
struct Shaping;

impl Selection for Shaping {
    fn takes(option: &str) -> bool {
        networks::ALL.iter().any(|network| network.shape_options.contains(&option))
    }
}

impl ExportArgs {
    pub fn run(self) -> anyhow::Result<()> {
        let mut files = match &self.trained {
            Some(_) if self.shape.options != ModelSpec::default() => {
                return Err(Usage("a trained MODEL cannot be used with options that shape a network".into()).into());
            }
            Some(path) => Model::load(path)?.files()?,
            None => self.untrained()?,
        };
        if !files.contains_key(GRAPH_FILE) {
            bail!("only neural models have ONNX graphs to export");
        }
        let design = Design::read(&files).map_err(anyhow::Error::from_boxed)?;
        files.insert(TRAINING_FILE.into(), design.network().training_graph());

        if model::is_model(&self.output) {
            bail!("{} is a model's folder; choose another", self.output.display());
        }
        let paths = [TRAINING_FILE, GRAPH_FILE, DESIGN_FILE].map(|name| (self.output.join(name), &files[name]));
        // Files that are already right are what an interrupted export leaves.
        let differs = |(path, bytes): &&(PathBuf, &Vec<u8>)| crate::store::read(path).is_ok_and(|old| old != **bytes);
        if let Some((path, _)) = paths.iter().find(differs).filter(|_| !self.overwrite) {
            bail!("{} exists; pass --overwrite to replace it", path.display());
        }
        for (path, bytes) in paths {
            let mut file = WholeFile::create(&path, true)?;
            file.write(|out| out.write_all(bytes))?;
            file.finish()?;
            note(format_args!("wrote {}", path.display()));
        }
        Ok(())
    }

    fn untrained(&self) -> anyhow::Result<Files> {
        let spec = ModelSpec { model: Some(self.model.clone()), ..self.shape.options.clone() };
        spec.check().map_err(|error| Usage(with_flags(&error.to_string())))?;
        let network = networks::ALL.iter().find(|network| network.name == self.model).expect("clap has checked it");
        let Ok([architecture]) = <[_; 1]>::try_from(network.untrained(&spec)) else {
            return Err(Usage("export takes one value for each option".into()).into());
        };
        if matches!(&architecture, Architecture::StructPool(pool) if pool.pooling_rate.is_some()) {
            return Err(Usage("--pooling-rate needs training graphs; pass --clusters".into()).into());
        }
        let encoding = Encoding::numbered(self.labels, self.degrees);
        let encoding = encoding.ok_or(Usage("--labels and --degrees cannot both be 0".into()))?;
        let design = Design { architecture, heads: vec![Head::Classes(self.classes.into())].into(), encoding };
        let start = design.network().start(&mut ChaCha8Rng::seed_from_u64(0));
        Trained::new(design, start.weights(), Files::new()).files().map_err(anyhow::Error::from_boxed)
    }
}
