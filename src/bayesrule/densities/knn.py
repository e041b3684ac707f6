"""The k-nearest-neighbour density, and the hooks that it shares with the classifier."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bayesrule.densities.base import Density
from bayesrule.densities.points import TrainingPoints
from bayesrule.kernels.distances import TIE_RATIO
from bayesrule.kernels.neighbours import Search, make_search
from bayesrule.kernels.rows import TOO_LARGE_TO_SQUARE, RowError, Rows
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.model.terms.neighbours import METRICS, Neighbours, log_unit_volumes
from bayesrule.parameters import require_choice, require_integer

_LEAST_RADIUS = 1e-10  # in standard deviations of the narrowest column


@dataclass(frozen=True, eq=False)
class NeighbourStatistics:
    points: TrainingPoints
    metric: str
    scaled: bool
    n_neighbors: int

    def frame(self) -> tuple[Floats | None, Floats | None]:
        """The centre and the scales that standardise the columns, if they are to be."""
        if not self.scaled:
            return None, None
        summary = self.points.summary
        scales = np.ones(len(summary.means))
        scales[summary.used] = summary.variances[summary.used] ** -0.5
        return summary.means, scales

    def search(self, threads: int) -> Search:
        return make_search(self.points.cells, self.metric, *self.frame(), threads)

    def in_used_columns(self) -> "NeighbourStatistics":
        points = self.points.select(self.points.columns_to_use())
        return NeighbourStatistics(points, self.metric, self.scaled, self.n_neighbors)

    def terms(self, voting: str, alpha: float) -> list[Neighbours]:
        """One term, or none where every column is empty."""
        columns, own = self.points.columns_to_use(), self.in_used_columns()
        if len(columns) == 0:
            return []
        points, (centre, scales) = own.points, own.frame()
        totals = np.bincount(points.labels, points.weights, points.n_classes)
        present = np.flatnonzero(totals)
        has_units = not self.scaled and self.metric != "cosine" and len(points.summary.used) > 0
        spread = float(np.sqrt(points.summary.variances.min())) if has_units else 1.0
        term = Neighbours(
            columns=columns,
            classes=present,
            points=points.cells,
            owners=(np.cumsum(totals > 0) - 1)[points.labels],
            weights=points.weights,
            metric=self.metric,
            centre=centre,
            scales=scales,
            n_neighbors=self.n_neighbors,
            voting=voting,
            alpha=float(alpha),
            log_shares=np.log(totals[present] / totals.sum()),
            log_unit_masses=np.log(totals.sum()) + log_unit_volumes(self.metric, len(columns)),
            least_radius=_LEAST_RADIUS * spread,
        )
        return [term]


# A model that ignores some columns needs a second search for true distances. Few callers ask for
# those, so it is built on first use.
_searches_of_all_columns: "WeakKeyDictionary[NeighbourStatistics, Search]" = WeakKeyDictionary()


class NeighbourHooks:
    """Keeps every class's rows, for an estimator with the parameters of :class:`KNNDensity`."""

    n_neighbors: Any
    metric: str
    scale: bool
    _state: Any
    _threads: Any

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[Floats, Indices]:
        """The nearest training rows, in order of distance and then of position.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
        n_neighbors : int, optional
            A number of rows, whatever their weights. The default is the model's own.

        Returns
        -------
        distances : array of shape (n_rows, n_neighbors)
            Over all columns, ignored ones included; with ``scale``, in standard deviations.
        indices : array of shape (n_rows, n_neighbors)
            Positions in the training data. Where too few of its rows share a cell with the query,
            the rest are -1 at an infinite distance.
        """
        state, threads = self._state, self._threads
        statistics: NeighbourStatistics = state.statistics
        points, rows = statistics.points, state.schema.rows(X)
        k = statistics.n_neighbors if n_neighbors is None else n_neighbors
        require_integer("n_neighbors", k)
        _require_enough(k, len(points.cells), is_weighted=False)
        if state.model.terms and len(state.model.terms[0].columns) == rows.n_columns:
            search = vars(state.model)["_scorer"].search()
        elif statistics in _searches_of_all_columns:
            search = _searches_of_all_columns[statistics]
        else:
            search = _searches_of_all_columns[statistics] = statistics.search(threads)
        distances, indices = search.nearest(rows, int(k), threads)
        if len(short := np.flatnonzero(indices[:, -1] < 0)):
            _require_squarable(rows, short, state.schema)
        if points.positions is not None:
            indices = np.append(points.positions, -1)[indices]
        return distances, indices

    def _check_parameters(self) -> None:
        require_integer("n_neighbors", self.n_neighbors)
        self._check_space()

    def _check_space(self) -> None:
        require_choice("metric", self.metric, METRICS)
        require_choice(
            "scale", bool(self.scale) if self.scale in (0, 1) else self.scale, (False, True)
        )

    def _accumulate(
        self, batch: Batch, previous: NeighbourStatistics | None
    ) -> NeighbourStatistics:
        return self._keep(TrainingPoints.of(batch), self.n_neighbors)

    def _keep(self, points: TrainingPoints, k: int) -> NeighbourStatistics:
        _require_enough(k, points.total_weight, points.weights is not None)
        return NeighbourStatistics(points, self.metric, bool(self.scale), int(k))

    def _terms(self, fitted: Fitted[NeighbourStatistics]) -> list[Neighbours]:
        return fitted.statistics.terms("uniform", 0)


def _require_enough(k: int, total: float, is_weighted: bool) -> None:
    if k <= min(total * TIE_RATIO, 2**31 - 2):
        return
    if is_weighted:
        raise ValueError(
            f"n_neighbors={k} is more than the rows weigh together ({total:g}). A weight of w is w "
            "copies of the row: lower n_neighbors, or scale sample_weight to a mean of 1"
        )
    raise ValueError(
        f"n_neighbors={k} is more than the number of training rows (n_samples={total}): lower it"
    )


def _require_squarable(rows: Rows, among: Indices, schema: Any) -> None:
    if len(beyond := np.argwhere(np.abs(rows.take(among).to_matrix()) >= TOO_LARGE_TO_SQUARE)):
        raise RowError(int(among[beyond[0, 0]]), schema.name(beyond[0, 1]))


class KNNDensity(NeighbourHooks, Density[NeighbourStatistics]):
    """The density k / (N Vol), with Vol the volume of the ball out to the k-th neighbour.

    It ranks rows by how usual they are, but does not integrate to 1.

    Parameters
    ----------
    n_neighbors : int
    metric : {"euclidean", "cosine", "manhattan"}
    scale : bool
        Whether to standardise the columns first. The density stays in their own units.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        metric: str = "euclidean",
        scale: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.n_jobs = n_jobs
