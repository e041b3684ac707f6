"""Finds the categories of integer-valued columns in one pass."""

import numpy as np

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.types import Array, Floats, Indices

LOWEST, LIMIT = -128, 65536


@kernel
def distinct_integers(rows: Rows, weights: Floats | None, threads: int) -> list[Indices | None]:
    """For each column, its sorted distinct values in rows of positive weight, NaN aside.

    A column has no answer unless all of these are integers in [LOWEST, LIMIT).
    """
    counted = slice(None) if weights is None else weights > 0
    return [_distinct(rows.column(j)[counted]) for j in range(rows.n_columns)]


def _distinct(x: Array) -> Indices | None:
    x = np.ascontiguousarray(x[~np.isnan(x)] if x.dtype.kind == "f" else x)
    if len(x) and not LOWEST <= float(x.min()) <= float(x.max()) < LIMIT:
        return None
    integers = x.astype(np.int64)
    if x.dtype.kind == "f" and np.any(integers != x):
        return None
    return np.flatnonzero(np.bincount(integers - LOWEST)) + LOWEST
