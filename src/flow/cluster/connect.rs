//! Connects every pair of processes within a deadline, and checks that they are doing the same job.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::error::ClusterError;
use super::hosts::Hosts;
use super::secret::{self, Secret, Side};

const RETRY: Duration = Duration::from_millis(20);

/// How long a caller has to say who it is.
const GREETING: Duration = Duration::from_secs(2);

/// What all processes must agree on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    pub workers: usize,
    /// Hashes.
    pub settings: String,
    pub input: String,
}

/// The first line on each connection, in both directions.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    entrotree: String,
    process: usize,
    addresses: Vec<String>,
    terms: Terms,
    /// The sender's proposal for the name of this attempt at the job. The leader's counts.
    pub attempt: u64,
}

/// Heartbeats have a connection of their own, so that they never queue behind data.
pub(super) struct Pair {
    pub control: TcpStream,
    pub data: TcpStream,
}

impl Hello {
    pub fn new(hosts: &Hosts, terms: Terms, attempt: u64) -> Self {
        let (process, addresses) = (hosts.process(), hosts.addresses.clone());
        Self { entrotree: env!("CARGO_PKG_VERSION").to_owned(), process, addresses, terms, attempt }
    }

    /// `None` if the other end does not have the secret, and so is told nothing.
    fn swap(
        &self,
        mut stream: &TcpStream,
        secret: &Secret,
        side: Side,
        patience: Duration,
    ) -> io::Result<Option<Self>> {
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(patience.max(RETRY)))?;
        if !secret.is_shared_with(stream, side)? {
            return Ok(None);
        }
        stream.write_all(format!("{}\n", serde_json::to_string(self)?).as_bytes())?;
        // A larger buffer would swallow what follows the line.
        let mut line = String::new();
        BufReader::with_capacity(1, stream.take(1 << 20)).read_line(&mut line)?;
        stream.set_read_timeout(None)?;
        Ok(Some(serde_json::from_str(&line)?))
    }

    fn check(&self, other: &Self) -> Result<(), ClusterError> {
        let (ours, theirs) = (&self.terms, &other.terms);
        let difference = if other.entrotree != self.entrotree {
            format!("runs entrotree {}, and this one {}", other.entrotree, self.entrotree)
        } else if other.addresses != self.addresses {
            "has another list of hosts".to_owned()
        } else if theirs.workers != ours.workers {
            format!("has {} workers, and this one {}: give each the same --workers", theirs.workers, ours.workers)
        } else if theirs.settings != ours.settings {
            "has another command, other settings or another model".to_owned()
        } else if theirs.input != ours.input {
            "has another input: all must read the same files, under the same path".to_owned()
        } else {
            return Ok(());
        };
        Err(ClusterError(format!("process {} does not match this one: it {difference}", other.process)))
    }
}

/// Calls the processes before this one and answers those after it. `joined` gets each peer as soon as it is there.
pub(super) fn connect(
    hosts: &Hosts,
    hello: &Hello,
    mut joined: impl FnMut(usize, Hello, Pair) -> io::Result<()>,
) -> Result<(), ClusterError> {
    let (own, deadline) = (hosts.process(), Instant::now() + hosts.timeout);
    let left = || deadline.saturating_duration_since(Instant::now());
    let absent = |peer| format!("{} did not join within {} s", hosts.name(peer), hosts.timeout.as_secs_f64());
    let other_secret = format!("another secret: give every process the same {}", secret::VARIABLE);
    let unusable = |error| ClusterError(format!("cannot listen on {}: {error}", hosts.addresses[own]));
    let listener = TcpListener::bind(&hosts.addresses[own]).map_err(unusable)?;
    listener.set_nonblocking(true).map_err(unusable)?;

    for (peer, name) in hosts.addresses[..own].iter().enumerate() {
        let call = || -> io::Result<_> {
            let mut stream = Err(io::ErrorKind::NotFound.into());
            for address in name.to_socket_addrs()? {
                stream = stream.or_else(|_| TcpStream::connect_timeout(&address, left().max(RETRY)));
            }
            stream.and_then(|stream| Ok((hello.swap(&stream, &hosts.secret, Side::Caller, left())?, stream)))
        };
        let persist = || loop {
            match call() {
                Ok((None, _)) => break Err(ClusterError(format!("{} has {other_secret}", hosts.name(peer)))),
                Ok((Some(other), stream)) => break hello.check(&other).map(|()| (other, stream)),
                Err(error) if left().is_zero() => break Err(ClusterError(format!("{}: {error}", absent(peer)))),
                Err(_) => std::thread::sleep(RETRY),
            }
        };
        let ((other, control), (_, data)) = (persist()?, persist()?);
        joined(peer, other, Pair { control, data }).map_err(unusable)?;
    }

    let mut awaited: Vec<_> = (own + 1..hosts.processes()).map(|peer| (peer, None)).collect();
    let mut refusal = String::new();
    while let Some(&(first, _)) = awaited.first() {
        if left().is_zero() {
            return Err(ClusterError(absent(first) + &refusal));
        }
        // Whoever does not greet, such as a port scanner, is no peer. Nor can a caller without the secret end the job.
        let greet = |stream| Ok((hello.swap(&stream, &hosts.secret, Side::Answerer, GREETING)?, stream));
        let Ok((other, stream)) = listener.accept().and_then(|(stream, _)| greet(stream)) else {
            std::thread::sleep(RETRY);
            continue;
        };
        let Some(other) = other else {
            refusal = format!("; a process that called had {other_secret}");
            continue;
        };
        hello.check(&other)?;
        let twice = || ClusterError(format!("two processes were started as process {}", other.process));
        let at = awaited.iter().position(|(peer, _)| *peer == other.process).ok_or_else(twice)?;
        match awaited[at].1.take() {
            None => awaited[at].1 = Some(stream),
            Some(control) => joined(awaited.remove(at).0, other, Pair { control, data: stream }).map_err(unusable)?,
        }
    }
    Ok(())
}
