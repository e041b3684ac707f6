"""The k-nearest-neighbour classifier, and its choice of k."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesrule.classifiers.base import Classifier
from bayesrule.decision.rule import DecisionRule
from bayesrule.densities.knn import NeighbourHooks, NeighbourStatistics
from bayesrule.densities.points import TrainingPoints, brier_scores
from bayesrule.kernels.distances import TIE_RATIO
from bayesrule.kernels.neighbours import votes
from bayesrule.kernels.rows import Rows
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.model.terms.neighbours import Neighbours
from bayesrule.parameters import require_choice, require_integer, require_number

_CANDIDATES = (*range(1, 16), 17, 21, 25, 31, 39, 49, 63, 79, 99)
_ROOM_FOR_TIES = 24
_MOST_HELD_OUT = 4000


class KNNClassifier(NeighbourHooks, Classifier[NeighbourStatistics]):
    """The vote of the k nearest training rows, found exactly.

    Rows tied at the k-th distance share the votes that are left, so the order of the training
    rows never matters.

    Parameters
    ----------
    n_neighbors : int or "cv"
        "cv" takes the k, up to 99, of least leave-one-out error.
    weights : {"uniform", "distance"}
        "distance" divides each vote by its distance. Rows at distance 0 then take them all.
    metric : {"euclidean", "cosine", "manhattan"}
    scale : bool
        Whether to standardise the columns first.
    alpha : float
        Pseudo-votes for each class, which keep every posterior above 0.
    priors : "uniform", mapping by label, or array of shape (n_classes,), optional
        The default is each class's share of the training rows, which gives the plain vote.
    rule : DecisionRule, optional
        The default is minimum error.
    random_state : int or numpy.random.Generator
        Picks the rows that "cv" holds out of large data.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        n_neighbors: int | str = 5,
        weights: str = "uniform",
        metric: str = "euclidean",
        scale: bool = False,
        alpha: float = 0,
        priors: Any = None,
        rule: DecisionRule | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.scale = scale
        self.alpha = alpha
        self.priors = priors
        self.rule = rule
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def n_neighbors_(self) -> int:
        """The k in use."""
        return int(self._state.statistics.n_neighbors)

    def _check_parameters(self) -> None:
        if isinstance(self.n_neighbors, str):
            require_choice("n_neighbors, unless it is an integer,", self.n_neighbors, ("cv",))
        else:
            require_integer("n_neighbors", self.n_neighbors)
        require_choice("weights", self.weights, ("uniform", "distance"))
        require_number("alpha", self.alpha)
        self._check_space()

    def _accumulate(
        self, batch: Batch, previous: NeighbourStatistics | None
    ) -> NeighbourStatistics:
        if self.n_neighbors != "cv":
            return super()._accumulate(batch, previous)
        statistics = self._keep(TrainingPoints.of(batch), 1)
        rng, by_distance = np.random.default_rng(self.random_state), self.weights == "distance"
        k = _best_k(statistics.in_used_columns(), by_distance, rng, batch.threads)
        return replace(statistics, n_neighbors=k)

    def _terms(self, fitted: Fitted[NeighbourStatistics]) -> list[Neighbours]:
        return fitted.statistics.terms(self.weights, self.alpha)


def _best_k(
    statistics: NeighbourStatistics, by_distance: bool, rng: np.random.Generator, threads: int
) -> int:
    """By leave-one-out error, then Brier score, from one search for the largest candidate."""
    if statistics.points.cells.shape[1] == 0:
        return 1
    points = statistics.points.distinct(rng)
    held_out = points.subsample(_MOST_HELD_OUT, rng)
    count = min(_CANDIDATES[-1] + _ROOM_FOR_TIES, len(points.cells))
    search = replace(statistics, points=points).search(threads)
    distances, at = search.nearest(Rows(points.cells[held_out.rows]), count, threads)
    # One copy of the row itself is left out.
    weights = np.maximum(points.row_weights[at] - (at == held_out.rows[:, None]), 0) * (at >= 0)
    owners, truth = points.labels[at], points.labels[held_out.rows]
    filled = np.cumsum(weights, axis=1)

    def losses(k: int) -> tuple[float, float]:
        radius = np.where(filled * TIE_RATIO >= k, distances, np.inf).min(axis=1, keepdims=True)
        near = slice((distances <= radius * TIE_RATIO).sum(axis=1).max())
        divisors = distances[:, near] if by_distance else None
        with np.errstate(all="ignore"):
            shares = votes(
                distances[:, near], weights[:, near], owners[:, near], points.n_classes, k, divisors
            )[0]
        shares = np.nan_to_num(shares, nan=1 / points.n_classes)
        winners = shares * TIE_RATIO >= shares.max(axis=1, keepdims=True)
        errors = 1 - winners[np.arange(len(truth)), truth] / winners.sum(axis=1)
        error, brier = held_out.mean(np.stack([errors, brier_scores(shares, truth)])).round(10)
        return error, brier

    return min((k for k in _CANDIDATES if k <= max(points.total_weight - 1, 1)), key=losses)
