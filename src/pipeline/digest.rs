//! Names for jobs and models.

/// A short hash, by which a restart and a peer know the same job.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes.as_ref()))
}
