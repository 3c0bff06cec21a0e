"""Times jobs from bucket to bucket beside local files, and checks their output, also after kills and on a cluster.

    python scripts/bench_buckets.py [--parts speed kills hosts] [--graphs 200000]

It starts `minio` on loopback, which shares the cores with the job. The part `hosts` makes network namespaces, and needs
root. The graphs are generated molecules. The exit status is 1 if any output differs.
"""

import argparse
import os
import random
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import fs

from bucket import minio, namespaces
from common import binary, entrotree, print_table, verdict

BUCKET = "s3://bucket"
KILLS = 50

JOBS = {
    "convert": "convert {0}/graphs.jsonl -o {0}/trees",
    "train": "train {0}/small -o {0}/model",
    "classify": "classify {0}/model {0}/trees -o {0}/predictions",
}


def words(job: str, place: object) -> list[str]:
    return [*JOBS[job].format(place).split(), "--overwrite"]


def check_equal(scratch: Path, bucket: fs.S3FileSystem) -> str:
    """pyarrow reads the bucket's tables in place, and DuckDB queries them through it."""
    for table in ("trees", "predictions"):
        stored = ds.dataset(f"bucket/{table}", filesystem=bucket)
        local: pa.Table = ds.dataset(scratch / table).to_table()
        counted = duckdb.from_arrow(stored).aggregate("count(distinct id)").fetchall()
        if not stored.to_table().equals(local) or counted != [(local.num_rows,)]:
            raise SystemExit(f"The bucket's {table} differ from the local ones.")
    return "equal"


def speed_rows() -> Iterator[list[str]]:
    for job in JOBS:
        pairs = [[entrotree(*words(job, place)).wall for place in (".", BUCKET)] for _ in range(3)]
        local, stored = (min(times) for times in zip(*pairs, strict=True))
        cost = stored / local - 1
        yield [f"`{job}`", f"{local:.2f}", f"{stored:.2f}", f"{cost:.0%}", f"25%, {verdict(cost <= 0.25)}"]


def kill_rows(scratch: Path, bucket: fs.S3FileSystem) -> Iterator[list[object]]:
    chance = random.Random(0)
    for job in JOBS:
        command = [*words(job, BUCKET), *([] if job == "train" else ["--commit-bytes", "2000000"])]
        whole, kills = entrotree(*command).wall, 0
        while kills < (KILLS // 5 if job == "train" else KILLS):
            with subprocess.Popen([binary(), *command], stderr=subprocess.PIPE, text=True) as process:
                time.sleep(whole * chance.uniform(0.0, 1.05 if job == "train" else 0.3))
                process.kill()
                said = process.communicate()[1]
            if process.returncode > 0:
                raise SystemExit(said)
            kills += process.returncode < 0
        entrotree(*command)
        yield [f"`{job}`", kills, check_equal(scratch, bucket)]


def host_rows(scratch: Path, bucket: fs.S3FileSystem, port: int) -> Iterator[list[object]]:
    """Each process has a folder of its own, with nothing but the list of hosts."""
    os.environ["ENTROTREE_CLUSTER_SECRET"] = secrets.token_hex(32)
    folders = [scratch / f"host{number}" for number in range(3)]
    for folder in folders:
        folder.mkdir()
        (folder / "hosts").write_text("".join(f"10.77.0.{number}:2101\n" for number in (1, 2, 3)))
    with namespaces(3, scratch, port) as hosts:
        for job in JOBS:
            command = [str(binary()), *words(job, BUCKET), "--workers", "1", "--hosts", "hosts", "--process"]
            started = [
                subprocess.Popen([*host, *command, str(number)], cwd=folders[number], stderr=subprocess.PIPE, text=True)
                for number, host in enumerate(hosts)
            ]
            said = [process.communicate()[1] for process in started]
            if any(process.returncode for process in started):
                raise SystemExit("".join(said))
            yield [f"`{job}`", len(hosts), check_equal(scratch, bucket)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=["speed", "kills", "hosts"], default=["speed", "kills"])
    parser.add_argument("--graphs", type=int, default=200_000)
    arguments = parser.parse_args()
    binary()
    with tempfile.TemporaryDirectory() as folder, minio(Path(folder, "server")) as (bucket, port):
        scratch = Path(folder)
        os.chdir(scratch)
        entrotree("generate", "-o", "small.jsonl", "--graphs", 4000, "--seed", 1)
        for place in (".", BUCKET):
            entrotree("generate", "-o", f"{place}/graphs.jsonl", "--graphs", arguments.graphs)
            entrotree("convert", "small.jsonl", "-o", f"{place}/small")
            for job in JOBS:
                entrotree(*words(job, place))
        check_equal(scratch, bucket)
        if "speed" in arguments.parts:
            print_table("Seconds", ["Job", "Local files", "Bucket", "Cost", "Target"], speed_rows())
        if "kills" in arguments.parts:
            print_table("Random kills", ["Job", "Kills", "Output"], kill_rows(scratch, bucket))
        if "hosts" in arguments.parts:
            print_table("Separate hosts", ["Job", "Processes", "Output"], host_rows(scratch, bucket, port))


if __name__ == "__main__":
    main()
