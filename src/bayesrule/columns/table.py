"""One view of whatever the caller passes as X."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from bayesrule.columns.column import Column, from_numpy, readable
from bayesrule.columns.frames import is_frame, library_of
from bayesrule.kernels.types import Array


@dataclass(frozen=True, eq=False)
class Table:
    """Columns are read when they are first asked for, so unused ones cost nothing."""

    n_rows: int
    n_columns: int
    names: tuple[str, ...] | None
    read: Callable[[int], Column]
    matrix: Array | None = None  # The whole of it, where that is one array of numbers.

    def column(self, j: int) -> Column:
        try:
            return self.read(j)
        except TypeError as error:
            raise TypeError(f"column {self.name(j)!r}: {error}") from None

    def name(self, j: int) -> str | int:
        return j if self.names is None else self.names[j]

    def select(self, positions: Sequence[int]) -> "Table":
        names = None if self.names is None else tuple(self.names[j] for j in positions)
        return Table(self.n_rows, len(positions), names, lambda j: self.read(positions[j]))


def read_table(X: Any) -> Table:
    """From an array, nested lists, or a pandas, Polars or Arrow frame."""
    if isinstance(X, Table):
        return X
    if hasattr(type(X), "tocsr"):  # SciPy is slow to import, and dense rows need none of it.
        raise TypeError("this model does not take sparse input: pass X.toarray()")
    if (library := library_of(X)) and is_frame(X):
        labels = library.names(X)
        # Names that are all numbers are positions, as in a pandas frame made from an array.
        named = any(isinstance(label, str) for label in labels)
        names = tuple(map(str, labels)) if named else None
        if (matrix := library.matrix(X)) is not None:
            return _matrix_table(matrix, names)
        return Table(
            X.shape[0], len(labels), names, cache(lambda j: library.read(library.series(X, j)))
        )
    array = as_array(X)
    if array.ndim != 2:
        raise ValueError(
            f"X must be rows by columns, but has shape {array.shape}. Reshape your data: "
            "X.reshape(-1, 1) is a single column, and X.reshape(1, -1) a single row"
        )
    n_rows, n_columns = array.shape
    if array.dtype.kind not in "fiub" or (array.dtype == bool and np.ma.is_masked(array)):
        return Table(n_rows, n_columns, None, cache(lambda j: from_numpy(array[:, j])))
    return _matrix_table(readable(array), None)


def _matrix_table(matrix: Array, names: tuple[str, ...] | None) -> Table:
    return Table(matrix.shape[0], matrix.shape[1], names, lambda j: matrix[:, j], matrix)


def as_array(data: Any) -> Array:
    """Unlike NumPy, it keeps masks, and keeps the numbers in a list that also holds text."""
    if isinstance(data, np.ma.MaskedArray):
        return data
    if isinstance(data, list | tuple) and data and isinstance(data[0], str):
        return np.array(data, object)
    array = np.asarray(data)
    if array.dtype.kind == "U" and isinstance(data, list | tuple):
        return np.array(data, object)
    return array
