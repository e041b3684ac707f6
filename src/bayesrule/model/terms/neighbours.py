"""The votes of the nearest points. docs/terms/neighbours.md defines the fields."""

from dataclasses import dataclass

import numpy as np
import scipy

from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.model.term import Term

METRICS = ("euclidean", "cosine", "manhattan")


@dataclass(frozen=True, eq=False)
class Neighbours(Term):
    points: Array  # (n, d) of float64 or float32
    owners: Indices  # (n,) positions in `classes`
    weights: Floats | None  # (n,)
    metric: str
    centre: Floats | None  # (d,)
    scales: Floats | None  # (d,)
    n_neighbors: int
    voting: str
    alpha: float
    log_shares: Floats  # (classes,)
    log_unit_masses: Floats  # (d + 1,)
    least_radius: float


def log_unit_volumes(metric: str, d: int) -> Floats:
    """Of the ball of radius 1 in 0 to d columns; for the cosine, in one dimension fewer."""
    dimensions = np.maximum(np.arange(d + 1) - (metric == "cosine"), 0)
    if metric == "manhattan":
        return np.asarray(dimensions * np.log(2) - scipy.special.gammaln(dimensions + 1))
    return np.asarray(dimensions / 2 * np.log(np.pi) - scipy.special.gammaln(dimensions / 2 + 1))
