"""The temperature that gives labelled rows their least log loss."""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from bayesrule.kernels.rows import Rows, blocks
from bayesrule.kernels.types import Floats, Indices

COLDEST, HOTTEST = 1e-2, 1e6


def fit_temperature(
    log_likelihood: Floats, log_priors: Floats, labels: Indices, weights: Floats | None = None
) -> float:
    """The best T for softmax(log prior + log-likelihood / T), within the bounds above.

    Rows whose own class is impossible are left out, since no temperature helps them.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    parts = [
        _margins(block.cells, log_priors, labels[block.rows], weights[block.rows])
        for block in blocks(Rows(log_likelihood))
    ]

    @cache
    def slope(log_temperature: float) -> float:
        """The log loss is convex in 1 / T, and this is its derivative."""
        total = 0.0
        for margins, offsets, own_weights in parts:
            odds = margins * np.exp(-log_temperature)
            odds += offsets
            odds -= odds.max(axis=0)
            np.exp(odds, out=odds)
            total += (np.einsum("kn,kn->n", odds, margins) / odds.sum(axis=0) * own_weights).sum()
        return total

    if (at_one := slope(0)) == 0:
        return 1.0
    bound = HOTTEST if at_one > 0 else COLDEST
    for near, far in pairwise(np.log(bound) * np.array([0, 1 / 16, 1 / 4, 1])):
        if slope(far) * at_one < 0:
            return float(np.exp(brentq(slope, near, far, xtol=1e-9)))
    return bound


def _margins(
    scores: Floats, log_priors: Floats, labels: Indices, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """For the usable rows: each class's finite lead over the row's own, classes by rows; what to
    add to that, which is minus infinity where a class is impossible; and their weights."""
    own = scores[np.arange(len(labels)), labels]
    if not (usable := np.isfinite(own + log_priors[labels])).all():
        scores, own, weights = scores[usable], own[usable], weights[usable]
    margins, offsets = np.subtract(scores.T, own, order="C"), log_priors[:, None]
    if not (possible := np.isfinite(margins)).all():
        margins, offsets = np.where(possible, margins, 0), np.where(possible, offsets, -np.inf)
    return margins, offsets, weights
