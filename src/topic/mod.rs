//! A Kafka topic, as a source and a sink both reach it.

#[cfg(feature = "kafka")]
pub mod client;

use std::collections::BTreeMap;
use std::fmt;

/// A Kafka topic, and librdkafka's settings for reaching it.
#[derive(Clone)]
pub struct Topic {
    pub name: String,
    pub settings: BTreeMap<String, String>,
}

impl Topic {
    #[cfg(not(feature = "kafka"))]
    pub const NOT_BUILT: &str = "this entrotree was built without Kafka: build it with --features kafka";

    /// Checks one of librdkafka's settings. The message never holds the value, which may be a secret.
    pub fn check_setting(key: &str, value: &str) -> Result<(), String> {
        #[cfg(feature = "kafka")]
        return client::check_setting(key, value);
        #[cfg(not(feature = "kafka"))]
        Err((Self::NOT_BUILT.to_owned(), key, value).0)
    }
}

impl fmt::Debug for Topic {
    /// The settings may hold secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Topic").field("name", &self.name).finish_non_exhaustive()
    }
}

#[cfg(feature = "kafka")]
impl Topic {
    /// The user's settings over `defaults`.
    pub fn config(&self, defaults: &[(&str, &str)]) -> rdkafka::ClientConfig {
        // A misspelt topic must be an error, and not a new topic that nobody reads.
        let common = [("client.id", "entrotree"), ("allow.auto.create.topics", "false")];
        let defaults = common.iter().chain(defaults).map(|&(key, value)| (key.into(), value.into()));
        defaults.chain(self.settings.clone()).collect()
    }

    /// How long a request may take.
    pub fn patience(&self) -> std::time::Duration {
        let milliseconds = self.settings.get("socket.timeout.ms").and_then(|ms| ms.parse().ok());
        std::time::Duration::from_millis(milliseconds.unwrap_or(20_000))
    }
}
