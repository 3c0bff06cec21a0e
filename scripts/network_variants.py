"""The variants of the neural models that the checks go through, and generated graphs for them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Variant:
    options: str
    labels: int = 6  # how many distinct ones the graphs have


VARIANTS = [
    Variant("--model etl"),
    Variant("--model etl --height 2 --hidden 16 --pooling mean --dropout 0 --weight-decay 2"),
    Variant("--model etl --height 5 --hidden 32 --pooling root"),
    Variant("--model etl --height 1 --hidden 16 --no-attributes"),
    Variant("--model etl --hidden 16 --dropout 0", labels=400),
    Variant("--model etl --hidden 16 --dropout 0 --pooling mean", labels=400),
    Variant("--model gin"),
    Variant("--model gin --hidden 16 --layers 2 --dropout 0 --weight-decay 2", labels=400),
    # With the seed 0, two entries of a max-pool start within rounding of each other, where there is no one gradient.
    Variant("--model structpool --backbone gcn --seed 1"),
    Variant("--model structpool --backbone gcn --assignments hard --hops 2 --clusters 11"),
    Variant("--model structpool --backbone gcn --hidden 16 --hops 1 --pooling-rate 0.6", labels=400),
    Variant("--model structpool --backbone gcn --iterations 0 --layers 1"),
    Variant("--model structpool --backbone gcn --assignments hard --blocks 2"),
    Variant("--model structpool --backbone gcn --assignments hard --blocks 3 --hops 3 --iterations 2"),
    Variant("--model structpool"),
    Variant("--model structpool --assignments hard --blocks 2 --hops 2"),
]


def generate(path: Path, variant: Variant) -> None:
    """Random graphs of three classes with two label columns and two attributes. Some have no edges."""
    random = np.random.default_rng(variant.labels)
    with path.open("w") as file:
        for number in range(96):
            nodes = int(random.integers(1, 40))
            graph = {
                "num_nodes": nodes,
                "edges": random.integers(nodes, size=(nodes * (number % 12) // 4, 2)).tolist(),
                "node_labels": random.integers([variant.labels, 3], size=(nodes, 2)).tolist(),
                "node_attributes": random.normal([0, 50 + number % 3], [1, 9], size=(nodes, 2)).tolist(),
                "class": "abc"[number % 3],
            }
            print(json.dumps(graph), file=file)
