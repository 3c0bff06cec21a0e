//! What the file system tells of a file, and of whether its writer is done.

use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub(super) const BOM: &[u8] = b"\xef\xbb\xbf";

/// Changes whenever the file does. Cursors of version 1 list the fields without their names, in this order.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Version {
    pub length: u64,
    pub seconds: i64,
    pub nanos: i64,
    pub inode: u64,
}

impl Version {
    pub fn of(found: &Metadata) -> Self {
        Self { length: found.len(), seconds: found.mtime(), nanos: found.mtime_nsec(), inode: found.ino() }
    }
}

/// How a file is known.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub version: Version,
    /// Stays with the file when it is renamed, and differs for a later file that gets the same inode.
    pub identity: u64,
}

impl Known {
    pub fn of(found: &Metadata) -> Self {
        Self { version: Version::of(found), identity: identity(found) }
    }
}

fn identity(found: &Metadata) -> u64 {
    // Without a time of birth, a file is known for as long as it does not change.
    let time = found.created().or_else(|_| found.modified()).ok();
    let nanos = time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default().as_nanos();
    xxhash_rust::xxh3::xxh3_64_with_seed(&nanos.to_le_bytes(), found.ino())
}

/// How a reader can tell that it has all of a graph.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// Each line is one.
    EachLine,
    /// The file does not read to its end unless it is whole.
    Marked,
    /// It cannot: any start of an edge list is an edge list.
    Unmarked,
}

impl Ending {
    pub fn of(path: &Path) -> Self {
        let mut start = Vec::new();
        // A file that cannot be read is reported when its turn comes.
        let _ = File::open(path).and_then(|file| file.take(16).read_to_end(&mut start));
        match start.strip_prefix(BOM).unwrap_or(&start).trim_ascii_start() {
            [b'{', ..] => Self::EachLine,
            // A SMILES may start with a bracket too, but with an atom in it.
            [b'[', next, ..] if next.is_ascii_alphanumeric() => Self::Unmarked,
            [] | [b'[' | b'<', ..] | [0x1f, 0x8b, ..] => Self::Marked,
            start if [&b"PK\x03\x04"[..], b"PAR1", b"ARROW1"].iter().any(|magic| start.starts_with(magic)) => {
                Self::Marked
            }
            _ => Self::Unmarked,
        }
    }
}

/// How long ago the file was last written. `None` if it has been renamed or given its time since, as a whole file is.
pub(super) fn written_in_place(found: &Metadata) -> Option<Duration> {
    let is_in_place = found.ctime() == found.mtime() && found.ctime_nsec() == found.mtime_nsec();
    is_in_place.then(|| found.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default())
}

/// Linux grants a lease only on a file that no process has open for writing. It tells this to the file's owner and to root.
#[cfg(target_os = "linux")]
pub(super) fn is_open_for_writing(path: &Path) -> bool {
    use std::os::fd::AsRawFd;
    const F_SETSIG: libc::c_int = 10;
    // NFS and the two versions of SMB, which refuse leases for reasons of their own.
    const REMOTE: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
    let Ok(file) = File::open(path) else { return false };
    // SAFETY: the descriptor is open, and closing it ends the lease. A writer that comes meanwhile causes a signal, which
    // is made one that is ignored. rustix has no leases.
    let leased = unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG);
        libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK)
    };
    let is_refused = leased != 0 && std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock;
    is_refused && !rustix::fs::fstatfs(&file).is_ok_and(|system| REMOTE.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn is_open_for_writing(_: &Path) -> bool {
    false
}
