"""Operations on cells that may be a NumPy matrix or a SciPy CSR array."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesrule.kernels.types import Array


def is_sparse(cells: object) -> bool:
    return not isinstance(cells, np.ndarray | tuple)


def sparse_floats(matrix: Any) -> Array:
    values = np.asarray(matrix.data, np.float64)
    floats: Array = matrix if values is matrix.data else with_values(matrix, values)
    return floats


def stored_values(cells: Any) -> Array:
    values: Array = cells.data if is_sparse(cells) else cells
    return values


def is_squarable(cells: Any) -> bool:
    """Whether no cell is NaN, infinite or huge, by the quickest pass that NumPy has."""
    values = stored_values(cells).ravel("K")
    with np.errstate(all="ignore"):
        return bool(np.isfinite(values @ values))


def with_values(cells: Any, values: Array) -> Any:
    """A matrix like ``cells``, with other stored values."""
    if is_sparse(cells):
        from scipy.sparse import csr_array  # Dense rows need no SciPy, which is slow to import.

        return csr_array((values, cells.indices, cells.indptr), shape=cells.shape)
    return values


def dense(cells: Any) -> Array:
    matrix: Array = cells.toarray() if is_sparse(cells) else cells
    return matrix


def count_in_rows(test: Callable[[Array], Array], cells: Any) -> Array:
    """How many cells of each row pass a test that zero fails."""
    passed = test(stored_values(cells))
    if not passed.any():
        return np.zeros(cells.shape[0], np.intp)
    return np.asarray(with_values(cells, passed).sum(axis=1))
