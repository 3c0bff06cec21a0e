"""MinIO on loopback, and hosts in network namespaces that reach it on their own loopback."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from pyarrow import fs

KEY, SECRET = "key-for-checks", "secret-for-checks"

# Passes connections from one address on to another. An address is a port on loopback, or the path of a socket.
RELAY = """
import asyncio, sys
async def pump(reader, writer):
    try:
        while data := await reader.read(1 << 20):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()
async def serve(reader, writer):
    there = sys.argv[2]
    opened = asyncio.open_connection("127.0.0.1", int(there)) if there.isdigit() else asyncio.open_unix_connection(there)
    answers, requests = await opened
    await asyncio.gather(pump(reader, requests), pump(answers, writer), return_exceptions=True)
async def main(here):
    started = asyncio.start_server(serve, "127.0.0.1", int(here)) if here.isdigit() else asyncio.start_unix_server(serve, here)
    server = await started
    print(flush=True)
    await server.serve_forever()
asyncio.run(main(sys.argv[1]))
"""


@contextlib.contextmanager
def running(command: list[str], environment: dict[str, str] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """A server that has printed its first line."""
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            assert process.stdout
            process.stdout.readline()
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def minio(folder: Path) -> Iterator[tuple[fs.S3FileSystem, int]]:
    """A server with one bucket, `bucket`, and its port. The AWS_ variables then lead to it."""
    (folder / "bucket").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = ["minio", "server", "--address", f"127.0.0.1:{port}", "--certs-dir", str(folder / ".certs"), str(folder)]
    endpoint = f"http://127.0.0.1:{port}"
    os.environ.update(AWS_ACCESS_KEY_ID=KEY, AWS_SECRET_ACCESS_KEY=SECRET, AWS_EC2_METADATA_DISABLED="true")
    os.environ.update(AWS_ENDPOINT_URL=endpoint, AWS_ALLOW_HTTP="true", AWS_REGION="us-east-1")
    with running(command, os.environ | settings):
        time.sleep(2)
        yield fs.S3FileSystem(access_key=KEY, secret_key=SECRET, endpoint_override=endpoint, region="us-east-1"), port


@contextlib.contextmanager
def namespaces(count: int, folder: Path, port: int) -> Iterator[list[list[str]]]:
    """For each host, the words that run a command there. Host k is 10.77.0.(k + 1). It needs root and iproute2."""

    def ip(line: str) -> None:
        subprocess.run(["ip", *line.split()], check=True)

    switch, *hosts = (f"entrotree-{os.getpid()}-{number}" for number in range(count + 1))
    relay, path = [sys.executable, "-c", RELAY], str(folder / "relay")
    with contextlib.ExitStack() as stack:
        for name in [switch, *hosts]:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
        ip(f"-n {switch} link add name switch up type bridge")
        stack.enter_context(running([*relay, path, str(port)]))
        for number, host in enumerate(hosts):
            ip(f"-n {switch} link add name port{number} up master switch type veth peer name wire netns {host}")
            ip(f"-n {host} address add 10.77.0.{number + 1}/24 dev wire")
            ip(f"-n {host} link set wire up")
            ip(f"-n {host} link set lo up")
            stack.enter_context(running(["ip", "netns", "exec", host, *relay, str(port), path]))
        yield [["ip", "netns", "exec", host] for host in hosts]
