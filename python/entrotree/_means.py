"""What every call into the core takes: threads, a seed, a device, someone to tell, and options."""

import json
import logging
import os
import sys
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

# A call shows its progress once it has taken so many seconds.
PATIENCE = 2.0


@dataclass
class Means:
    workers: int
    seed: int = 0
    device: str = "auto"
    started: float = field(default_factory=time.monotonic)
    shown: str = ""

    def tell(self, kind: str, text: str) -> None:
        seconds = time.monotonic() - self.started
        if kind == "warning":
            warnings.warn(text, stacklevel=4)
        elif kind == "note":
            logging.getLogger("entrotree").info(text)
        elif kind == "done":
            self.show("")
        elif seconds > PATIENCE and is_watched():
            self.show(f"entrotree: {text or 'working'}, {seconds:.0f} s")

    def show(self, line: str) -> None:
        if line != self.shown:
            print(f"\r{line:<{len(self.shown)}}", end="" if line else "\r", file=sys.stderr, flush=True)
            self.shown = line


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def means(n_jobs: int | None = -1, random_state: Any = 0, device: str = "auto") -> Means:
    """`n_jobs` and `random_state` mean what they do in scikit-learn."""
    if n_jobs is None:
        n_jobs = 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"`n_jobs`: expected a whole number other than 0, not {n_jobs!r}")
    if n_jobs < 0:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        n_jobs = max(1, cores + 1 + n_jobs)
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = (random_state or np.random).randint(2**31)
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**64:
        raise ValueError(f"`random_state`: expected a whole number that is not negative, not {random_state!r}")
    return Means(int(n_jobs), int(random_state), device)


def as_json(options: Mapping[str, Any]) -> str:
    """Options as the core reads them. It checks their names and values."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        return os.fspath(value) if isinstance(value, os.PathLike) else list(value)

    return json.dumps(dict(options), default=plain)
