"""Checks, without a GPU, where CUDA's work is placed and how much of it a training step launches.

The product runs with ONNX Runtime's real CUDA provider, which it installs (251 MB), over stand-ins for NVIDIA's
libraries. Their kernels do nothing, so this says nothing of results or speed: `check_cuda.py` does, on a GPU.

- Every variant trains and predicts with `--device cuda`, which fails unless every operator is placed there.
- A warm step is one upload, and at most ten launches and copies.
- No thread uses the GPU while another captures a graph.
- A driver for CUDA 12 is refused with the pinned build, and accepted with the user's own.

It needs Linux on x86-64, a C compiler, and CUDA's headers, which come with PyTorch's `triton` package.
"""

import importlib.util
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from common import ROOT, Argument, binary, entrotree, print_table
from network_variants import VARIANTS, generate

MOST_LAUNCHES = 10
LIBRARIES = {
    "libcudart.so.13": "cuda*; __cuda*",
    "libcublasLt.so.13": "cublasLt*",
    "libcublas.so.13": "cublas[!L]*",
    "libcurand.so.10": "curand*",
}
# What the product calls itself, and the stand-in need not answer.
DRIVER_CALLS = [
    *("cuInit", "cuCtxSetCurrent", "cuDevicePrimaryCtxRelease_v2", "cuMemsetD8Async"),
    *("cuStreamSynchronize", "cuStreamDestroy_v2", "cuStreamWaitEvent"),
    *("cuEventRecord", "cuEventSynchronize", "cuEventDestroy_v2"),
]


def build(folder: Path, calls: list[str]) -> None:
    """Builds the stand-in under each library's name. Those of `calls` that it does not define just succeed."""
    triton = importlib.util.find_spec("triton")
    assert triton and triton.origin, "the package triton is missing"
    headers = Path(triton.origin).parent / "backends/nvidia/include"
    stubs = "".join(f"__attribute__((weak)) int {name}(void) {{ return 0; }}\n" for name in sorted(set(calls)))
    (folder / "stubs.c").write_text(stubs)
    (folder / "versions").write_text("".join(f"{name} {{ {symbols}; }};\n" for name, symbols in LIBRARIES.items()))
    sources = [ROOT / "scripts/cuda_stand_in.c", "stubs.c"]
    command = ["cc", "-shared", "-fPIC", f"-I{headers}", *sources, "-Wl,--version-script=versions", "-o", "libcuda.so"]
    subprocess.run(list(map(str, command)), cwd=folder, check=True)
    for name in [*LIBRARIES, "libcuda.so.1"]:
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to("libcuda.so")


def attempt(*arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [str(part) for part in (binary(), *arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)


def set_up(folder: Path) -> Path:
    """Has the product install its GPU build, and makes stand-ins for all that this links. Gives the build's folder."""
    cache = Path(os.environ.setdefault("ENTROTREE_CACHE", str(Path.home() / ".cache/entrotree")))
    os.environ.pop("ORT_DYLIB_PATH", None)
    os.environ.update(LD_LIBRARY_PATH=str(folder), STAND_IN_LOG=str(folder / "log"), STAND_IN_VERSION="13000")
    build(folder, DRIVER_CALLS)
    generate(folder / "graphs.jsonl", VARIANTS[0])
    entrotree("train", folder / "graphs.jsonl", "-o", folder / "model", "--model", "etl", "--epochs", 1)
    provider = max(cache.glob("onnxruntime-gpu-*/libonnxruntime_providers_cuda.so"))
    needed = subprocess.check_output(["nm", "--dynamic", "--undefined-only", provider], text=True)
    build(folder, DRIVER_CALLS + re.findall(r" U (_*cu\w+)", needed))
    return provider.parent


def logged(folder: Path, *arguments: str | int | Path) -> str:
    """The letters of the work that a command gives the GPU."""
    (folder / "log").write_text("")
    entrotree(*arguments, "--device", "cuda")
    return (folder / "log").read_text()


def main(folder: Path) -> None:
    own_build = next(set_up(folder).glob("libonnxruntime.so*"))
    data = folder / "graphs.jsonl"
    train: list[Argument] = ["train", data, "-o", folder / "model", "--overwrite", "--batch-size", 8, "--epochs", 2]
    rows = []
    for variant in VARIANTS:
        generate(data, variant)
        steps = logged(folder, *train, *variant.options.split()).split("G")[1:]
        uploads = statistics.median(step.count("U") for step in steps)
        launches = statistics.median(1 + len(step) - step.count("U") for step in steps)
        assert uploads == 1 and launches <= MOST_LAUNCHES, f"{variant.options}: {steps}"
        assert "K" in logged(folder, "classify", folder / "model", data)
        rows.append([f"`{variant.options}`", f"{launches:.0f}", f"{uploads:.0f}"])
    print_table("A warm training step", ["Options", "Launches and copies", "Uploads"], rows)

    generate(data, VARIANTS[0])
    work = logged(folder, "evaluate", data, "--model", "gin", "--epochs", 5, "--batch-size", 4, "--workers", 4)
    assert "G" in work and "X" not in work, "a thread used the GPU during another's capture"

    on_cuda = [*train, "--model", "etl", "--device", "cuda"]
    assert "a build for CUDA 12" in attempt(*on_cuda, STAND_IN_VERSION="12080").stderr
    assert attempt(*on_cuda, STAND_IN_VERSION="12080", ORT_DYLIB_PATH=str(own_build)).returncode == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
