//! How messages name options.

/// An option that cannot be used as it was given.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum OptionError {
    #[error("`{option}`: {cause}")]
    Invalid { option: String, cause: String },
    /// It does not go with the other options.
    #[error("`{option}` {rule}")]
    Misplaced { option: String, rule: String },
    #[error("`{option}` is needed")]
    Missing { option: String },
}

impl OptionError {
    pub(crate) fn invalid(option: &str, cause: impl Into<String>) -> Self {
        Self::Invalid { option: option.into(), cause: cause.into() }
    }

    pub(crate) fn misplaced(option: &str, rule: impl Into<String>) -> Self {
        Self::Misplaced { option: option.into(), rule: rule.into() }
    }

    /// The option at fault, such as `batch_size`.
    pub fn option(&self) -> &str {
        let (Self::Invalid { option, .. } | Self::Misplaced { option, .. } | Self::Missing { option }) = self;
        option
    }
}

/// `message`, with each option's name as `spell` gives it. What `spell` does not know stays as it is.
pub(crate) fn respell(message: &str, spell: impl Fn(&str) -> Option<String>) -> String {
    let mut spelled = String::new();
    let mut rest = message;
    while let Some((before, opened)) = rest.split_once('`')
        && let Some((quoted, after)) = opened.split_once('`')
    {
        let (name, value) = quoted.split_once(" =").unwrap_or((quoted, ""));
        spelled += before;
        spelled += &spell(name).map_or_else(|| format!("`{quoted}`"), |name| name + value);
        rest = after;
    }
    spelled + rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_known_names_are_respelled() {
        let spell = |name: &str| (name == "hops").then(|| format!("--{name}"));
        let spelled = super::respell("lower `hops`, pass `hops = dense`, run `evaluate` `", spell);
        assert_eq!(spelled, "lower --hops, pass --hops dense, run `evaluate` `");
    }
}
