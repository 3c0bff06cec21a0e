//! Options from JSON, read as those of a command line are.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::options::{self, Entry, OptionError, Options, Value};
use crate::train::ModelSpec;
use crate::tree::{Effort, Method, Tree, TreeSettings};

/// The name of each of a model's options, with its help.
pub fn model_options() -> Vec<(&'static str, &'static str)> {
    ModelSpec::ALL.iter().map(|option| (option.name, option.help)).collect()
}

fn value(json: Json) -> Value {
    match json {
        Json::String(text) => Value::Text(text),
        Json::Array(items) => Value::List(items.into_iter().map(value).collect()),
        other => Value::Text(other.to_string()),
    }
}

/// Reads a `T` from a JSON object that has no other keys than its fields. A null is an option that is not given.
pub fn options<T: DeserializeOwned>(json: &str) -> Result<T, OptionError> {
    let object: serde_json::Map<_, _> =
        serde_json::from_str(json).map_err(|error| OptionError::invalid("options", error.to_string()))?;
    let given = object.into_iter().filter(|(_, json)| !json.is_null());
    let entries: Vec<Entry> = given.map(|(key, json)| Entry { key, line: 0, value: value(json) }).collect();
    let mut known = Vec::new();
    let read = options::read(&entries, &mut known)?;
    match entries.iter().find(|entry| !known.contains(&entry.key.as_str())) {
        Some(entry) => Err(OptionError::misplaced(&entry.key, format!("is not one of {}", known.join(", ")))),
        None => Ok(read),
    }
}

/// The default settings, but for those in `json`.
pub fn tree_settings(json: &str) -> Result<TreeSettings, OptionError> {
    #[derive(Deserialize)]
    struct Given {
        height: Option<u32>,
        method: Option<Method>,
        effort: Option<Effort>,
    }
    let Given { height, method, effort } = options(json)?;
    let settings = TreeSettings::default().with(height, method, effort);
    Tree::check_height(settings.height as usize).map_err(|error| OptionError::invalid("height", error.to_string()))?;
    Ok(settings)
}
