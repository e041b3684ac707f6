"""Checked access to a model's arrays. They may come from a damaged file, so nothing is trusted."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from bayesrule.kernels.types import Array, Floats, Indices

Shape: TypeAlias = tuple[int | None, ...]  # None is any length.

# The least and greatest values that a field of reals may hold.
_LARGEST = float(np.finfo(np.float64).max)
FINITE = (-_LARGEST, _LARGEST)
POSITIVE = (5e-324, _LARGEST)
NOT_NEGATIVE = (0.0, _LARGEST)
LOGARITHM = (-np.inf, _LARGEST)
EXTENDED = (-np.inf, np.inf)

INDEX_LIMIT = 2**31 - 1


def field_error(name: str, problem: str) -> ValueError:
    return ValueError(f"model field {name!r} {problem}")


def ascends(values: Array, strictly: bool = False) -> bool:
    return bool(np.all(values[1:] > values[:-1] if strictly else values[1:] >= values[:-1]))


class Fields:
    """The arrays whose names start with a prefix. Every accessor raises a ValueError that names
    the field if it is absent or has another type, shape or range."""

    def __init__(self, arrays: Mapping[str, Array], prefix: str = "") -> None:
        self._arrays, self._prefix = arrays, prefix

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._arrays

    def under(self, folder: str) -> "Fields":
        return Fields(self._arrays, f"{self._prefix}{folder}/")

    def require(self, condition: Any, name: str, problem: str) -> None:
        if not condition:
            raise field_error(self._prefix + name, problem)

    def array(self, name: str, dtype: Any = None, shape: Shape | None = None) -> Array:
        self.require(name in self, name, "is missing")
        found = self._arrays[self._prefix + name]
        self.require(dtype is None or found.dtype == dtype, name, "has the wrong type")
        if shape is not None:
            fits = all(wanted in (None, n) for wanted, n in zip(shape, found.shape, strict=False))
            self.require(fits and found.ndim == len(shape), name, "has the wrong shape")
        return found

    def reals(self, name: str, shape: Shape, bounds: tuple[float, float] = FINITE) -> Floats:
        values = self.array(name, np.float64, shape)
        inside = (
            values.size == 0 or bounds[0] <= float(values.min()) <= float(values.max()) <= bounds[1]
        )
        self.require(inside, name, "holds NaN or a value out of range")
        return values

    def indices(self, name: str, shape: Shape, limit: int = INDEX_LIMIT) -> Indices:
        """Each in [0, limit)."""
        values = self.array(name, np.int64, shape)
        inside = values.size == 0 or 0 <= values.min() <= values.max() < min(limit, INDEX_LIMIT)
        self.require(inside, name, "holds an index out of range")
        return values

    def text(self, name: str) -> str:
        return self.array(name, np.uint8, (None,)).tobytes().decode(errors="replace")

    def count_texts(self, name: str) -> int:
        """Check a list of texts, and return its length."""
        size = len(self.array(name, np.uint8, (None,)))
        ends = self.indices(f"{name}_ends", (None,), size + 1)
        self.require(ascends(ends), f"{name}_ends", "is not ascending")
        return len(ends)
