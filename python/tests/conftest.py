import json
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# PyTorch Geometric 2.8 calls this on import, and PyTorch 2.16 no longer has it.
torch.jit.script = lambda definition: definition

ROOT = Path(__file__).parents[2]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the command that the package installs in an empty folder, and gives its lines of JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        program = Path(sys.executable).with_name("entrotree")
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


@pytest.fixture(scope="session")
def assays():
    """Generated molecules, with a number that follows the oxygens and a class that follows the sulphurs."""
    random = np.random.default_rng(0)
    rings = ["", "C1CC1", "c1ccccc1", "c1ccncc1", "C1CCOC1", "C1CCCCCC1"]
    chains = ["".join(random.choice(list("CCCCCNOOS"), random.integers(3, 12))) for _ in range(240)]
    return pd.DataFrame(
        {
            "smiles": [f"{random.choice(rings)}C{chain}" for chain in chains],
            "solubility": [round(10 * chain.count("O") + random.uniform(-3, 3), 2) for chain in chains],
            "toxic": [int(chain.count("S") + random.uniform(0, 1.3) > 1.2) for chain in chains],
            "split": ["train", "train", "train", "valid", "test"] * 48,
        }
    )


@pytest.fixture(scope="session")
def shapes():
    """Generated NetworkX graphs of two kinds, and each one's kind."""
    makers = [
        lambda seed: nx.barabasi_albert_graph(20, 2, seed),
        lambda seed: nx.watts_strogatz_graph(20, 4, 0.1, seed),
    ]
    return [makers[seed % 2](seed) for seed in range(80)], np.array(["hubs", "ring"] * 40)
