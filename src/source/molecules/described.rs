//! A molecule with what its source says about it.

use crate::graph::{Listed, Properties, Property, Record, check_id, is_missing};
use crate::molecule::Skeleton;
use crate::source::error::quote;
use crate::source::{numbers, values};
use crate::table::Rules;

/// The molecule in a cell.
pub(in crate::source) fn skeleton(cell: &[u8]) -> Result<Skeleton, String> {
    let smiles = values::text(cell)?;
    if is_missing(smiles.trim()) {
        return Err("its SMILES is missing".to_owned());
    }
    Skeleton::from_smiles(smiles).map_err(|cause| format!("the SMILES {} is invalid: {cause}", quote(cell)))
}

/// Gives `known` its graph.
pub(super) fn record(known: Record, skeleton: Skeleton) -> Result<(Record, Listed), String> {
    check_id(&known.id)?;
    let Skeleton { graph, node_names, has_excess_bonds } = skeleton;
    let listed = Listed { has_excess_bonds, ..graph.edges().len().into() };
    Ok((Record { graph, node_names, ..known }, listed))
}

/// The fields of a molecule that names them itself, as a JSON object and an SDF record do.
#[derive(Default)]
pub(in crate::source) struct Described {
    pub id: Option<String>,
    pub targets: Option<Vec<f64>>,
    class: Option<String>,
    properties: Vec<(String, Property)>,
}

impl Described {
    /// With the fields that all of a file's molecules share.
    pub fn new(rules: &Rules) -> Self {
        let mut described = Self::default();
        rules.keys.iter().for_each(|(name, value)| described.add(name, value, rules));
        described
    }

    pub fn add(&mut self, name: &str, text: &str, rules: &Rules) {
        let lower = name.to_lowercase();
        match rules.field(&lower) {
            Some("id") => {
                self.id = (!text.is_empty()).then(|| text.to_owned()).or(self.id.take());
                return;
            }
            Some("class") => self.class = numbers::class(text.trim().as_bytes()).ok().flatten(),
            None if rules.ignores(&lower) => return,
            _ => {}
        }
        self.properties.push((name.to_owned(), Property::parse(text)));
    }

    pub fn into_record(self, skeleton: Skeleton, index: u64) -> Result<(Record, Listed), String> {
        let known = Record {
            id: self.id.unwrap_or_else(|| (index + 1).to_string()),
            index,
            class: self.class,
            targets: self.targets,
            properties: Properties::from_iter(self.properties),
            ..Record::default()
        };
        record(known, skeleton)
    }
}
