"""Float64 distances between rows that may have gaps, with the bits of the C++ kernels.

They are sums over the columns, in order: of squares for "euclidean" and, between unit vectors,
for "cosine"; of magnitudes for "manhattan".
"""

import numpy as np

from bayesrule.kernels.types import Array, Floats

# Sums of weights, and distances, count as equal within this ratio.
TIE_RATIO = 1 + 2.0**-40


def transformed(cells: Array, metric: str, centre: Floats | None, scales: Floats | None) -> Floats:
    """The rows between which distances are taken."""
    cells = np.asarray(cells, np.float64)
    if centre is not None and scales is not None:
        cells = (cells - centre) * scales
    if metric != "cosine":
        return cells
    # Dividing by the largest cell first gives exact multiples of a vector the same bits.
    largest = np.fmax.reduce(np.abs(cells), axis=1, keepdims=True)
    cells = cells / np.where(largest > 0, largest, 1)
    squares = np.nancumsum(cells * cells, axis=1)[:, -1:]
    return np.asarray(cells * (1 / np.sqrt(np.where(squares > 0, squares, 1))))


def are_plain(cells: Floats, metric: str) -> Array:
    """Which rows have no gap and, under the cosine, a direction."""
    complete = ~np.isnan(cells).any(axis=1)
    return np.asarray(complete & cells.any(axis=1) if metric == "cosine" else complete)


def plain_distances(queries: Floats, points: Floats, metric: str) -> Floats:
    """From each of n plain queries to its own m points, given as (n, m, d)."""
    steps = points - queries[:, None]
    parts = np.abs(steps) if metric == "manhattan" else steps * steps
    return np.asarray(np.cumsum(parts, axis=2, out=parts)[:, :, -1])


def shared_distances(queries: Floats, points: Floats, metric: str) -> Floats:
    """Queries by points, over the cells known in both. Infinite where there is none."""
    total, shared, q_squares, x_squares = np.zeros((4, len(queries), len(points)))
    for q, x in zip(queries.T[:, :, None], points.T, strict=True):
        steps = x - q
        known = ~np.isnan(steps)
        shared += known
        if metric == "cosine":
            for running, part in (total, x * q), (q_squares, q * q), (x_squares, x * x):
                np.add(running, part, out=running, where=known)
        else:
            total += np.fmax(np.abs(steps) if metric == "manhattan" else steps * steps, 0)
    if metric == "cosine":
        lengths = np.sqrt(x_squares * q_squares)
        distances = np.where(lengths > 0, np.maximum(2 - 2 * total / lengths, 0), 2)
    else:
        distances = total * (points.shape[1] / shared)
    return np.where(shared > 0, distances, np.inf)


def true_distances(distances: Floats, metric: str) -> Floats:
    """The metric's own values."""
    if metric == "euclidean":
        return np.asarray(np.sqrt(distances))
    return distances / 2 if metric == "cosine" else distances
