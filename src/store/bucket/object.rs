//! One name in a bucket, which may be an object or the start of other names.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};

use super::client::Client;
use crate::store::facts::{Facts, Kind};
use crate::store::{if_present, is_in_bucket};

#[derive(Clone)]
pub struct Object {
    pub(super) client: Arc<Client>,
    pub(super) key: Key,
}

/// An object's bytes, and the tag that changes whenever they do.
pub struct Tagged {
    pub bytes: Bytes,
    pub tag: String,
}

/// What lies directly under a name.
pub struct Listing {
    /// With their sizes.
    pub objects: Vec<(String, u64)>,
    pub folders: Vec<String>,
}

fn facts_of(meta: ObjectMeta) -> Facts {
    // A listing and an object's own header give its time to different precisions, and the tag says more.
    Facts { kind: Kind::File, size: meta.size, modified: None, tag: meta.e_tag.map(Into::into) }
}

impl Object {
    /// `None` if `path` is on disk.
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        let Some(address) = path.to_str().filter(|_| is_in_bucket(path)) else { return Ok(None) };
        let invalid = |cause| io::Error::new(ErrorKind::InvalidInput, cause);
        let inner =
            address.strip_prefix("s3://").ok_or(invalid("the only addresses that are read start with s3://"))?;
        let (bucket, key) = inner.split_once('/').unwrap_or((inner, ""));
        if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
            return Err(invalid("it names no bucket: write s3://bucket/prefix"));
        }
        let key = Key::parse(key).map_err(|_| invalid("a name in a bucket cannot have an empty part, . or .."))?;
        Ok(Some(Self { client: Client::of(bucket)?, key }))
    }

    /// Those of the object of this name, and not of a folder.
    pub fn own_facts(&self) -> io::Result<Facts> {
        if self.key.is_root() {
            return Err(ErrorKind::NotFound.into());
        }
        self.client.ask(async || self.client.bucket.head(&self.key).await).map(facts_of)
    }

    pub fn facts(&self) -> io::Result<Facts> {
        if let Some(facts) = if_present(self.own_facts())? {
            return Ok(facts);
        }
        match self.client.ask(async || self.client.bucket.list(Some(&self.key)).try_next().await)? {
            Some(_) => Ok(Facts { kind: Kind::Folder, ..Facts::default() }),
            None => Err(io::Error::new(ErrorKind::NotFound, "the bucket has nothing of this name")),
        }
    }

    fn inner(&self, key: &Key) -> String {
        key.as_ref().strip_prefix(self.key.as_ref()).unwrap_or_default().trim_start_matches('/').to_owned()
    }

    /// The library follows a listing's pages.
    pub fn list(&self) -> io::Result<Listing> {
        let found = self.client.ask(async || self.client.bucket.list_with_delimiter(Some(&self.key)).await)?;
        let objects = found.objects.iter().map(|meta| (self.inner(&meta.location), meta.size));
        Ok(Listing {
            // Consoles mark a folder by an object of the folder's own name.
            objects: objects.filter(|(name, _)| !name.is_empty()).collect(),
            folders: found.common_prefixes.iter().map(|key| self.inner(key)).collect(),
        })
    }

    /// Every object under this name, however deep, with its path from here.
    pub fn list_deep(&self) -> io::Result<Vec<(String, Facts)>> {
        let all: Vec<_> = self.client.ask(async || self.client.bucket.list(Some(&self.key)).try_collect().await)?;
        Ok(all.into_iter().map(|meta| (self.inner(&meta.location), facts_of(meta))).collect())
    }

    pub fn get(&self) -> io::Result<Tagged> {
        self.client.ask(async || {
            let found = self.client.bucket.get(&self.key).await?;
            let tag = found.meta.e_tag.clone().unwrap_or_default();
            Ok(Tagged { bytes: found.bytes().await?, tag })
        })
    }

    /// Fails if the object is no longer the one with `tag`.
    pub fn get_range(&self, range: Range<u64>, tag: Option<&str>) -> io::Result<Bytes> {
        let options = GetOptions::new().with_range(Some(range)).with_if_match(tag);
        self.client.ask(async || self.client.bucket.get_opts(&self.key, options.clone()).await?.bytes().await)
    }

    pub(super) fn put(&self, bytes: &Bytes) -> io::Result<()> {
        self.client.change(async || self.client.bucket.put(&self.key, bytes.clone().into()).await.map(drop))
    }

    /// Writes only if the object has the `expected` tag, or without one if there is none. Returns the new tag, or `None`
    /// if another writer has come first.
    pub fn put_if(&self, bytes: &Bytes, expected: Option<&str>) -> io::Result<Option<String>> {
        self.settle(bytes, self.client.change(async || self.request_if(bytes, expected).await))
    }

    /// The same for a lock, which needs no other.
    pub(super) fn put_lock_if(&self, bytes: &Bytes, expected: Option<&str>) -> io::Result<Option<String>> {
        self.settle(bytes, self.client.ask(async || self.request_if(bytes, expected).await))
    }

    async fn request_if(&self, bytes: &Bytes, expected: Option<&str>) -> object_store::Result<String> {
        let update = |tag: &str| PutMode::Update(UpdateVersion { e_tag: Some(tag.into()), version: None });
        let mode = expected.map_or(PutMode::Create, update);
        Ok(self.client.bucket.put_opts(&self.key, bytes.clone().into(), mode.into()).await?.e_tag.unwrap_or_default())
    }

    /// A write whose answer was lost is refused when it is repeated. The object then shows whose write it was.
    fn settle(&self, bytes: &Bytes, answer: io::Result<String>) -> io::Result<Option<String>> {
        match answer {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Ok(if_present(self.get())?.filter(|found| found.bytes == bytes).map(|found| found.tag))
            }
            answer => answer.map(Some),
        }
    }

    /// The server makes the copy.
    pub fn copy_to(&self, other: &Self) -> io::Result<()> {
        self.client.change(async || self.client.bucket.copy(&self.key, &other.key).await)
    }

    pub fn delete(&self) -> io::Result<()> {
        if_present(self.client.change(async || self.client.bucket.delete(&self.key).await)).map(drop)
    }
}
