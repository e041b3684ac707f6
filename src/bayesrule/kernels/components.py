"""NumPy measurements of rows against a set of Gaussians, with gaps marginalised out."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesrule.kernels.sparse import is_squarable
from bayesrule.kernels.types import Array, Floats, Indices

_MOST_BLOCK_CELLS = 2**20


class Gaussians(NamedTuple):
    """Gaussians over some columns.

    A whitener is the inverse of the covariance's lower Cholesky factor, so that
    ``|whitener (x - mean)|^2`` is the squared Mahalanobis distance.
    """

    columns: Indices  # (d,)
    means: Floats  # (components, d)
    whiteners: Floats  # (components or 1, d, d), or (components or 1, d) if diagonal


class Components:
    """``x`` is always rows by the Gaussians' own columns."""

    def __init__(self, gaussians: Gaussians) -> None:
        _, self.means, self._distinct = gaussians
        self.is_diagonal = self._distinct.ndim == 2
        self.whiteners = self._for_each(self._distinct)
        diagonals = self.whiteners if self.is_diagonal else self.whiteners.diagonal(0, 1, 2)
        self.log_diagonals = np.log(diagonals)

    def measure(self, x: Floats) -> tuple[Floats, Floats, Indices]:
        """Over each row's known cells: squared distances and log det of the whiteners, both
        broadcastable to components by rows, and the number of those cells."""
        log_dets = self.log_diagonals.sum(axis=1, keepdims=True)
        if is_squarable(x) or not (gaps := np.isnan(x)).any():
            distances = [self._distances(x, c) for c in range(len(self.means))]
            return np.array(distances), log_dets, np.array([x.shape[1]])
        q, lost = np.empty((2, len(self.means), len(x)))
        for c, mean in enumerate(self.means):
            if self.is_diagonal:
                filled, lost[c] = np.where(gaps, mean, x), gaps @ self.log_diagonals[c]
            else:
                filled, lost[c], _ = self.fill(x, c)
            q[c] = self._distances(filled, c)
        return q, log_dets - lost, x.shape[1] - gaps.sum(axis=1)

    def fill(
        self, x: Floats, c: int, weights: Floats | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """For full whiteners: the rows with each gap at its expectation under component c, the
        log det that the gaps take away, and their covariances summed with ``weights``."""
        gaps, precision, d = np.isnan(x), self._precisions[c], x.shape[1]
        pull = np.where(gaps, 0, x - self.means[c]) @ precision
        filled, lost, scatter = x.copy(), np.zeros(len(x)), np.zeros((d, d))
        for rows, missing in _by_gap_count(gaps):
            pairs = missing[:, :, None], missing[:, None, :]
            block = precision[pairs]
            covariance = np.linalg.inv(block)
            shift = np.einsum("rij,rj->ri", covariance, pull[rows[:, None], missing])
            filled[rows[:, None], missing] = self.means[c][missing] - shift
            lost[rows] = np.linalg.slogdet(block)[1] / 2
            if weights is not None:
                cells = (pairs[0] * d + pairs[1]).ravel()
                weighted = covariance * weights[rows, None, None]
                scatter += np.bincount(cells, weighted.ravel(), d * d).reshape(d, d)
        return filled, lost, scatter

    def _distances(self, x: Floats, c: int) -> Floats:
        z = x - self.means[c]
        whitener = self.whiteners[c]
        z = np.multiply(z, whitener, out=z) if self.is_diagonal else z @ whitener.T
        return np.asarray(np.einsum("ij,ij->i", z, z))

    @cached_property
    def _precisions(self) -> Floats:
        return self._for_each(self._distinct.mT @ self._distinct)

    def _for_each(self, matrices: Floats) -> Floats:
        return np.broadcast_to(matrices, (len(self.means), *matrices.shape[1:]))


def with_long_lines(x: Floats) -> Floats:
    """Narrow rows in column-major order, so that NumPy's inner loops are long."""
    return np.asfortranarray(x) if x.shape[1] < 48 else x


def _by_gap_count(gaps: Array) -> Iterator[tuple[Indices, Indices]]:
    """Rows with the same number of gaps, and the columns of those gaps."""
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        step = max(_MOST_BLOCK_CELLS // count**2, 1)
        for first in range(0, len(alike), step):
            rows = alike[first : first + step]
            yield rows, np.nonzero(gaps[rows])[1].reshape(-1, count)
