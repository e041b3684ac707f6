"""Column totals by label, from dense or sparse rows."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.rows import Rows, blocks
from bayesrule.kernels.sparse import is_sparse, is_squarable, stored_values, with_values
from bayesrule.kernels.types import Floats, Indices

_FEW_LABELS = 12  # For so many, a dense product is quicker than scattering.


def features_and_gaps(cells: Any, threshold: float | None) -> tuple[Any, Any]:
    """The cells, or whether they exceed the threshold, with 0 for NaN; and where those are.

    Both are dense or sparse as ``cells`` is. The second is None if there is no NaN.
    """
    values = stored_values(cells)
    missing = np.isnan(values)
    gaps = with_values(cells, missing.astype(np.float64)) if missing.any() else None
    if threshold is not None:
        return with_values(cells, (values > threshold).astype(np.float64)), gaps
    return cells if gaps is None else with_values(cells, np.where(missing, 0, values)), gaps


@kernel
def column_totals(
    rows: Rows,
    labels: Indices,
    n_labels: int,
    weights: Floats | None,
    threshold: float | None,
    threads: int,
) -> tuple[Floats, Floats, bool]:
    """The weighted sums of the features and of the gaps, labels by columns.

    The flag is false if a row of positive weight holds an infinity or a negative feature.
    """
    totals, is_valid = np.zeros((2, n_labels, rows.n_columns)), True
    for block in blocks(rows):
        own = labels[block.rows]
        gains = (own >= 0) * (1.0 if weights is None else weights[block.rows])
        counted = np.flatnonzero(gains)
        cells = block.cells if len(counted) == len(own) else block.cells[counted]
        is_regular = is_squarable(cells)
        is_plain = is_regular and threshold is None
        features, gaps = (cells, None) if is_plain else features_and_gaps(cells, threshold)
        is_valid &= is_regular or not np.isinf(stored_values(cells)).any()
        is_valid &= bool(stored_values(features).min(initial=0) >= 0)
        for total, part in zip(totals, (features, gaps), strict=True):
            if part is not None:
                total += _sum_by_label(part, own[counted], gains[counted], n_labels)
    return totals[0], totals[1], is_valid


def _sum_by_label(cells: Any, labels: Indices, weights: Floats, n_labels: int) -> Floats:
    n, d = cells.shape
    if n_labels <= _FEW_LABELS:
        members = np.zeros((n, n_labels))
        members[np.arange(n), labels] = weights
        with np.errstate(all="ignore"):
            return np.asarray(members.T @ cells)
    if not is_sparse(cells):
        return np.asarray(csr_array((weights, (labels, np.arange(n))), (n_labels, n)) @ cells)
    lengths = np.diff(cells.indptr)
    places = (labels.astype(np.intp) * d).repeat(lengths) + cells.indices
    return np.bincount(places, weights.repeat(lengths) * cells.data, n_labels * d).reshape(-1, d)
