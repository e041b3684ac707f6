"""Sums of Parzen windows, which peak at 1, over groups of points."""

import numpy as np
from scipy.spatial.distance import cdist

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.types import Floats, Indices

_BLOCK_CELLS = 2**17
# A point on a box's edge is inside, though rescaling may have rounded it a little way out.
_BOX_SLACK = 1 + 2.0**-36


def log_sums(
    queries: Floats,
    points: Floats,
    weights: Floats,
    window: str,
    widths: Floats,
    n_gaps: int = 0,
    leave_out_copies: bool = False,
) -> Floats:
    """Widths by queries. ``n_gaps`` further columns are integrated out, but for a constant."""
    sums = np.full((len(widths), len(queries)), -np.inf)
    if len(points) == 0:
        return sums
    size, log_weights = _BLOCK_CELLS // len(points) + 1, np.log(weights)
    for first in range(0, len(queries), size):
        own = slice(first, first + size)
        distances = cdist(queries[own], points, "chebyshev" if window == "box" else "sqeuclidean")
        if leave_out_copies:
            distances[distances == 0] = np.inf
        for total, width in zip(sums, widths, strict=True):
            if window == "box":
                total[own] = np.log((distances <= width * _BOX_SLACK / 2) @ weights)
            elif window == "gaussian":
                total[own] = _log_total(distances * (-0.5 / width**2), log_weights)
            elif n_gaps == 0:
                total[own] = np.log(np.maximum(1 - distances / width**2, 0) @ weights)
            else:
                logs = np.log(np.maximum(1 - distances / width**2, 0)) * (1 + n_gaps / 2)
                total[own] = _log_total(logs, log_weights)
    return sums


def _log_total(logs: Floats, log_weights: Floats) -> Floats:
    """Overwrites ``logs``."""
    logs += log_weights
    top = logs.max(axis=1)
    logs -= top[:, None]
    # The floor keeps exp off its slow path, and adds nothing that a float64 could hold.
    return np.asarray(top + np.log(np.exp(np.fmax(logs, -700, out=logs), out=logs).sum(axis=1)))


@kernel
def leave_one_out(
    points: Floats,
    groups: Indices,
    n_groups: int,
    weights: Floats,
    window: str,
    rtol: float,
    queries: Floats,
    widths: Floats,
    threads: int,
) -> Floats:
    """Widths by queries by groups: log sums without the points that equal the query."""
    members = (groups == group for group in range(n_groups))
    with np.errstate(all="ignore"):
        sums = [log_sums(queries, points[m], weights[m], window, widths, 0, True) for m in members]
    return np.stack(sums, axis=2)
