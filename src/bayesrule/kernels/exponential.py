"""NumPy evaluation of an exponential family on a box, with gaps integrated out."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from bayesrule.kernels.rows import block_size
from bayesrule.kernels.scorer import log_sum_exp
from bayesrule.kernels.types import Array, Floats, Indices

Rule = tuple[Floats, Floats]
"""Quadrature nodes along one axis, and their weights."""


def monomials(u: Floats, powers: Indices) -> Floats:
    """Monomials by points, for points (n, axes) and powers (monomials, axes)."""
    values = np.ones((len(powers), len(u)))
    for line, own in zip(values, powers, strict=True):
        for axis in np.repeat(np.arange(len(own)), own):
            line *= u[:, axis]
    return values


def grid(rules: Sequence[Rule]) -> tuple[Floats, Floats]:
    """The product of the rules in C order: points (n, axes) and log weights (n,)."""
    points = np.stack(np.meshgrid(*(nodes for nodes, _ in rules), indexing="ij", copy=False))
    log_weights = reduce(np.add.outer, (np.log(weights) for _, weights in rules))
    return points.reshape(len(rules), -1).T, log_weights.ravel()


def outside(x: Floats, lower: Floats, upper: Floats, values: Floats | None) -> Array:
    """Which cells are known, and neither within the bounds nor one of the values if those exist."""
    if values is not None:
        return np.asarray(~np.isin(x, values) & ~np.isnan(x))
    return (x < lower) | (x > upper)


def log_marginals(
    log_density: Callable[[Floats], Floats], u: Floats, rules: Sequence[Rule]
) -> Floats:
    """The log density of each point's known coordinates; 0 where there are none."""
    gaps, out = np.isnan(u), np.zeros(len(u))
    patterns = gaps @ 2 ** np.arange(u.shape[1])
    for pattern in np.unique(patterns[~gaps.all(axis=1)]):
        alike = np.flatnonzero(patterns == pattern)
        if pattern == 0:
            out[alike] = log_density(u[alike])
            continue
        axes = np.flatnonzero(gaps[alike[0]])
        nodes, log_weights = grid([rules[j] for j in axes.tolist()])
        step = max(block_size(u.shape[1]) // len(nodes), 1)
        for rows in np.split(alike, range(step, len(alike), step)):
            points = np.repeat(u[rows][None], len(nodes), axis=0)
            points[:, :, axes] = nodes[:, None]
            each = log_density(points.reshape(-1, u.shape[1])).reshape(len(nodes), -1)
            out[rows] = log_sum_exp(each + log_weights[:, None])
    return out
