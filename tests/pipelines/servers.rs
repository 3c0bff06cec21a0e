//! Other programs' servers on loopback, and a relay that makes one unreliable.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use crate::streams::wait_until;

/// It lies below the ports that the system hands out by itself.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let mut ports =
        std::iter::repeat_with(|| 10_000 + (std::process::id() % 100) as u16 * 200 + NEXT.fetch_add(1, SeqCst));
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// It is ended when this is dropped.
pub struct Server(Child);

impl Server {
    pub fn start(command: &mut Command, port: u16) -> Self {
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let server = Self(child.unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program())));
        wait_until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

const SLOW_DOWN: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 36\r\nConnection: close\r\n\r\n\
                           <Error><Code>SlowDown</Code></Error>";

/// Loses requests and answers, cuts them short, delays them and throttles. Gives its port and the number of faults.
pub fn unreliable_relay(server_port: u16) -> (u16, Arc<AtomicU64>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let faults = Arc::new(AtomicU64::new(0));
    let (turns, counted) = (Arc::new(AtomicU64::new(0)), faults.clone());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else { return };
            for (from, to, is_request) in [(&client, &server, true), (&server, &client, false)] {
                let [from, to] = [from, to].map(|stream| stream.try_clone().unwrap());
                let (turns, faults) = (turns.clone(), counted.clone());
                std::thread::spawn(move || relay(&from, &to, is_request, &turns, &faults));
            }
        }
    });
    (port, faults)
}

fn relay(mut from: &TcpStream, mut to: &TcpStream, is_request: bool, turns: &AtomicU64, faults: &AtomicU64) {
    let mut buffer = vec![0; 1 << 20];
    to.set_nodelay(true).unwrap();
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let luck = xxhash_rust::xxh3::xxh3_64(&turns.fetch_add(1, SeqCst).to_le_bytes()) % 50;
        let sent = match luck {
            0 => Ok(()),
            1 => to.write_all(&buffer[..length / 2]),
            2 if is_request => from.write_all(SLOW_DOWN),
            _ => {
                std::thread::sleep(Duration::from_millis(if luck == 3 { 40 } else { 0 }));
                if to.write_all(&buffer[..length]).is_ok() { continue } else { break }
            }
        };
        faults.fetch_add(u64::from(sent.is_ok()), SeqCst);
        break;
    }
    let _ = [from, to].map(|stream| stream.shutdown(Shutdown::Both));
}
