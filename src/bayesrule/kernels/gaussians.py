"""Kernels for Gaussian models: moments by label, and Mahalanobis distances."""

import numpy as np

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.components import Components, Gaussians
from bayesrule.kernels.moments import Moments, Scatter, ratio
from bayesrule.kernels.rows import Rows, block_size, blocks
from bayesrule.kernels.sparse import is_squarable
from bayesrule.kernels.types import Floats, Indices


@kernel
def moments(
    rows: Rows,
    labels: Indices,
    n_labels: int,
    weights: Floats | None,
    form: Scatter,
    fill: Gaussians | None,
    threads: int,
) -> tuple[Floats, Floats, Floats]:
    """The fields of :class:`Moments`. Rows with a negative label or no weight are skipped.

    A gap in a full or pooled scatter takes its expectation under the component of ``fill`` that
    has the row's label. A gap that ``fill`` does not cover, like an infinity, gives NaN.
    """
    d = rows.n_columns
    total = Moments.zeros(n_labels, d, form)
    components = None if fill is None or form == "diagonal" else Components(fill)
    with np.errstate(all="ignore"):
        for block in blocks(rows, size=block_size(d) * min(n_labels, 16)):
            own = labels[block.rows]
            w = np.ones(len(own)) if weights is None else weights[block.rows]
            own = np.where(w > 0, own, -1).astype(np.min_scalar_type(-n_labels))
            order = np.argsort(own, kind="stable")
            starts = np.searchsorted(own[order], np.arange(n_labels + 1))
            part = Moments.zeros(n_labels, d, form)
            for k in np.flatnonzero(np.diff(starts)).tolist():
                members = order[starts[k] : starts[k + 1]]
                x = block.cells.take(members, axis=0)
                if fill is not None and components is not None:
                    fill_group(part, k, x, w[members], components, fill.columns)
                add_group(part, k, x, w[members])
            total = total.merge(part)
    return total.weights, total.means, total.scatter


def fill_group(
    part: Moments, k: int, x: Floats, weights: Floats, components: Components, columns: Indices
) -> None:
    """Fill the gaps of ``x`` in place under component k, and add their covariance to group k."""
    x[:, columns], _, covariance = components.fill(x[:, columns], k, weights)
    part.scatter[k % len(part.scatter)][np.ix_(columns, columns)] += covariance


def add_group(part: Moments, k: int, x: Floats, weights: Floats) -> None:
    """Give the rows ``x`` to group k, which has none so far. They are overwritten."""
    gaps = np.isnan(x) if part.is_diagonal and not is_squarable(x) else np.zeros(0, bool)
    any_gaps = gaps.any()
    total = weights @ ~gaps if any_gaps else np.asarray(weights.sum())
    mean, centred = np.zeros(x.shape[1]), np.where(gaps, 0, x) if any_gaps else x
    for _ in range(2):  # The second round removes the rounding error of the first.
        shift = ratio(weights @ centred, total)
        mean, centred = mean + shift, np.subtract(centred, shift, out=centred)
        if any_gaps:
            centred[gaps] = 0
    part.weights[k], part.means[k] = total, mean
    if part.is_diagonal:
        part.scatter[k] = weights @ np.square(centred, out=centred)
    else:
        centred *= np.sqrt(weights)[:, None]
        part.scatter[k % len(part.scatter)] += centred.T @ centred


@kernel
def mahalanobis(rows: Rows, gaussians: Gaussians, threads: int) -> Floats:
    """Rows by components: squared distances over each row's known cells."""
    components = Components(gaussians)
    distances = np.empty((rows.n_rows, len(gaussians.means)))
    with np.errstate(all="ignore"):
        for block in blocks(rows):
            distances[block.rows] = components.measure(block.cells[:, gaussians.columns])[0].T
    return distances
