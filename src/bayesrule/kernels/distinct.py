"""Finds the categories of columns in one pass."""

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


@kernel
def number_items(items: Array) -> tuple[Indices, Indices]:
    """Codes (int32) and a row for each code, such that ``items[rows][codes]`` equals ``items``.

    Equal items may still get different codes: objects are told apart by their identity.
    """
    keys = np.fromiter(map(id, items), np.uint64, len(items)) if items.dtype == object else items
    _, rows, codes = np.unique(keys, return_index=True, return_inverse=True)
    return codes.astype(np.int32), rows


def _distinct(x: Array) -> Indices | None:
    x = np.ascontiguousarray(x[~np.isnan(x)] if x.dtype.kind == "f" else x)
    if len(x) and not LOWEST <= float(x.min()) <= float(x.max()) < LIMIT:
        return None
    integers = x.astype(np.int64)
    if x.dtype.kind == "f" and np.any(integers != x):
        return None
    return np.flatnonzero(np.bincount(integers - LOWEST)) + LOWEST
