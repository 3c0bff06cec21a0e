//! Two processes prove to each other that they have the same secret, without sending it.
//!
//! Each sends a random challenge, and answers with an HMAC of both. The caller answers first, so a stranger who calls gets
//! nothing to guess the secret from.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::unix::ffi::OsStringExt;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::error::ClusterError;

pub(super) const VARIABLE: &str = "ENTROTREE_CLUSTER_SECRET";

const SHORTEST: usize = 16;

/// Tells a peer from whatever else may connect or answer.
const GREETING: [u8; 16] = *b"entrotree peer 2";

/// Empty on loopback, where none is needed.
#[derive(Clone)]
pub(super) struct Secret(Vec<u8>);

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Secret")
    }
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Caller,
    Answerer,
}

fn receive<const N: usize>(mut stream: &TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

impl Secret {
    /// `outside` is an address of the cluster that is not on loopback.
    pub fn from_environment(outside: Option<&String>) -> Result<Self, ClusterError> {
        let secret = std::env::var_os(VARIABLE).unwrap_or_default().into_vec().trim_ascii().to_vec();
        let way = format!("set {VARIABLE} to the same text for every process, such as that of `openssl rand -hex 32`");
        match (secret.len(), outside) {
            (0, Some(address)) => {
                Err(ClusterError(format!("{address} is not on loopback, so a secret is needed: {way}")))
            }
            (1..SHORTEST, _) => Err(ClusterError(format!("the secret has under {SHORTEST} characters: {way}"))),
            _ => Ok(Self(secret)),
        }
    }

    /// Whether the other end has this secret. An error means that it is no peer at all.
    pub fn is_shared_with(&self, mut stream: &TcpStream, side: Side) -> io::Result<bool> {
        let own: [u8; 32] = rand::random();
        stream.write_all(&[&GREETING[..], &own].concat())?;
        if receive(stream)? != GREETING {
            return Err(io::Error::other("it is no entrotree of this release"));
        }
        let theirs: [u8; 32] = receive(stream)?;
        let proof = |by: Side, challenges: [&[u8; 32]; 2]| {
            let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("any key will do");
            mac.chain_update([by as u8]).chain_update(challenges[0]).chain_update(challenges[1])
        };
        match side {
            Side::Caller => {
                stream.write_all(&proof(Side::Caller, [&own, &theirs]).finalize().into_bytes())?;
                Ok(proof(Side::Answerer, [&own, &theirs]).verify_slice(&receive::<32>(stream)?).is_ok())
            }
            Side::Answerer => {
                let is_shared = proof(Side::Caller, [&theirs, &own]).verify_slice(&receive::<32>(stream)?).is_ok();
                let answer = proof(Side::Answerer, [&theirs, &own]).finalize().into_bytes();
                stream.write_all(if is_shared { &answer } else { &[0; 32] })?;
                Ok(is_shared)
            }
        }
    }
}
