"""The temperature that gives labelled rows their least log loss."""

import numpy as np
from scipy.optimize import brentq

from bayesrule.kernels.types import Floats, Indices

COLDEST, HOTTEST = 1e-2, 1e6


def fit_temperature(
    log_likelihood: Floats, log_priors: Floats, labels: Indices, weights: Floats | None = None
) -> float:
    """The best T for softmax(log prior + log-likelihood / T), within the bounds above.

    Rows whose own class is impossible are left out, since no temperature helps them.
    """
    own = log_likelihood[np.arange(len(labels)), labels]
    usable = np.isfinite(own + log_priors[labels])
    weights = np.ones(usable.sum()) if weights is None else weights[usable]
    margins = np.ascontiguousarray((log_likelihood[usable] - own[usable, None]).T)
    finite_margins = np.where(np.isfinite(margins), margins, 0)

    def slope(log_temperature: float) -> float:
        """The log loss is convex in 1 / T, and this is its derivative."""
        odds = margins * np.exp(-log_temperature) + log_priors[:, None]
        odds -= odds.max(axis=0)
        np.exp(odds, out=odds)
        return float((np.einsum("kn,kn->n", odds, finite_margins) / odds.sum(axis=0)) @ weights)

    if (at_one := slope(0)) == 0:
        return 1.0
    bound = HOTTEST if at_one > 0 else COLDEST
    if slope(np.log(bound)) * at_one >= 0:
        return bound
    return float(np.exp(brentq(slope, 0, np.log(bound), xtol=1e-9)))
