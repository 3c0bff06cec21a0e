//! A folder whose files one writer alone may change.

use std::collections::BTreeMap;
use std::io;
use std::ops::Deref;
use std::sync::Mutex;

use bytes::Bytes;

use super::bucket::Object;
use super::{Store, if_present};
use crate::sync::lock;

/// In a bucket, a file that was read through this is written only if nobody else has written it since. On disk, the
/// folder's lock cannot be lost, and sees to that.
pub struct Watched {
    store: Store,
    /// The tag that each file was last seen with, if it was there.
    seen: Mutex<BTreeMap<String, Option<String>>>,
}

impl Watched {
    pub fn new(store: Store) -> Self {
        Self { store, seen: Mutex::default() }
    }

    pub fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(object) = Object::at(&self.path(name))? else { return self.store.read(name) };
        let found = if_present(object.get())?;
        lock(&self.seen).insert(name.into(), found.as_ref().map(|found| found.tag.clone()));
        Ok(found.map(|found| found.bytes.into()))
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut seen = lock(&self.seen);
        let Some((object, tag)) = Object::at(&self.path(name))?.zip(seen.get_mut(name)) else {
            return self.store.write(name, bytes);
        };
        let written = object.put_if(&Bytes::copy_from_slice(bytes), tag.as_deref())?;
        *tag = Some(written.ok_or_else(|| io::Error::other("another run has written it meanwhile"))?);
        Ok(())
    }

    pub fn remove(&self, name: &str) -> io::Result<bool> {
        let mut seen = lock(&self.seen);
        if seen.get(name) == Some(&None) {
            return Ok(false);
        }
        self.store.remove(name).inspect(|_| _ = seen.get_mut(name).map(Option::take))
    }
}

impl Deref for Watched {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}
