"""Fills the gaps in training rows from their neighbours, since a window needs a whole centre."""

from dataclasses import replace

import numpy as np

from bayesrule.densities.points import TrainingPoints
from bayesrule.kernels.neighbours import make_search
from bayesrule.kernels.rows import Rows

_MOST_DONORS = 2048  # in a class
_DONORS_ASKED = 32  # by a row


def without_gaps(points: TrainingPoints, rng: np.random.Generator, threads: int) -> TrainingPoints:
    """Each gap takes the cell of the nearest row of its class that has one, or else the mean.

    Rows with no known cell are dropped. A class that has only those gets all the other rows.
    """
    gaps = np.isnan(points.cells)
    if not gaps.any():
        return points
    blank = np.asarray(gaps.all(axis=1))
    known, summary, moments = points.take(~blank), points.summary, points.by_column
    cells, incomplete = known.cells.astype(np.float64), gaps[~blank].any(axis=1)
    scales = 1 / np.sqrt(np.where(summary.variances > 0, summary.variances, 1))
    for label in np.unique(known.labels[incomplete]):
        donors = known.take(known.labels == label).distinct(rng)
        given = donors.cells[donors.subsample(_MOST_DONORS, rng).rows]
        rows = np.flatnonzero(incomplete & (known.labels == label))
        search = make_search(given, "euclidean", summary.means, scales, threads)
        nearest = search.nearest(Rows(cells[rows]), min(_DONORS_ASKED, len(given)), threads)[1]
        # The means come last, where the index -1 of no neighbour finds them too.
        means = np.where(moments.weights[label] > 0, moments.means[label], summary.means)
        given = np.vstack([given, means])
        for donor in (*nearest.T, np.full(len(rows), -1)):
            cells[rows] = np.where(np.isnan(cells[rows]), given[donor], cells[rows])
    filled = replace(known, cells=cells)
    bare = np.setdiff1d(points.labels, known.labels)
    if len(bare) == 0:
        return filled
    labels = np.concatenate([known.labels, np.repeat(bare, len(cells))])
    return replace(filled.take(np.tile(np.arange(len(cells)), len(bare) + 1)), labels=labels)
