//! What the user's options and a file's place change about the fields of its graphs.

use super::fields::{Fields, Scalar};
use crate::graph::Repeats;

#[derive(Default)]
pub(crate) struct Rules {
    pub repeats: Repeats,
    /// Names in lower case, and the field that each stands for, if any.
    pub renamed: Vec<(String, Option<&'static str>)>,
    /// Fields that all of the file's graphs share, with their values.
    pub given: Vec<(String, String)>,
}

impl Rules {
    pub fn rename(&mut self, name: &str, field: Option<&'static str>) {
        self.renamed.push((name.to_lowercase(), field));
    }

    /// Gives all graphs a value, as the folder of a partition does, if its name is a field's.
    pub fn give(&mut self, name: &str, value: String) {
        let name = name.to_lowercase();
        let field = self.field(&name).filter(|field| Fields::SCALARS.contains(field) && !value.is_empty());
        self.given.extend(field.map(str::to_owned).map(|field| (field, value)));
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
        for (field, value) in &self.given {
            // A value that is no good leaves its field unset.
            _ = fields.set_scalar(field, Scalar::Name(value.clone()));
        }
        fields
    }
}
