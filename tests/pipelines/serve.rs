//! `serve`, over plain sockets so that requests can be as wrong or as slow as a test likes.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::common::run_piped;
use crate::place::{Place, graphs};
use crate::streams::{Process, column, json_lines, model, molecules, wait_until};

pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

/// Sends the headers of a request with `length` bytes, and `body`.
fn begin(address: &str, line: &str, length: usize, body: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    let head = format!("{line} HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    stream
}

fn response(mut stream: TcpStream) -> Response {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    Response { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
}

pub fn request(address: &str, line: &str, body: &[u8]) -> Response {
    response(begin(address, line, body.len(), body))
}

fn post(address: &str, body: impl AsRef<[u8]>) -> Response {
    request(address, "POST /classify", body.as_ref())
}

fn server(options: &[&str]) -> (Process, String) {
    let process = Process::start(&[&["serve", model(), "--listen", "127.0.0.1:0", "--workers", "2"], options].concat());
    let address = process.says("Listening on http://");
    (process, address)
}

fn classified(text: &str) -> String {
    run_piped(&["classify", model()], text.as_bytes()).stdout
}

#[test]
fn each_of_many_clients_gets_what_classify_prints() {
    let (_process, address) = server(&[]);
    std::thread::scope(|scope| {
        for client in 0..6 {
            let address = &address;
            scope.spawn(move || {
                // Half of the graphs have no id, and so are numbered within their request.
                let nameless =
                    |(line, at): (String, u64)| if at % 2 == 0 { line.replace("\"id\"", "\"other\"") } else { line };
                let lines: Vec<_> = molecules(600, client).into_iter().zip(0..).map(nameless).collect();
                let expected = classified(&lines.concat());
                for count in [1, 2, 1, 600, 3, 1, 70, 1, 1, 1] {
                    let response = post(address, lines[..count].concat());
                    assert_eq!(
                        (response.status, response.body),
                        (200, expected.split_inclusive('\n').take(count).collect())
                    );
                }
            });
        }
    });
    assert_eq!(request(&address, "GET /health", b"").status, 200);
    let metrics = request(&address, "GET /metrics", b"").body;
    for line in ["requests_total{status=\"200\"} 60", "graphs_total{source=\"http\"} 4086", "request_seconds_count 60"]
    {
        assert!(metrics.contains(&format!("entrotree_{line}\n")), "{metrics}");
    }
}

#[test]
fn a_bad_graph_gets_an_error_in_its_place() {
    let (_process, address) = server(&[]);
    let text = graphs(200, 1) + "\n{\"id\": \"bare\", \"edges\": [[0,1]]}\n{\"num_nodes\": 50000000, \"edges\": []}";
    let response = post(&address, &text);
    assert!(response.status == 200 && response.head.contains("entrotree-rejected: 7"));
    let (errors, answers): (Vec<_>, Vec<_>) =
        json_lines(&response.body).into_iter().partition(|line| line["error"].is_string());
    assert_eq!(answers, json_lines(&classified(&graphs(200, 1))));
    assert_eq!(column(&errors, "line"), [9, 50, 91, 132, 173, 207, 208]);
    assert_eq!(json_lines(&response.body)[8], errors[0]);
    assert!(errors[5]["id"] == "bare" && errors[6]["error"].as_str().unwrap().contains("50000000 nodes"));

    for body in [&b""[..], b" \n", b"[]", b"nonsense", b"\xff\x00", b"[1, 2]"] {
        let response = post(&address, body);
        assert!(response.status == 400 && json_lines(&response.body)[0]["error"].is_string(), "{}", response.body);
    }
    assert_eq!(request(&address, "GET /classify", b"").status, 405);
    assert_eq!(request(&address, "GET /other", b"").status, 404);
    assert_eq!(request(&address, "not even http", b"").status, 400);
}

#[test]
fn an_indented_object_or_an_array_is_taken_as_lines() {
    let ((_process, address), text) = (server(&[]), molecules(3, 1).concat());
    let (graphs, expected) = (json_lines(&text), classified(&text));
    assert_eq!(post(&address, serde_json::to_string_pretty(&graphs).unwrap().replace('\n', "\r\n")).body, expected);
    assert_eq!(post(&address, "\u{feff}".to_owned() + &text).body, expected);
    assert_eq!(
        json_lines(&post(&address, serde_json::to_string_pretty(&graphs[0]).unwrap()).body),
        json_lines(&expected)[..1]
    );
}

#[test]
fn oversized_slow_and_abandoned_requests_hurt_only_themselves() {
    let ((_process, address), line) =
        (server(&["--max-body-bytes", "5000", "--request-timeout", "1"]), molecules(1, 1).concat());
    let slow: Vec<_> = (0..50).map(|_| begin(&address, "POST /classify", 4000, b"{")).collect();
    let mut silent = TcpStream::connect(&address).unwrap();
    silent.write_all(b"POST /cla").unwrap();
    drop(begin(&address, "POST /classify", line.len(), line.as_bytes()));
    assert_eq!(response(begin(&address, "POST /classify", 5001, b"")).status, 413);
    assert_eq!(post(&address, "x\n".repeat(1000)).status, 413);
    let mut chunked = TcpStream::connect(&address).unwrap();
    let head = "POST /classify HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n";
    chunked.write_all(format!("{head}1400\r\n{}\r\n0\r\n\r\n", " ".repeat(0x1400)).as_bytes()).unwrap();
    assert_eq!(response(chunked).status, 413);

    assert_eq!(post(&address, &line).body, classified(&line));
    slow.into_iter().for_each(|stream| assert_eq!(response(stream).status, 408));
    silent.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(post(&address, &line).status, 200);
}

#[test]
fn a_full_queue_answers_503_and_a_signal_lets_requests_finish() {
    let ((process, address), lines) = (server(&["--max-queue-bytes", "1000000"]), molecules(1000, 1));
    let large = lines.concat().repeat(25);
    let pending = begin(&address, "POST /classify", large.len(), large.as_bytes());
    wait_until("the queue is full", || request(&address, "GET /metrics", b"").body.contains("queued_bytes 1000000"));
    assert_eq!(post(&address, &lines[0]).status, 200, "small requests have room of their own");
    let refused = post(&address, lines[..100].concat());
    assert!(refused.status == 503 && refused.head.contains("retry-after: 1"));
    process.signal(libc::SIGTERM);
    assert_eq!(response(pending).body.lines().count(), 25_000);
    process.wait().ok();
}

#[test]
fn a_signal_lets_every_request_that_has_come_finish_however_long_that_takes() {
    let (process, address) = server(&["--request-timeout", "1"]);
    let large = molecules(1000, 1).concat().repeat(15);
    std::thread::scope(|scope| {
        let mut clients = Vec::new();
        for body in [&large[..]; 4].into_iter().chain([large.lines().next().unwrap(); 20]) {
            let stream = begin(&address, "POST /classify", body.len(), body.as_bytes());
            clients.push((scope.spawn(|| response(stream)), body.lines().count()));
        }
        process.signal(libc::SIGTERM);
        for (client, graphs) in clients {
            assert_eq!(client.join().unwrap().body.lines().count(), graphs);
        }
    });
    process.wait().ok();
}

#[test]
fn a_client_that_closes_its_sending_side_gets_its_answer() {
    let (_process, address) = server(&[]);
    let text = molecules(500, 1).concat();
    let stream = begin(&address, "POST /classify", text.len(), text.as_bytes());
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(response(stream).body, classified(&text));
}

#[test]
fn a_graph_over_the_limit_gets_an_error_in_its_place() {
    let (_process, address) = server(&["--max-graph-size", "10"]);
    let small = "{\"edges\": [[0, 1]], \"node_labels\": [1, 1]}\n";
    let lines = json_lines(&post(&address, [small, &molecules(1, 1)[0], "bad\n", small].concat()).body);
    assert!(lines[1]["error"].as_str().unwrap().contains("limit is 10") && lines[1]["line"] == 2);
    assert!(lines[2]["line"] == 3 && lines[0]["scores"].is_object() && lines[3]["scores"] == lines[0]["scores"]);
}

#[test]
fn a_hangup_loads_the_model_again_unless_it_is_damaged() {
    let place = Place::new().with("g.jsonl", &molecules(60, 1).concat());
    let train = |height| place.run(&format!("train g.jsonl -o model --overwrite --model wl-et --height {height}")).ok();
    train(2);
    let process = place.start("serve model --listen 127.0.0.1:0");
    let address = process.says("Listening on http://");
    let answer = || post(&address, std::fs::read(place.path("g.jsonl")).unwrap());
    let first = answer();
    train(4);
    assert_eq!(answer().body, first.body);
    process.signal(libc::SIGHUP);
    let id = process.says("the model is ");
    let second = answer();
    assert!(second.head.contains(&format!("entrotree-model: {id}")) && !first.head.contains(&id));
    assert!(second.body != first.body && second.body == place.run("classify model g.jsonl").ok().stdout);

    place.write("model/svm.bin", "damaged");
    process.signal(libc::SIGHUP);
    process.says("the old model goes on answering");
    assert_eq!(answer().body, second.body);
    let metrics = request(&address, "GET /metrics", b"").body;
    assert_eq!(metrics.matches("entrotree_model_info{").count(), 1);
    assert!(metrics.contains(&format!("model_info{{id=\"{id}\",kind=\"wl-et\"}} 1")), "{metrics}");
    assert!(metrics.contains("failed_reloads_total 1"));
}

#[test]
fn an_address_that_is_taken_is_named() {
    let (_process, address) = server(&[]);
    Process::start(&["serve", model(), "--listen", &address]).wait().ends(1, &["cannot listen on", &address]);
}
