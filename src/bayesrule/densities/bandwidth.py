"""Parzen bandwidths: given, by a rule, or by leave-one-out."""

from typing import Any

import numpy as np
from scipy.special import softmax

from bayesrule.densities.covariance import floored_variances
from bayesrule.densities.points import TrainingPoints, brier_scores
from bayesrule.kernels.types import Floats
from bayesrule.kernels.windows import leave_one_out
from bayesrule.model.terms.kernel_sum import window_spread

RULES = ("scott", "silverman", "cv")

_OCTAVES = np.arange(2.0, -7, -1)  # about Scott's rule, widest first
_REFINEMENTS = (1 / 2, 1 / 4, 1 / 8)
_SEARCH_RTOL = 1e-8
_PAIRS = 2 * 10**7  # of a held-out row and a point, for each bandwidth tried
_LEAST_HELD_OUT = 500
_WRONG = 2  # The Brier score of a row that is surely given the wrong class.
_UNREACHED = 1e6  # The negative log-likelihood of a row that no compact window reaches.


def read_bandwidth(bandwidth: Any, d: int | None = None) -> Floats:
    """A given bandwidth as one for each of d columns, or a matrix. Without d, only a check."""
    forms = f"one of {list(RULES)}, a positive number, one for each column, or a matrix"
    given = np.asarray(bandwidth if np.ndim(np.asarray(bandwidth, object)) < 3 else None, object)
    if not all(isinstance(x, int | float | np.integer | np.floating) for x in given.flat):
        raise ValueError(f"bandwidth must be {forms}, not {bandwidth!r}")
    values = given.astype(np.float64)
    is_matrix = values.ndim == 2
    if isinstance(bandwidth, bool) or not np.all(np.isfinite(values) & (is_matrix | (values > 0))):
        raise ValueError(f"bandwidth must be positive and finite, not {bandwidth!r}")
    if d is not None and values.shape != (d,) * values.ndim:
        raise ValueError(f"bandwidth has shape {values.shape}, but X has {d} columns")
    if is_matrix and not _is_positive_definite(values):
        raise ValueError("a bandwidth matrix must be square, symmetric and positive definite")
    return np.full(d, values) if values.ndim == 0 and d is not None else values


def _is_positive_definite(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    spreads = np.sqrt(matrix.diagonal())
    return bool(np.all(np.abs(matrix - matrix.T) <= 1e-10 * np.outer(spreads, spreads)))


def by_rule(points: TrainingPoints, rule: str, window: str) -> Floats:
    """Scott's or Silverman's widths for the mean class, from the pooled standard deviations.

    Every window gets the standard deviation that the rule gives the Gaussian.
    """
    moments, d = points.by_column, points.cells.shape[1]
    spreads = np.sqrt(floored_variances(moments, points.summary.variances))
    n = points.total_weight / np.count_nonzero(moments.weights.any(axis=1))
    factor = (n * (d + 2) / 4 if rule == "silverman" else n) ** (-1 / (d + 4))
    return np.asarray(spreads * factor / window_spread(window, d))


def leave_one_out_factor(
    points: TrainingPoints, window: str, rng: np.random.Generator, threads: int
) -> float:
    """The multiple of Scott's widths with the best likelihood or, for classes, Brier score.

    The points have no gaps. Each row is scored without any of its copies.
    """
    widths, points = by_rule(points, "scott", window), points.distinct(rng)
    cells, (n, d) = (points.cells - points.summary.means) / widths, points.cells.shape
    held_out = points.subsample(max(_PAIRS // n, _LEAST_HELD_OUT), rng)
    labelled = cells, points.labels, points.n_classes, points.row_weights

    def losses(octaves: Floats) -> Floats:
        queries, factors = cells[held_out.rows], 2**octaves
        sums = leave_one_out(*labelled, window, _SEARCH_RTOL, queries, factors, threads)
        reached = sums.max(axis=2) > -np.inf
        if points.n_classes == 1:
            each = np.where(reached, d * np.log(factors)[:, None] - sums[:, :, 0], _UNREACHED)
        else:
            posteriors = softmax(np.where(reached[:, :, None], sums, 0), axis=2)
            brier = brier_scores(posteriors, points.labels[held_out.rows])
            # On classes that barely overlap the score rests on a few rows, and would chase them.
            # So each halving below Scott's widths has to save one wrong row.
            each = np.where(reached, brier, _WRONG) + _WRONG / n * np.maximum(-octaves, 0)[:, None]
        return held_out.mean(each)

    tried = dict(zip(_OCTAVES, losses(_OCTAVES), strict=True))
    for step in _REFINEMENTS:
        octaves = np.clip(_widest_of_best(tried) + np.array([step, -step]), *_OCTAVES[[-1, 0]])
        tried |= dict(zip(octaves, losses(octaves), strict=True))
    return float(2 ** _widest_of_best(tried))


def _widest_of_best(losses: dict[float, float]) -> float:
    """Where classes are far apart, many widths are equally good."""
    least = min(losses.values())
    return max(octave for octave, loss in losses.items() if loss <= least + 100 * _SEARCH_RTOL)
