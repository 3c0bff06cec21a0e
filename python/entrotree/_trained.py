"""A model of the core's, as something that Python can pickle and read."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._graphs import convert, convert_one
from ._means import Means
from ._runtime import prepare_runtime
from ._targets import Target, classes_of


class Page(dict[str, Any]):
    """What a command prints with `--json`, which shows itself in a notebook as the page that the command writes."""

    def __init__(self, facts: str, html: str) -> None:
        super().__init__(json.loads(facts))
        self.html = html

    def _repr_html_(self) -> str:
        from html import escape

        # In a frame, the page's style leaves the notebook's alone.
        return f'<iframe sandbox srcdoc="{escape(self.html)}" style="width:100%;height:800px;border:0"></iframe>'


class Explanation(Page):
    """Why a graph got its prediction. `explanation["nodes"]` has each node's share of the score."""

    by_node: dict[Any, float]
    """The same shares, by the nodes' own names or the atoms' indices."""


class Trained:
    def __init__(self, native: _native.Model) -> None:
        self.native = native
        self.manifest: dict[str, Any] = json.loads(native.manifest())
        self.targets: list[Target] = self.manifest["targets"]
        self.ends = np.cumsum([len(classes_of(target) or [0]) for target in self.targets]).tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        # The model folder is the one stored format, with its version and checksums.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            self.native.save(path, False)
            return from_files, ({file.name: file.read_bytes() for file in sorted(path.iterdir())},)

    def rows(self, data: Any, at_hand: Means, similarity: bool = False) -> np.ndarray:
        if self.native.is_neural:
            prepare_runtime()
        scores = self.native.scores(convert(data, at_hand), similarity, at_hand)
        return np.frombuffer(scores).reshape(-1, self.ends[-1] + similarity)

    def scores(self, data: Any, at_hand: Means) -> list[np.ndarray]:
        """For each target, a row for each graph: its classes' probabilities, or its one value."""
        rows = self.rows(data, at_hand)
        return [rows[:, start:end] for start, end in zip([0, *self.ends], self.ends, strict=False)]

    def half_width(self, target: int) -> float:
        calibration = self.manifest.get("calibration")
        own = calibration[target] if calibration else None
        return float(own.get("half_width", np.nan)) if isinstance(own, dict) else np.nan

    def explain(self, original: Any, target: str | None, label: str | None, at_hand: Means) -> Explanation:
        if self.native.is_neural:
            prepare_runtime()
        graph, names = convert_one(original, at_hand)
        explanation = Explanation(*self.native.explain(graph, target, label, at_hand))
        explanation.by_node = dict(zip(names, explanation["nodes"], strict=True))
        return explanation


def from_files(files: dict[str, bytes]) -> Trained:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, Path(name).name).write_bytes(content)
        return Trained(_native.Model.load(folder))
