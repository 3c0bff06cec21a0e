"""The package as a guest in someone's process."""

import doctest
import multiprocessing
import re
import signal
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from conftest import ROOT

import entrotree as et

ENDLESS = """
import entrotree as et, logging, sys
logging.basicConfig(stream=sys.stdout, level=logging.INFO)
graphs, y = et.read(sys.argv[1], return_y=True)
try:
    et.GraphClassifier("gin", epochs=10**9, patience=0, device="cpu").fit(graphs, y)
except KeyboardInterrupt:
    print("interrupted, and then", et.encoding_tree([(0, 1)]).entropy)
"""


def test_ctrl_c_stops_a_call_and_leaves_the_interpreter_usable():
    arguments = [sys.executable, "-u", "-c", ENDLESS, ROOT / "data/molecules.jsonl"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        assert any("training on" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert "interrupted, and then 1.0" in process.communicate(timeout=60)[0]
        assert process.returncode == 0


def fit_and_predict(graphs, y):
    return et.GraphClassifier().fit(graphs, y).predict_proba(graphs)


def test_calls_work_after_a_fork(shapes):
    expected = fit_and_predict(*shapes)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert all(np.array_equal(one, expected) for one in pool.starmap_async(fit_and_predict, [shapes] * 2).get(120))


def test_importing_loads_no_other_library():
    code = "import entrotree, sys; print([name for name in ('numpy', 'sklearn', 'networkx') if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_the_examples_in_the_docstrings_run():
    modules = [et, *(import_module(f"entrotree.{name}") for name in set(et._HOMES.values()) - {"_native"})]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.failed for result in results) == 0 and sum(result.attempted for result in results) > 15


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_in_the_docs_run(page, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    assert code
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
