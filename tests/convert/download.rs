//! `tu:NAME`, against a server on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use crate::common::{Run, entrotree, text};
use crate::sample;
use crate::scratch::{Scratch, assert_same, listing, rows, zip};

struct Collection {
    url: String,
    cache: PathBuf,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Collection {
    /// Serves `archive` as `GOOD`, half of it as `CUT`, and a web page as `PAGE`.
    fn start(archive: Vec<u8>, cache: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, requests) =
            (format!("http://{}/sets", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let log = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                log.lock().unwrap().push(path.to_owned());
                let (status, length, body) = match path {
                    "/sets/GOOD.zip" => (200, archive.len(), &archive[..]),
                    "/sets/CUT.zip" => (200, archive.len(), &archive[..archive.len() / 2]),
                    "/sets/PAGE.zip" => (200, 6, &b"<html>"[..]),
                    _ => (404, 0, &b""[..]),
                };
                let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
                stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
            }
        });
        Self { url, cache, requests }
    }

    fn convert(&self, name: &str, output: &Path) -> Run {
        let mut command = entrotree();
        // Without the environment's proxies, nothing but this server is reached.
        command.env_clear().env("ENTROTREE_TU_URL", &self.url).env("ENTROTREE_CACHE", &self.cache);
        command.args(["convert", name, "-o", text(output)]).output().unwrap().into()
    }
}

#[test]
fn a_data_set_is_downloaded_once_and_only_whole() {
    let scratch = Scratch::new();
    let archive = zip("GOOD/", &sample::tu(&sample::graphs(40), false));
    let expected = scratch.rows(&scratch.file("GOOD.zip", &archive), &[]);
    let collection = Collection::start(archive, scratch.path("cache"));
    for _ in 0..2 {
        let output = scratch.path("out");
        collection.convert("tu:GOOD", &output).ok();
        assert_same(&rows(&output), &expected, "downloaded");
    }
    for (name, cause) in [
        ("tu:good", "no such data set"),
        ("tu:CUT", "cannot download"),
        ("tu:PAGE", "not a TU archive"),
        ("tu:../GOOD", "only letters"),
        ("tu:", "only letters"),
    ] {
        let output = scratch.path("out");
        collection.convert(name, &output).ends(1, &[cause]);
        assert!(!output.exists());
    }
    assert_eq!(listing(&collection.cache.join("tu")), ["GOOD.zip"]);
    let mode = |path: PathBuf| path.metadata().unwrap().permissions();
    assert_eq!(mode(collection.cache.join("tu/GOOD.zip")), mode(scratch.file("new", "")), "as any new file's");
    let requests = ["GOOD", "good", "CUT", "PAGE"].map(|name| format!("/sets/{name}.zip"));
    assert_eq!(*collection.requests.lock().unwrap(), requests);
}

#[test]
#[ignore = "needs the openssl command"]
fn the_certificates_in_ssl_cert_file_are_trusted() {
    let scratch = Scratch::new();
    let archive = scratch.file("GOOD.zip", zip("GOOD/", &sample::tu(&sample::graphs(5), false)));
    let folder = archive.parent().unwrap();
    let openssl = |words: &str| {
        let mut command = Command::new("openssl");
        command.current_dir(folder).args(words.split(' ')).stdout(Stdio::piped()).stderr(Stdio::null());
        command
    };
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -days 1";
    let extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false";
    assert!(openssl(&format!("{request} {extensions}")).status().unwrap().success());
    let mut server = openssl("s_server -accept 127.0.0.1:0 -key key.pem -cert cert.pem -WWW").spawn().unwrap();
    let mut said = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address = said.find_map(|line| line.strip_prefix("ACCEPT ").map(String::from)).unwrap();
    let convert = |trusted: Option<PathBuf>| -> Run {
        let mut command = entrotree();
        command.env_clear().env("ENTROTREE_TU_URL", format!("https://{address}")).env("ENTROTREE_CACHE", folder);
        command.envs(trusted.map(|path| ("SSL_CERT_FILE", path)));
        command.args(["convert", "tu:GOOD", "-o", text(&folder.join("out"))]).output().unwrap().into()
    };
    let [untrusted, missing, trusted] =
        [None, Some(folder.join("none.pem")), Some(folder.join("cert.pem"))].map(convert);
    server.kill().unwrap();
    server.wait().unwrap();
    untrusted.ends(1, &["certificate"]);
    missing.ends(1, &["SSL_CERT_FILE"]);
    trusted.ok();
}
