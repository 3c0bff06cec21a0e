"""The part of check_recovery.py that kills a stream while an operator rotates, moves and removes its files."""

import gzip
import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

from common import binary, entrotree

PIPELINE = """
sources.inbox = {{type = "watch", path = "inbox", settle_seconds = 0.02, commit_seconds = 0.03, stop_at_end = {once}}}
transforms.classes = {{type = "classify", input = "inbox", model = "{model}"}}
sinks.table = {{type = "parquet", input = "classes", path = "table"}}
sinks.lines = {{type = "jsonl", input = "classes", path = "lines.jsonl"}}
"""


class Operator:
    """Feeds a log in a watched folder, and tidies up as people and logrotate do."""

    def __init__(self, folder: Path, chance: random.Random) -> None:
        self.folder = folder
        self.chance = chance
        self.inbox = folder / "inbox"
        self.log = self.inbox / "graphs.jsonl"
        self.serial = 0
        self.inbox.mkdir(parents=True)
        (folder / "away").mkdir()

    def next_name(self, stem: str) -> str:
        self.serial += 1
        return f"{stem}.{self.serial}"

    def deliver(self, lines: list[str]) -> None:
        with self.log.open("a") as log:
            log.writelines(lines)

    def rotate(self) -> None:
        if self.log.exists():
            self.log.rename(self.inbox / self.next_name(self.log.name))

    def compress(self) -> None:
        for path in self.inbox.glob("graphs.jsonl.*[0-9]"):
            draft = self.folder / "packed"
            draft.write_bytes(gzip.compress(path.read_bytes()))
            draft.rename(f"{path}.gz")
            path.unlink()

    def move_out(self) -> None:
        for path in self.inbox.glob("graphs.jsonl.*"):
            if self.chance.random() < 0.5:
                path.rename(self.folder / "away" / path.name)

    def move_back(self) -> None:
        for path in (self.folder / "away").iterdir():
            path.rename(self.inbox / path.name)

    def remove_committed(self) -> None:
        committed = {json.loads(line)["id"] for line in self.sink_lines()}
        for path in self.inbox.glob("graphs.jsonl.*[0-9]"):
            if all(json.loads(line)["id"] in committed for line in path.read_text().splitlines()):
                path.unlink()

    def rotate_sink(self) -> None:
        sink = self.folder / "lines.jsonl"
        if sink.exists():
            sink.rename(self.folder / self.next_name(sink.name))

    def sink_lines(self) -> list[str]:
        texts = (path.read_text() for path in self.folder.glob("lines.jsonl*"))
        return [line for text in texts for line in text.splitlines(keepends=True) if line.endswith("\n")]

    def tidy(self) -> None:
        chores = [self.rotate, self.compress, self.move_out, self.move_back, self.remove_committed, self.rotate_sink]
        self.chance.choice(chores)()


def answers(rows: list[dict[str, object]]) -> list[tuple[str, str]]:
    return sorted((str(row["id"]), str(row["class"])) for row in rows)


def check_watched(graphs: Path, model: Path, folder: Path, chance: random.Random, kills: int) -> list[object]:
    lines = [line for line in graphs.read_text().splitlines(keepends=True) if line.startswith("{")]
    operator = Operator(folder, chance)
    (folder / "all.jsonl").write_text("".join(lines))
    undisturbed = entrotree("classify", model, folder / "all.jsonl").stdout
    expected = answers([json.loads(line) for line in undisturbed.splitlines()])
    for name, once in [("endless.toml", "false"), ("once.toml", "true")]:
        (folder / name).write_text(PIPELINE.format(model=model, once=once))

    step = -(-len(lines) // (3 * kills))
    deliveries = (lines[start : start + step] for start in range(0, len(lines), step))
    with (folder / "log").open("w") as log:
        for _ in range(kills):
            workers = str(chance.randint(1, 3))
            command = [str(binary()), "run", "endless.toml", "--overwrite", "--workers", workers]
            process = subprocess.Popen(command, cwd=folder, stderr=log)
            for _ in range(3):
                operator.deliver(next(deliveries, []))
                time.sleep(chance.uniform(0, 0.15))
                operator.tidy()
            process.kill()
            if process.wait() != -9:
                sys.exit(f"the stream ended by itself:\n{(folder / 'log').read_text()[-2000:]}")
        operator.move_back()
        subprocess.run([str(binary()), "run", "once.toml"], cwd=folder, stderr=log, check=True)

    in_table = answers(pq.read_table(folder / "table").to_pylist())
    in_lines = answers([json.loads(line) for line in operator.sink_lines()])
    if in_table != expected or in_lines != expected:
        kept = shutil.copytree(folder, folder.parent.with_suffix(".kept"))
        sys.exit(f"{len(in_table)} rows and {len(in_lines)} lines differ from the {len(expected)} expected; see {kept}")
    return ["watched folder, with housekeeping", kills, 1, f"{len(expected):,}", "all equal"]
