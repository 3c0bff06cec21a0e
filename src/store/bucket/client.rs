//! The connection to one bucket, and the patience that its requests get.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientConfigKey, RetryConfig};
use tokio::runtime::{Builder, Runtime};

use super::error;
use super::lease::Holding;
use crate::sync::lock;

/// How long a request is repeated once the bucket has answered, so that a job outlasts throttling or a short outage.
const PATIENCE: Duration = Duration::from_secs(120);

/// Before that, the address is more likely wrong.
const FIRST_PATIENCE: Duration = Duration::from_secs(3);

const LONGEST_PAUSE: Duration = Duration::from_secs(8);

const NO_KEYS: &str = "no keys are given: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for a public bucket \
                       AWS_SKIP_SIGNATURE=true, or for the machine's own role AWS_METADATA_ENDPOINT";

pub(super) struct Client {
    pub bucket: AmazonS3,
    runtime: Runtime,
    has_answered: AtomicBool,
    /// The locks that this process holds in the bucket.
    holdings: Mutex<Vec<Weak<Holding>>>,
}

/// Unless it is told where its keys are, the library asks the cloud's metadata address for them.
fn names_keys(settings: &AmazonS3Builder) -> bool {
    let is_given = |key| settings.get_config_value(&key).is_some();
    [Key::AccessKeyId, Key::WebIdentityTokenFile, Key::ContainerCredentialsRelativeUri, Key::MetadataEndpoint]
        .into_iter()
        .any(is_given)
        || is_given(Key::ContainerCredentialsFullUri) && is_given(Key::ContainerAuthorizationTokenFile)
        || settings.get_config_value(&Key::SkipSignature).is_some_and(|skips| skips.eq_ignore_ascii_case("true"))
}

fn check_endpoint(settings: &AmazonS3Builder) -> io::Result<()> {
    let value = |key| settings.get_config_value(&key).map(|value| value.to_lowercase());
    let allows_http = value(Key::Client(ClientConfigKey::AllowHttp)).is_some_and(|allows| allows != "false");
    match value(Key::S3Endpoint).or(value(Key::Endpoint)) {
        Some(endpoint) if endpoint.starts_with("http://") && !allows_http => {
            Err(io::Error::other("AWS_ENDPOINT_URL is not encrypted: use https://, or set AWS_ALLOW_HTTP=true"))
        }
        Some(endpoint) if !endpoint.starts_with("http://") && !endpoint.starts_with("https://") => {
            Err(io::Error::other("AWS_ENDPOINT_URL must start with https:// or http://"))
        }
        _ => Ok(()),
    }
}

impl Client {
    /// The client for the bucket of this name, under the `AWS_` variables as they are now.
    pub fn of(bucket: &str) -> io::Result<Arc<Self>> {
        static CLIENTS: Mutex<BTreeMap<String, Arc<Client>>> = Mutex::new(BTreeMap::new());
        let variables = std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_"));
        // A forked process has none of its parent's threads.
        let key = format!("{} {bucket} {:?}", std::process::id(), variables.collect::<Vec<_>>());
        let mut clients = lock(&CLIENTS);
        if !clients.contains_key(&key) {
            clients.insert(key.clone(), Self::connect(bucket)?.into());
        }
        Ok(clients[&key].clone())
    }

    fn connect(bucket: &str) -> io::Result<Self> {
        let settings = AmazonS3Builder::from_env();
        if !names_keys(&settings) {
            return Err(io::Error::other(NO_KEYS));
        }
        check_endpoint(&settings)?;
        // The library would not repeat a conditional write whose answer is lost, so `ask` does all the repeating.
        let bucket = settings
            .with_bucket_name(bucket)
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_disable_bulk_delete(true)
            .build()
            .map_err(error::to_io)?;
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        Ok(Self { bucket, runtime, has_answered: AtomicBool::default(), holdings: Mutex::default() })
    }

    /// Makes a request that changes nothing, or a lock.
    pub fn ask<T>(&self, request: impl AsyncFn() -> object_store::Result<T>) -> io::Result<T> {
        self.persist(request, || Ok(()))
    }

    /// Makes a request that changes the bucket, unless this process may have lost a lock there.
    pub fn change<T>(&self, request: impl AsyncFn() -> object_store::Result<T>) -> io::Result<T> {
        self.persist(request, || self.holdings().iter().try_for_each(|holding| holding.confirm()))
    }

    fn persist<T>(
        &self,
        request: impl AsyncFn() -> object_store::Result<T>,
        may_ask: impl Fn() -> io::Result<()>,
    ) -> io::Result<T> {
        let began = Instant::now();
        let mut pause = Duration::from_millis(20);
        loop {
            may_ask()?;
            let patience = if self.has_answered.load(SeqCst) { PATIENCE } else { FIRST_PATIENCE };
            match self.runtime.block_on(request()) {
                Err(error) if error::may_pass(&error) && began.elapsed() < patience => {
                    std::thread::sleep(pause.mul_f64(rand::random_range(0.5..1.0)));
                    pause = (2 * pause).min(LONGEST_PAUSE).min(patience / 4);
                }
                result => return self.note(result.map_err(error::to_io)),
            }
        }
    }

    /// A caller may take a question that failed for a "no". So after a failure, nothing is written under today's locks.
    fn note<T>(&self, result: io::Result<T>) -> io::Result<T> {
        match &result {
            Err(error) if error.kind() == io::ErrorKind::Other => {
                self.holdings().iter().for_each(|holding| holding.lose(error.to_string()));
            }
            _ => self.has_answered.store(true, SeqCst),
        }
        result
    }

    pub fn hold(&self, holding: &Arc<Holding>) {
        let mut holdings = lock(&self.holdings);
        holdings.retain(|held| held.strong_count() > 0);
        holdings.push(Arc::downgrade(holding));
    }

    fn holdings(&self) -> Vec<Arc<Holding>> {
        lock(&self.holdings).iter().filter_map(Weak::upgrade).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_must_have_a_named_source() {
        assert!(!names_keys(&AmazonS3Builder::new()));
        assert!(!names_keys(&AmazonS3Builder::new().with_skip_signature(false)));
        assert!(names_keys(&AmazonS3Builder::new().with_skip_signature(true)));
        assert!(names_keys(&AmazonS3Builder::new().with_access_key_id("name")));
    }
}
