"""Parzen windows: a density that is the mean of kernels around the training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesrule.densities.bandwidth import RULES, by_rule, leave_one_out_factor, read_bandwidth
from bayesrule.densities.base import Density
from bayesrule.densities.donors import without_gaps
from bayesrule.densities.points import TrainingPoints
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.model.terms.kernel_sum import WINDOWS, KernelSum, log_peaks
from bayesrule.parameters import require_choice, require_integer, require_number

_LEAST_COMPLETE_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class ParzenStatistics:
    columns: Indices  # those that the windows span
    points: TrainingPoints  # in those columns, without gaps
    bandwidth: Floats  # over all columns: (d,) or (d, d)
    means: Floats  # (d,)


@dataclass(frozen=True)
class ParzenEstimation:
    """Fits windows of one shape to every class."""

    bandwidth: Any = "scott"
    kernel: str = "gaussian"
    rtol: float = 1e-10
    random_state: Any = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.bandwidth, str) and self.bandwidth in RULES):
            read_bandwidth(self.bandwidth)
        require_choice("kernel", self.kernel, WINDOWS)
        require_number("rtol", self.rtol)
        if self.rtol >= 1:
            raise ValueError(f"rtol must be below 1, not {self.rtol!r}")

    def fit(self, points: TrainingPoints, threads: int) -> ParzenStatistics:
        summary, d = points.summary, points.cells.shape[1]
        is_automatic = isinstance(self.bandwidth, str)
        rng = np.random.default_rng(self.random_state)
        bandwidth = np.zeros(d) if is_automatic else read_bandwidth(self.bandwidth, d)
        columns = summary.used if is_automatic else points.columns_to_use()
        own = points.select(columns)
        if len(columns) == 0:
            return ParzenStatistics(columns, own, bandwidth, summary.means)
        filled = without_gaps(own, rng, threads)
        if is_automatic:
            bandwidth[columns] = by_rule(filled, self.bandwidth, self.kernel)
        if is_automatic and self.bandwidth == "cv":
            # A filled row lies close to its donor, which would favour narrow windows.
            complete = own if filled is own else own.take(np.isnan(own.cells).sum(axis=1) == 0)
            enough = complete.total_weight >= _LEAST_COMPLETE_SHARE * filled.total_weight
            bandwidth *= leave_one_out_factor(
                complete if enough else filled, self.kernel, rng, threads
            )
        return ParzenStatistics(columns, filled, bandwidth, summary.means)

    def terms(self, statistics: ParzenStatistics) -> list[KernelSum]:
        """One term, or none where no column is used. Columns are numbered as in the points."""
        columns, points, bandwidth = statistics.columns, statistics.points, statistics.bandwidth
        if len(columns) == 0:
            return []
        if bandwidth.ndim == 1:
            factor = widths = bandwidth[columns]
        else:
            factor = np.linalg.cholesky(bandwidth[np.ix_(columns, columns)])
            widths = factor.diagonal()
            factor = factor if np.tril(factor, -1).any() else widths.copy()
        if np.any(np.sqrt(points.by_column.scatter.sum(axis=0)) * 1e-130 > widths):
            raise ValueError(
                "bandwidth is too small for the spread of X: its squares would overflow"
            )
        # Rounding grows with the distance from the centre, and outliers do not move a median.
        centre = np.median(points.cells[:: len(points.cells) // 128 + 1], axis=0)
        term = KernelSum(
            columns=columns,
            classes=np.arange(points.n_classes),
            points=points.cells,
            owners=points.labels,
            weights=points.weights,
            window=self.kernel,
            centre=centre.astype(np.float64),
            factor=factor,
            log_peaks=log_peaks(self.kernel, len(columns)),
            rtol=float(self.rtol),
        )
        return [term]


def column_terms(points: TrainingPoints, columns: Indices) -> list[KernelSum]:
    """Gaussian windows by Scott's rule for each column on its own, over its known cells.

    ``columns`` numbers the points' columns in the model. Constant and empty ones get no term.
    """
    estimation = ParzenEstimation()
    return [
        replace(term, columns=columns[j])
        for j in points.summary.used[:, None]
        for term in estimation.terms(estimation.fit(points.select(j), threads=0))
    ]


class ParzenHooks:
    """Fits windows to each class, for an estimator with the parameters of :class:`Parzen`."""

    bandwidth: Any
    kernel: str
    rtol: float
    random_state: Any
    _state: Any

    @property
    def bandwidth_(self) -> Floats:
        """Of shape (n_features,), or the given matrix. An automatic one is 0 in ignored columns."""
        return np.array(self._state.statistics.bandwidth)

    def _estimation(self) -> ParzenEstimation:
        return ParzenEstimation(self.bandwidth, self.kernel, self.rtol, self.random_state)

    def _check_parameters(self) -> None:
        self._estimation()

    def _accumulate(self, batch: Batch, previous: ParzenStatistics | None) -> ParzenStatistics:
        return self._estimation().fit(TrainingPoints.of(batch), batch.threads)

    def _terms(self, fitted: Fitted[ParzenStatistics]) -> list[KernelSum]:
        return self._estimation().terms(fitted.statistics)


class Parzen(ParzenHooks, Density[ParzenStatistics]):
    """A kernel density estimate, computed in log space and true in the far tails too.

    Parameters
    ----------
    bandwidth : {"scott", "silverman", "cv"}, float, or array
        The Gaussian's standard deviation, Epanechnikov's radius or the box's side: a number, or
        one for each column. A matrix of shape (n_features, n_features) is the square of that, so
        the Gaussian's covariance. Automatic ones follow each column's standard deviation, and
        "cv" maximises the leave-one-out likelihood.
    kernel : {"gaussian", "epanechnikov", "box"}
    rtol : float
        The most by which a density may be off, relative to its own value.
    random_state : int or numpy.random.Generator
        Picks the rows that "cv" holds out of large data, and those that fill gaps.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        bandwidth: Any = "scott",
        kernel: str = "gaussian",
        rtol: float = 1e-10,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.rtol = rtol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def sample(self, n: int = 1, random_state: Any = None) -> Floats:
        """Draw rows, of shape (n, n_features)."""
        require_integer("n", n, 0)
        state: Any = self._state
        rng, means = np.random.default_rng(random_state), state.statistics.means
        if len(state.statistics.columns) == len(means):
            return np.asarray(state.model.terms[0].draw(n, rng, self._threads))
        rows = np.tile(means, (n, 1))
        for term in state.model.terms:
            rows[:, term.columns] = term.draw(n, rng, self._threads)
        return rows
