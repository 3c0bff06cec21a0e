"""Load `serve` from a second process: batches beside `classify`, and the latency of single graphs at half load.

    python scripts/bench_serve.py [--model auto] [--seconds 4]

Requests at a given rate are sent on schedule whether or not earlier ones are answered, and timed from when they were due.
"""

import argparse
import contextlib
import itertools
import select
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from common import binary, entrotree, print_table, verdict
from streams import line, nci1, percentiles, train

BATCH = 500
CONNECTIONS = 32

Address = tuple[str, int]


def post(body: bytes, length: int | None = None) -> bytes:
    return b"POST /classify HTTP/1.1\r\nHost: bench\r\nContent-Length: %d\r\n\r\n%s" % (length or len(body), body)


@dataclass
class Load:
    """Requests on up to `connections` connections: `rate` a second, or else as many as are answered."""

    requests: list[bytes]
    connections: int
    rate: float | None = None
    status: bytes = b"200"
    sent: int = 0
    idle: list[socket.socket] = field(default_factory=list)
    times: list[float] = field(default_factory=list)


def connect(address: Address) -> socket.socket:
    connection = socket.create_connection(address)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def is_whole(response: bytes) -> bool:
    head, found, body = response.partition(b"\r\n\r\n")
    return bool(found) and len(body) >= int(head.split(b"content-length: ")[1].split(b"\r\n")[0])


def drive(address: Address, seconds: float, *loads: Load) -> None:
    for load in loads:
        load.idle = [connect(address) for _ in range(load.connections)]
    start, busy = time.perf_counter(), dict[socket.socket, tuple[Load, float, bytes]]()
    while (now := time.perf_counter()) < start + seconds:
        wake = now + 0.1
        for load in loads:
            while load.idle and (due := start + load.sent / load.rate if load.rate else now) <= now:
                connection = load.idle.pop(0)
                connection.sendall(load.requests[load.sent % len(load.requests)])
                busy[connection], load.sent = (load, due, b""), load.sent + 1
            wake = min(wake, due) if load.idle else wake
        for connection in select.select(list(busy), [], [], max(0, wake - time.perf_counter()))[0]:
            load, due, response = busy.pop(connection)
            response += connection.recv(1 << 17)
            if not is_whole(response):
                busy[connection] = (load, due, response)
                continue
            assert response[9:12] == load.status, response[:300]
            load.times.append(time.perf_counter() - due)
            if load.status == b"413":
                connection.close()
                connection = connect(address)
            load.idle.append(connection)
    for connection in itertools.chain(busy, *(load.idle for load in loads)):
        connection.close()
    time.sleep(0.3)


@contextlib.contextmanager
def server(model: Path) -> Iterator[Address]:
    with subprocess.Popen([binary(), "serve", model, "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE) as process:
        assert process.stderr
        try:
            yield "127.0.0.1", int(process.stderr.readline().rsplit(b":", 1)[1])
        finally:
            process.kill()


def rows(address: Address, lines: list[bytes], piped: float, seconds: float) -> Iterator[list[str]]:
    def row(name: str, load: Load, target: bool = True) -> list[str]:
        median, tail = percentiles(load.times)
        goal = f"5 ms, {verdict(tail < 5)}" if target else ""
        return [name, f"{len(load.times) / seconds:,.0f}", f"{median:.2f}", f"{tail:.2f}", goal]

    singles, batch = [post(text) for text in lines], [post(b"".join((lines * 2)[:BATCH]))]
    yield ["`classify` through a pipe", f"{piped:,.0f}", "", "", ""]
    drive(address, seconds, batches := Load(batch, 4))
    most = BATCH * len(batches.times) / seconds
    goal = f"half of `classify`: {most / piped:.0%}, {verdict(most >= piped / 2)}"
    yield [f"Batches of {BATCH}, full load", f"{most:,.0f}", *row("", batches)[2:4], goal]
    drive(address, seconds, full := Load(singles, CONNECTIONS))
    yield row("Single graphs, full load", full, target=False)
    rate = len(full.times) / seconds / 2
    drive(address, seconds, half := Load(singles, CONNECTIONS, rate))
    yield row("Single graphs, half load", half)
    drive(address, seconds, beside := Load(singles, CONNECTIONS, 500), Load(batch, 4, most / BATCH / 2))
    yield row("Single graphs, beside batches at half load", beside)

    slow = [connect(address) for _ in range(500)]
    for connection in slow:
        connection.sendall(post(b"{", 1000))
    bad = Load([post(b"not a graph")], 2, 200, b"400"), Load([post(b"", 1 << 30)], 2, 200, b"413")
    drive(address, seconds, disturbed := Load(singles, CONNECTIONS, rate), *bad)
    yield row("Single graphs, half load, beside 500 stalled and 400 bad requests a second", disturbed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--seconds", type=float, default=4)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        training, held_out = nci1(Path(folder))
        model, lines = train(training, Path(folder), arguments.model), [line(graph) for graph in held_out]
        stream = Path(folder) / "stream.jsonl"
        stream.write_bytes(b"".join(lines) * 200)
        with stream.open("rb") as stdin:
            piped = 200 * len(lines) / entrotree("classify", model, stdin=stdin, keep_output=False).wall
        with server(model) as address:
            header = ["Load", "Graphs/s", "Median, ms", "99th percentile, ms", "Target"]
            print_table("serve", header, rows(address, lines, piped, arguments.seconds))


if __name__ == "__main__":
    main()
