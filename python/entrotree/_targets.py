"""The user's `y`, and the core's columns of targets."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

# An entry of a model's `targets`: its `name`, and a `kind` of "numbers" or {"classes": [...]}.
Target = dict[str, Any]


@dataclass
class Column:
    name: str
    values: np.ndarray
    # If there are any, the values are places among them.
    classes: list[str] | None = None
    # The same in the user's own type.
    labels: np.ndarray | None = None


@dataclass
class Lesson:
    """What is to be learned of some graphs, and what divides them."""

    columns: list[Column] = field(default_factory=list)
    choice: str = "{}"
    sides: list[str] | None = None
    groups: list[int] | None = None
    by_scaffold: bool = False
    weights: list[float] | None = None


def text(label: Any) -> str:
    """A class as a file would have it. Missing values turn whole numbers into floats."""
    return str(int(label)) if isinstance(label, float | np.floating) and float(label).is_integer() else str(label)


def is_missing(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "O":
        return np.isnan(values) if values.dtype.kind in "fmM" else np.zeros(len(values), bool)
    # pandas has missing values of its own, which cannot be compared.
    kinds = ("NoneType", "NAType", "NaTType")
    return np.array(
        [type(one).__name__ in kinds or (isinstance(one, Real) and math.isnan(one)) for one in values], bool
    )


def as_array(values: Any) -> np.ndarray:
    """NumPy would turn a NaN among texts into the text `nan`."""
    array = np.asarray(values)
    return np.asarray(values, object) if array.dtype.kind == "U" and not isinstance(values, np.ndarray) else array


def split(y: Any, only_name: str) -> dict[str, np.ndarray]:
    """Each column of `y`, under its own name if it has one."""
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    if hasattr(y, "columns"):
        names = list(getattr(y, "column_names", y.columns))
        if len(set(map(str, names))) < len(names):
            raise ValueError("two columns of y have the same name")
        return {str(name): np.asarray(y[name]) for name in names}
    array = as_array(y)
    if array.ndim not in (1, 2):
        raise ValueError(f"y has one value or one row for each graph, not the shape {array.shape}")
    if array.shape[1:] in ((), (1,)):
        name = getattr(y, "name", None)
        return {name if isinstance(name, str) and name else only_name: array.reshape(-1)}
    return {f"targets[{place}]": column for place, column in enumerate(array.T)}


def of_numbers(name: str, values: np.ndarray) -> Column:
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return Column(name, np.where(is_missing(values), np.nan, values.astype(object)).astype(np.float64))


def of_classes(name: str, values: np.ndarray) -> Column:
    is_known = ~is_missing(values)
    try:
        labels, places = np.unique(values[is_known], return_inverse=True)
    except TypeError as error:
        raise TypeError(f"the classes of {name!r} mix numbers and text") from error
    if labels.dtype.kind == "O":
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "c" or labels.dtype.kind == "f" and not all(one.is_integer() for one in labels):
        raise ValueError(f"Unknown label type: continuous. {name!r} holds measurements, which GraphRegressor learns")
    codes = np.full(len(values), np.nan)
    codes[is_known] = places
    return Column(name, codes, [text(label) for label in labels], labels)


def classes_of(target: Target) -> list[str] | None:
    return None if target["kind"] == "numbers" else list(target["kind"]["classes"])


def as_labels(classes: list[str]) -> np.ndarray:
    """Classes that came as text: whole numbers if they all spell one."""
    are_whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in classes)
    return np.array([int(name) for name in classes] if are_whole else classes)


def stacked(columns: list[np.ndarray]) -> np.ndarray:
    """One column as it is, or several side by side without turning numbers into text."""
    if len({column.dtype.kind in "biuf" for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def decode(task: list[Target], rows: np.ndarray) -> np.ndarray:
    """The core's values as a `y`. A missing one is NaN among numbers, and None among texts."""

    def column(target: Target, values: np.ndarray) -> np.ndarray:
        classes = classes_of(target)
        if classes is None:
            return values
        labels = as_labels(classes)
        is_known = values < len(labels)
        found = labels[np.where(is_known, values, 0).astype(int)]
        if (values >= len(labels)).any():
            raise ValueError(f"only test graphs have some class of {target['name']!r}: leave `split_column` out")
        if is_known.all():
            return found
        return np.where(is_known, found, np.nan) if labels.dtype.kind == "i" else np.where(is_known, found, None)  # type: ignore[call-overload]

    return stacked([column(target, values) for target, values in zip(task, rows.T, strict=True)])


def codes(groups: Any) -> list[int]:
    """A number for each graph's group. A graph whose group is missing is alone."""
    values = as_array(groups)
    if values.ndim != 1:
        raise ValueError(f"`groups` has one value for each graph, not the shape {values.shape}")
    numbers: dict[Any, int] = {}
    keys = (object() if is_alone else key for key, is_alone in zip(values.tolist(), is_missing(values), strict=True))
    return [numbers.setdefault(key, len(numbers)) for key in keys]
