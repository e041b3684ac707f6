"""Supervised binning by the minimum description length rule of Fayyad and Irani (1993)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.rows import Coding, Rows, blocks
from bayesrule.kernels.types import Floats, Indices

_TIE = 1e-11  # Within this for each row, the first cut wins.


@kernel
def mdl_cuts(
    rows: Rows, labels: Indices, n_labels: int, weights: Floats | None, threads: int
) -> list[Floats]:
    """Each column's ascending cut points, from its finite cells in labelled rows."""
    gains = (labels >= 0) * (1.0 if weights is None else weights)
    cuts = []
    for j in range(rows.n_columns):
        x = rows.column(j).astype(np.float64)
        counted = np.isfinite(x) & (gains > 0)
        values, places = np.unique(x[counted], return_inverse=True)
        cells = labels[counted].astype(np.intp) * len(values) + places
        counts = np.bincount(cells, gains[counted], n_labels * len(values))
        above = _boundaries(counts.reshape(n_labels, len(values)))
        cuts.append(midpoints(values[above - 1], values[above]))
    return cuts


@kernel
def find_bins(rows: Rows, codings: Sequence[Coding], threads: int) -> Floats:
    """Each cell's bin, from 0, or NaN for a gap. Every column is binned."""
    bins = np.empty((rows.n_rows, rows.n_columns))
    for block in blocks(rows, codings):
        bins[block.rows] = np.where(np.isnan(block.cells), np.nan, block.codes)
    return bins


def midpoints(low: Floats, high: Floats) -> Floats:
    """Cuts with ``low`` in the lower bin, even where no double lies between the two."""
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)


def _boundaries(counts: Floats) -> Indices:
    """From labels by ascending values, the positions of the values just above the cuts."""
    found, intervals = [], [(0, counts.shape[1])]
    while intervals:
        begin, end = intervals.pop()
        if below := _split(counts[:, begin:end]):
            found.append(begin + below)
            intervals += [(begin, begin + below), (begin + below, end)]
    return np.array(sorted(found), np.intp)


def _split(counts: Floats) -> int:
    """How many values lie below the best cut, or 0 if it does not shorten the description."""
    counts = counts[counts.any(axis=1)]
    k, n = len(counts), counts.sum()
    if k < 2 or counts.shape[1] < 2:
        return 0
    low, high = counts.cumsum(axis=1)[:, :-1], counts[:, ::-1].cumsum(axis=1)[:, -2::-1]
    costs = _cost(low) + _cost(high)
    best = int(np.argmax(costs <= costs.min() + _TIE * n))
    parts = np.column_stack([counts.sum(axis=1), low[:, best], high[:, best]])
    naming = np.count_nonzero(parts, axis=0) * _cost(parts) / parts.sum(axis=0)
    signs = np.array([1, -1, -1])
    price = np.log(max(n - 1, 1)) + k * np.log(3) + np.log1p(-2 * 3.0**-k) - naming @ signs
    return best + 1 if _cost(parts) @ signs > max(price, _TIE * n) else 0


def _cost(counts: Floats) -> Floats:
    """The weight times the entropy of the labels, which are the first axis."""
    n = counts.sum(axis=0)
    return np.asarray(xlogy(n, n) - xlogy(counts, counts).sum(axis=0))
