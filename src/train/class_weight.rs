//! How much a mistake on each class counts.

use std::str::FromStr;

use super::TrainError;

/// The weight of each class in the loss and in the choice of settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ClassWeight {
    #[default]
    Equal,
    /// Inverse to the class's share of the training graphs.
    Balanced,
    /// By name. Other classes have weight 1.
    Given(Vec<(String, f64)>),
}

impl ClassWeight {
    /// The weights of the classes with these names and numbers of training graphs.
    pub fn weights(&self, names: &[String], sizes: &[usize]) -> Result<Vec<f64>, TrainError> {
        let mut weights = vec![1.0; names.len()];
        match self {
            Self::Equal => {}
            Self::Balanced => {
                let mean = sizes.iter().sum::<usize>() as f64 / sizes.iter().filter(|&&size| size > 0).count() as f64;
                weights = sizes.iter().map(|&size| mean / size.max(1) as f64).collect();
            }
            Self::Given(given) => {
                for (class, weight) in given {
                    let unknown = || TrainError::UnknownClass { class: class.clone(), known: names.to_vec() };
                    weights[names.iter().position(|name| name == class).ok_or_else(unknown)?] = *weight;
                }
            }
        }
        Ok(weights)
    }
}

impl FromStr for ClassWeight {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pair = |pair: &str| {
            let (class, weight) = pair.rsplit_once('=')?;
            let weight = weight.trim().parse().ok().filter(|weight| (1e-9..=1e9).contains(weight))?;
            Some((class.trim().to_owned(), weight))
        };
        match text {
            "equal" => Ok(Self::Equal),
            "balanced" => Ok(Self::Balanced),
            _ => (text.split(',').map(pair).collect::<Option<_>>().map(Self::Given))
                .ok_or("expected equal, balanced, or positive weights by class such as toxic=5,safe=1"),
        }
    }
}

impl std::fmt::Display for ClassWeight {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Equal => f.write_str("equal"),
            Self::Balanced => f.write_str("balanced"),
            Self::Given(given) => f.write_str(
                &given.iter().map(|(class, weight)| format!("{class}={weight}")).collect::<Vec<_>>().join(","),
            ),
        }
    }
}
