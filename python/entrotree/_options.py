"""The options of `entrotree train`, as scikit-learn's parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

from ._means import Means, as_json, means
from ._runtime import prepare_runtime
from ._targets import text

# One value, or several for validation to choose from.
Whole = int | Sequence[int] | None
Real = float | Sequence[float] | None
Name = str | Sequence[str] | None

NEURAL = ("etl", "structpool", "gin")


@dataclass(eq=False, repr=False)
class ModelOptions:
    model: str = "auto"
    _: KW_ONLY
    class_weight: str | Mapping[Any, float] | None = None
    metric: str | None = None
    inner_folds: int | None = None
    no_attributes: bool = False
    height: Whole = None
    effort: str | None = None
    method: str | None = None
    leaves: str | None = None
    kernel: Name = None
    gamma: str | float | Sequence[str | float] | None = None
    c: Real = None
    solver: str | None = None
    cache: int | None = None
    hidden: Whole = None
    dropout: Real = None
    pooling: Name = None
    layers: Whole = None
    batch_size: Whole = None
    learning_rate: Real = None
    weight_decay: Real = None
    decay: float | None = None
    decay_epochs: int | None = None
    epochs: int | None = None
    patience: int | None = None
    no_averaging: bool = False
    validation: float | None = None
    backbone: Name = None
    blocks: Whole = None
    clusters: Whole = None
    pooling_rate: Real = None
    iterations: Whole = None
    hops: str | int | Sequence[str | int] | None = None
    attention: Name = None
    assignments: Name = None
    device: str = "auto"
    n_jobs: int | None = -1
    random_state: Any = 0

    def _means(self) -> Means:
        return means(self.n_jobs, self.random_state, self.device)

    def _spec(self) -> str:
        """The options as the core reads them, with ONNX Runtime found if they need it."""
        spec = {one.name: getattr(self, one.name) for one in fields(ModelOptions)}
        del spec["device"], spec["n_jobs"], spec["random_state"]
        if isinstance(self.class_weight, Mapping):
            spec["class_weight"] = ",".join(f"{text(label)}={weight}" for label, weight in self.class_weight.items())
        if self.model in NEURAL:
            prepare_runtime()
        return as_json(spec)
