"""Finding the user's ONNX Runtime, on which the networks run."""

import functools
import os
from importlib import import_module, util
from pathlib import Path


@functools.cache
def prepare_runtime() -> None:
    """Points the core at the installed `onnxruntime`, unless `ORT_DYLIB_PATH` names a library."""
    # Without this, it sends telemetry as it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if os.environ.get("ORT_DYLIB_PATH"):
        return
    package = util.find_spec("onnxruntime")
    folder = Path(package.origin).parent / "capi" if package and package.origin else None
    library = next(folder.glob("libonnxruntime.*"), None) if folder else None
    if library is None:
        raise ImportError("the neural models need ONNX Runtime: pip install onnxruntime, or onnxruntime-gpu")
    os.environ["ORT_DYLIB_PATH"] = str(library)
    if library.with_name("libonnxruntime_providers_cuda.so").exists():
        import_module("onnxruntime").preload_dlls(cudnn=False)
