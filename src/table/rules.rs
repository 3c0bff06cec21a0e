//! What the user's options and a file's place change about the fields of its graphs.

use super::fields::{Fields, Scalar};
use crate::graph::{Property, Repeats};

#[derive(Default)]
pub(crate) struct Rules {
    pub repeats: Repeats,
    /// Names in lower case, and the field that each stands for, if any.
    pub renamed: Vec<(String, Option<&'static str>)>,
    /// What all of the file's graphs share, as the folders of a partition name it.
    pub keys: Vec<(String, String)>,
}

impl Rules {
    pub fn rename(&mut self, name: &str, field: Option<&'static str>) {
        self.renamed.push((name.to_lowercase(), field));
    }

    /// Whether the user has asked to drop `name`, which is in lower case.
    pub fn ignores(&self, name: &str) -> bool {
        self.renamed.iter().any(|(renamed, field)| renamed == name && field.is_none())
    }

    /// Whether the user has said which field holds SMILES.
    pub fn names_smiles(&self) -> bool {
        self.renamed.iter().any(|&(_, field)| field == Some("smiles"))
    }

    /// The field that `name`, in lower case, stands for. `None` if it is ignored, or another name has taken its field.
    #[inline]
    pub fn field<'a>(&self, name: &'a str) -> Option<&'a str> {
        match self.renamed.iter().find(|(renamed, _)| renamed == name) {
            Some(&(_, field)) => field,
            None => self.renamed.iter().all(|&(_, field)| field != Some(name)).then_some(name),
        }
    }

    /// A graph's fields before its own are read.
    pub fn fields(&self) -> Fields {
        let mut fields = Fields::default();
        fields.repeats = self.repeats;
        for (name, value) in &self.keys {
            let lower = name.to_lowercase();
            match self.field(&lower).filter(|field| Fields::SCALARS.contains(field)) {
                Some(_) if value.is_empty() => {}
                // A value that is no good leaves its field unset.
                Some(field) => _ = fields.set_scalar(field, Scalar::Name(value.clone())),
                None if self.ignores(&lower) => {}
                None => fields.properties.push((name.clone(), Property::parse(value))),
            }
        }
        fields
    }
}
