//! A molecule as a JSON object with `smiles` or `sdf`, or as a bare message.

use serde_json::value::RawValue;

use super::literal::without_nan;
use super::values::{Entries, Ignored};
use crate::graph::{Listed, Record};
use crate::source::molecules::{Described, sdf, skeleton, smi};
use crate::source::tables::words;
use crate::table::Rules;

/// An object with one of these is a graph, whatever else it has.
const EDGES: [&str; 3] = ["edges", "edge_index", "links"];

/// What was read, and the id, which a bad record may have too.
pub(super) struct Reading {
    pub id: Option<String>,
    pub read: Result<(Record, Listed), String>,
}

impl Reading {
    fn of_smiles(smiles: &[u8], described: Described, index: u64) -> Self {
        let id = described.id.clone();
        Self { id, read: skeleton(smiles).and_then(|skeleton| described.into_record(skeleton, index)) }
    }

    fn of_sdf(record: &[u8], mut described: Described, index: u64, rules: &Rules) -> Self {
        let read = sdf::read(record, index, rules, &mut described);
        Self { id: described.id, read }
    }
}

/// A scalar as a cell would spell it. `None` for a list or an object.
fn text(value: &RawValue) -> Option<String> {
    match value.get().as_bytes() {
        [b'[' | b'{', ..] => None,
        [b'"', ..] => serde_json::from_str(value.get()).ok(),
        b"null" => Some(String::new()),
        _ => Some(value.get().to_owned()),
    }
}

/// `None` if `row` is no object with a molecule.
pub(super) fn read_object(row: &[u8], index: u64, rules: &Rules, ignored: &mut Ignored) -> Option<Reading> {
    let nan_free = without_nan(row);
    let Entries::<&RawValue>(mut entries) = serde_json::from_slice(nan_free.as_deref().unwrap_or(row)).ok()?;
    let position = |field| entries.iter().position(|(name, _)| rules.field(&name.to_lowercase()) == Some(field));
    if !rules.names_smiles() && EDGES.into_iter().any(|field| position(field).is_some()) {
        return None;
    }
    let guessed = || {
        let names = entries.iter().map(|(name, _)| if rules.ignores(&name.to_lowercase()) { "" } else { name });
        words::smiles_column(names).filter(|_| !rules.names_smiles())
    };
    let smiles = position("smiles").or_else(guessed);
    let structure = entries.remove(smiles.or(position("sdf"))?);
    let mut described = Described::new(rules);
    for (name, value) in &entries {
        let numbers = || serde_json::from_str::<Vec<Option<f64>>>(value.get()).ok();
        if let Some(text) = text(value) {
            described.add(name, &text, rules);
        } else if let ("y" | "targets", Some(targets)) = (name.as_str(), numbers()) {
            described.targets = Some(targets.into_iter().map(|target| target.unwrap_or(f64::NAN)).collect());
        } else {
            ignored.add(&name.to_lowercase());
        }
    }
    Some(match text(structure.1) {
        None => Reading { id: described.id, read: Err(format!("`{}` is not text", structure.0)) },
        Some(text) if smiles.is_some() => Reading::of_smiles(text.as_bytes(), described, index),
        Some(text) => Reading::of_sdf(text.as_bytes(), described, index, rules),
    })
}

/// A message that is no JSON, as a record of an SDF file or a line of a `.smi` file.
pub(super) fn read_bare(message: &[u8], index: u64, rules: &Rules) -> Reading {
    let mut described = Described::new(rules);
    if sdf::is_sdf(message) {
        return match sdf::records(message).count() {
            1 => Reading::of_sdf(message, described, index, rules),
            count => Reading { id: None, read: Err(format!("it holds {count} SDF records, and may hold one")) },
        };
    }
    let cells = smi::split(message.trim_ascii(), 2);
    described.id = cells.get(1).filter(|name| !name.is_empty()).map(|name| String::from_utf8_lossy(name).into_owned());
    Reading::of_smiles(cells[0], described, index)
}
