//! A generated table of molecules with several kinds of column.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::Folder;

/// One for each of the series.
const RINGS: [&str; 8] = ["", "C1CC1", "C1CCC1", "C1CCCC1", "c1ccccc1", "c1ccncc1", "C1CCOC1", "C1CCCCCC1"];

#[derive(Clone)]
pub struct Assay {
    pub smiles: String,
    pub series: usize,
    /// Follows the oxygens, with noise.
    pub solubility: f64,
    /// Rare, and follows the sulphurs. A fifth are missing.
    pub toxic: Option<bool>,
    /// Follows the length.
    pub size: &'static str,
    pub split: &'static str,
}

pub fn assays(count: usize) -> Vec<Assay> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let assay = |row: usize| {
        let length = random.random_range(3..12);
        let chain: String = (0..length).map(|_| b"CCCCCNOOOS"[random.random_range(0..10)] as char).collect();
        let count = |atom| chain.matches(atom).count() as f64;
        let series = random.random_range(0..RINGS.len());
        let is_toxic = count('S') + random.random_range(0.0..1.3) > 2.1;
        Assay {
            smiles: format!("{}C{chain}", RINGS[series]),
            series,
            solubility: 100.0 + 10.0 * count('O') + random.random_range(-3.0..3.0),
            toxic: random.random_bool(0.8).then_some(is_toxic),
            size: ["small", "medium", "large"][(length + random.random_range(0..2) - 3).min(8) / 3],
            split: ["train", "train", "train", "valid", "test"][row % 5],
        }
    };
    (0..count).map(assay).collect()
}

impl Folder {
    /// A folder whose `assays.csv` has so many rows.
    pub fn with_assays(count: usize) -> Self {
        let folder = Self::with([]);
        folder.write_assays("assays.csv", &assays(count));
        folder
    }

    pub fn write_assays(&self, name: &str, assays: &[Assay]) {
        let mut table = String::from("smiles,split,series,solubility,toxic,size\n");
        for Assay { smiles, series, solubility, toxic, size, split } in assays {
            let toxic = toxic.map_or(String::new(), |toxic| u8::from(toxic).to_string());
            table += &format!("{smiles},{split},s{series},{solubility:.3},{toxic},{size}\n");
        }
        self.write(name, table);
    }
}
