//! How much a mistake on each class counts.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::error::TrainError;
use crate::model::Task;
use crate::options::OptionError;

const EXPECTED: &str = "expected equal, balanced, or positive weights by class such as toxic=5,safe=1";

/// The weight of each class in the loss and in the choice of settings. It is serialised as the command takes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ClassWeight {
    /// 1 for every class.
    #[default]
    Equal,
    /// Inverse to the class's share of the training graphs.
    Balanced,
    /// By name, from 10⁻⁹ to 10⁹. Other classes have weight 1. A name counts in every target that has it.
    Given(Vec<(String, f64)>),
}

impl ClassWeight {
    pub(super) fn check(&self) -> Result<(), OptionError> {
        match self {
            Self::Given(given) if !given.iter().all(|(_, weight)| (1e-9..=1e9).contains(weight)) => {
                Err(OptionError::invalid("class_weight", EXPECTED))
            }
            _ => Ok(()),
        }
    }

    /// A weight for each place in a row of scores, given the number of training graphs for each. A number's is 1.
    pub(super) fn weights(&self, task: &Task, counts: &[usize]) -> Result<Vec<f64>, TrainError> {
        let mut weights = vec![1.0; task.outputs()];
        match self {
            Self::Equal => {}
            Self::Balanced => {
                for column in task.columns().filter(|column| column.classes.is_some()) {
                    let sizes = &counts[column.scores.clone()];
                    let present = sizes.iter().filter(|&&size| size > 0).count();
                    let mean = sizes.iter().sum::<usize>().max(1) as f64 / present.max(1) as f64;
                    column.scores.for_each(|output| weights[output] = mean / counts[output].max(1) as f64);
                }
            }
            Self::Given(given) => {
                let classes =
                    || task.columns().flat_map(|column| column.classes.into_iter().flatten().zip(column.scores));
                for (class, weight) in given {
                    let outputs: Vec<_> = classes().filter(|(name, _)| *name == class).collect();
                    if outputs.is_empty() {
                        let known = BTreeSet::from_iter(classes().map(|(name, _)| name.clone()));
                        return Err(TrainError::UnknownClass { class: class.clone(), known: Vec::from_iter(known) });
                    }
                    outputs.into_iter().for_each(|(_, output)| weights[output] = *weight);
                }
            }
        }
        Ok(weights)
    }
}

impl FromStr for ClassWeight {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "equal" => Ok(Self::Equal),
            "balanced" => Ok(Self::Balanced),
            _ => pairs(text).map(Self::Given).ok_or(EXPECTED),
        }
    }
}

/// A class's name may hold commas, so only one that follows a weight ends a pair.
fn pairs(text: &str) -> Option<Vec<(String, f64)>> {
    let mut pairs = Vec::new();
    let mut start = 0;
    for end in text.match_indices(',').map(|(at, _)| at).chain([text.len()]) {
        if let Some((class, weight)) = text[start..end].rsplit_once('=') {
            pairs.push((class.trim().to_owned(), weight.trim().parse().ok()?));
            start = end + 1;
        }
    }
    (start > text.len()).then_some(pairs)
}

impl fmt::Display for ClassWeight {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Equal => f.write_str("equal"),
            Self::Balanced => f.write_str("balanced"),
            Self::Given(given) => {
                let pairs: Vec<String> = given.iter().map(|(class, weight)| format!("{class}={weight}")).collect();
                f.write_str(&pairs.join(","))
            }
        }
    }
}

impl Serialize for ClassWeight {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ClassWeight {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Spelling {
            Text(String),
            Pairs(Vec<String>),
        }
        let text = match Spelling::deserialize(deserializer).map_err(|_| de::Error::custom(EXPECTED))? {
            Spelling::Text(text) => text,
            Spelling::Pairs(pairs) => pairs.join(","),
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_may_hold_commas() {
        assert_eq!(pairs("1,3-diene=2, a=0.5"), Some(vec![("1,3-diene".into(), 2.0), ("a".into(), 0.5)]));
        assert_eq!(["", "a", "a=2,", "a=2,b", "a=x,b=2"].map(pairs), [None, None, None, None, None]);
    }
}
