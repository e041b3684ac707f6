"""The exact neighbour search: a quick shortlist, widened until it is proven to hold the answer."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.distances import (
    TIE_RATIO,
    are_plain,
    plain_distances,
    shared_distances,
    transformed,
    true_distances,
)
from bayesrule.kernels.rows import TOO_LARGE_TO_SQUARE, Rows, blocks
from bayesrule.kernels.types import Array, Floats, Indices

_MOST_TREE_COLUMNS = 10
_BLOCK_CELLS = 2**21
_MOST_FOLDS = 32


class Search:
    """Distances are between ``(x - centre) * scales``, where those are given."""

    def __init__(
        self, points: Array, metric: str, centre: Floats | None, scales: Floats | None
    ) -> None:
        self._metric, self._frame = metric, (centre, scales)
        self._points = transformed(points, metric, centre, scales)
        is_plain = are_plain(self._points, metric)
        self._plain = np.flatnonzero(is_plain)
        self._rest = np.flatnonzero(~is_plain)
        own = self._points[self._plain] if len(self._rest) else self._points
        self._tree = (
            KDTree(own, balanced_tree=False) if own.shape[1] <= _MOST_TREE_COLUMNS else None
        )
        if self._tree is None and len(own):
            self._centre = np.median(own[:: len(own) // 64 + 1], axis=0)
            self._centred = own if metric == "manhattan" else own - self._centre
            self._sizes = np.einsum("ij,ij->i", self._centred, self._centred)

    def nearest(self, rows: Rows, k: int, threads: int) -> tuple[Floats, Indices]:
        """Rows by k, in order of distance and then of index; infinity and -1 past the last."""
        distances, indices = np.full((rows.n_rows, k), np.inf), np.full((rows.n_rows, k), -1)
        with np.errstate(all="ignore"):
            for block in blocks(rows):
                for own, found, at in self.neighbourhoods(block.cells, k, None):
                    distances[block.first + own] = true_distances(found[:, :k], self._metric)
                    indices[block.first + own] = np.where(found < np.inf, at, -1)[:, :k]
        return distances, indices

    def neighbourhoods(
        self, cells: Floats, k: float, weights: Floats | None
    ) -> Iterator[tuple[Indices, Floats, Indices]]:
        """Some rows at a time, with the ascending distances and the indices of points that include
        all that fill a weight of k, or tie. Rows with an infinite cell are left out."""
        finite = ~np.isinf(cells).any(axis=1)
        queries = transformed(cells, self._metric, *self._frame)
        ordinary = are_plain(queries, self._metric) & (
            np.abs(queries).max(axis=1) < TOO_LARGE_TO_SQUARE
        )
        n, d = self._points.shape
        for chosen, exhaustive in (finite & ordinary, False), (finite & ~ordinary, True):
            pending, count = np.flatnonzero(chosen), int(k) + 2
            while len(pending):
                cells_per_row = 32 * n if exhaustive else min(count, n) * d + 32 * len(self._rest)
                unproven = []
                for own in _pieces(pending, max(_BLOCK_CELLS // cells_per_row, 1)):
                    found, at, floor = self._shortlist(queries[own], count, exhaustive)
                    filled = np.cumsum(np.ones(at.shape) if weights is None else weights[at], 1)
                    radius = np.where(filled * TIE_RATIO >= k, found, np.inf).min(axis=1)
                    proven = (radius * TIE_RATIO < floor) | (floor == np.inf)
                    yield own[proven], found[proven], at[proven]
                    unproven.append(own[~proven])
                pending, count = np.concatenate(unproven), 4 * count

    def _shortlist(
        self, queries: Floats, count: int, exhaustive: bool
    ) -> tuple[Floats, Indices, Floats]:
        """Sorted distances and indices, and for each query a floor under all other distances."""
        floor = np.full(len(queries), np.inf)
        listed = self._plain[:0] if exhaustive else self._plain
        at = np.broadcast_to(listed, (len(queries), len(listed)))
        if count < len(listed):
            at, floor = self._candidates(queries, count)
            at = listed[at]
        found = plain_distances(queries, self._points[at], self._metric)
        if exhaustive or len(self._rest):
            others = np.arange(len(self._points)) if exhaustive else self._rest
            points = self._points if exhaustive else self._points[others]
            distances = shared_distances(queries, points, self._metric)
            kept = np.broadcast_to(np.arange(len(others)), distances.shape)
            if count < len(others):
                kept, last = _least(distances, count)
                floor = np.minimum(floor, last)
            found = np.hstack([found, np.take_along_axis(distances, kept, 1)])
            at = np.hstack([at, others[kept]])
        order = np.lexsort((at, found), axis=1)
        return np.take_along_axis(found, order, 1), np.take_along_axis(at, order, 1), floor

    def _candidates(self, queries: Floats, count: int) -> tuple[Indices, Floats]:
        """Positions among the plain points, and the floor."""
        power, error = 1 if self._metric == "manhattan" else 2, (queries.shape[1] + 8) * 2.0**-50
        if self._tree is not None:
            distances, at = self._tree.query(queries, count, p=power)
            return at, distances[:, -1] ** power * (1 - error)
        size = max(_BLOCK_CELLS // len(self._plain), 16)
        parts = [self._scan(part, count) for part in _pieces(queries, size)]
        at, scores, sizes = map(np.concatenate, zip(*parts, strict=True))
        return at, scores * (1 - 2 * error) - 3 * error * sizes

    def _scan(self, queries: Floats, count: int) -> tuple[Indices, Floats, Floats]:
        if self._metric == "manhattan":
            scores = cdist(queries, self._centred, "cityblock")
            return *_least(scores, count), np.zeros(len(queries))
        centred = queries - self._centre
        scores = (-2 * centred) @ self._centred.T
        scores += self._sizes
        sizes = np.einsum("ij,ij->i", centred, centred)
        at, last = _least(scores, count)
        return at, last + sizes, sizes


def _pieces(rows: Array, size: int) -> list[Array]:
    return np.split(rows, range(size, len(rows), size))


def _least(scores: Floats, count: int) -> tuple[Indices, Floats]:
    """The positions of each row's ``count`` least scores, and the greatest of those."""
    n_rows, n = scores.shape
    at, fold = np.broadcast_to(np.arange(n), scores.shape), min(math.isqrt(n // count), _MOST_FOLDS)
    if fold > 2:
        groups = n // fold
        # They lie in the groups whose own least scores are least, or after the last whole group.
        minima = scores[:, : groups * fold].reshape(n_rows, fold, groups).min(axis=1)
        best = np.argpartition(minima, count - 1, axis=1)[:, :count, None]
        members = (best + groups * np.arange(fold)).reshape(n_rows, -1)
        at = np.hstack([members, at[:, groups * fold :]])
        scores = np.take_along_axis(scores, at, 1)
    kept = np.argpartition(scores, count - 1, axis=1)[:, :count]
    return np.take_along_axis(at, kept, 1), np.take_along_axis(scores, kept[:, -1:], 1)[:, 0]


@kernel
def make_search(
    points: Array, metric: str, centre: Floats | None, scales: Floats | None, threads: int
) -> Search:
    """Only ``nearest`` is common to both backends."""
    return Search(points, metric, centre, scales)


def votes(
    distances: Floats,
    weights: Floats,
    owners: Indices,
    n_classes: int,
    k: float,
    divisors: Floats | None,
) -> tuple[Floats, Floats, Floats]:
    """Each class's share of k votes, then the votes cast and the distance of the last.

    The arguments are rows by neighbours, nearest first, and a neighbour of no weight is absent.
    Those tied at the last distance share what is left of k. Each vote is divided by its divisor,
    and where some of those are 0 only they count.
    """
    filled = np.cumsum(weights, axis=1)
    cast = np.minimum(filled[:, -1:], k)
    last = (filled * TIE_RATIO >= cast).argmax(axis=1, keepdims=True)
    radius = np.take_along_axis(distances, last, 1)
    inside = weights * (distances * TIE_RATIO < radius)
    tied = weights * (distances <= radius * TIE_RATIO) - inside
    each = inside + tied * ((cast - inside.sum(1, keepdims=True)) / tied.sum(1, keepdims=True))
    if divisors is not None:
        nearest = np.where(weights > 0, divisors, np.inf).min(axis=1, keepdims=True)
        each *= np.where((divisors > 0) & (weights > 0), nearest / divisors, 1)
    cells = owners + n_classes * np.arange(len(owners))[:, None]
    totals = np.bincount(cells.ravel(), each.ravel(), len(owners) * n_classes).reshape(
        -1, n_classes
    )
    return totals / totals.sum(axis=1, keepdims=True), cast[:, 0], radius[:, 0]
