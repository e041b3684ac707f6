"""A solved maximum-entropy problem: posing it from moments or rows, scoring it and sampling it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from bayesrule.densities.maxent.features import Functions, Monomials, monomial_powers
from bayesrule.densities.maxent.solver import Problem, solve_on_box, solve_on_values
from bayesrule.densities.maxent.support import Axis, Support, gauss_legendre, nodes_per_panel
from bayesrule.kernels.exponential import Rule, grid, log_marginals
from bayesrule.kernels.gaussians import moments
from bayesrule.kernels.moments import Moments, ratio
from bayesrule.kernels.rows import Rows, blocks
from bayesrule.kernels.types import Floats

Features: TypeAlias = int | Sequence[Callable[[Floats], Any]]
"""A moment order, or functions."""

_POLYNOMIAL_REACH = 512.0
"""How many standard deviations out the tail of a polynomial density is followed."""


@dataclass(frozen=True, eq=False)
class Solution:
    """log p(x) = multipliers . features(u) - log_partition, with u = (x - centre) / scale."""

    support: Support
    features: Monomials | Functions
    multipliers: Floats
    log_partition: float
    entropy: float
    edges: tuple[Floats, ...]  # Of the quadrature panels on each axis, in u; none for values.

    def rules(self) -> list[Rule]:
        """Nodes in u, with weights in the units of x."""
        rules = [gauss_legendre(edges, nodes_per_panel(len(self.edges))) for edges in self.edges]
        scales = np.broadcast_to(self.features.scale, len(rules))
        return [(u, weights * s) for (u, weights), s in zip(rules, scales, strict=True)]

    def log_density(self, x: Floats) -> Floats:
        """Of rows (n, axes), over their known cells."""
        inside = ~self.support.excludes(x).any(axis=1)
        u = (x[inside] - self.features.centre) / self.features.scale
        scores = np.full(len(x), -np.inf)
        with np.errstate(all="ignore"):
            scores[inside] = log_marginals(self._log_density, u, self.rules())
        return np.where(np.isnan(scores), -np.inf, scores)

    def raw_multipliers(self) -> Floats:
        """The constant of log p(x), then the multipliers of the features as the user knows them."""
        raw = np.append(0.0, self.multipliers)
        if isinstance(self.features, Monomials):
            raw = self.features.raw_multipliers(self.multipliers)
        raw[0] -= self.log_partition
        return raw

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """Draw a cell of the grid by its mass, then a point in it by rejection."""
        if (values := self.support.values) is not None:
            masses = np.exp(self.log_density(values[:, None]))
            return rng.choice(values, (n, 1), p=masses / masses.sum())
        points, log_weights = grid(self.rules())
        panels, d = [len(edges) - 1 for edges in self.edges], len(self.edges)
        shape = [size for count in panels for size in (count, nodes_per_panel(d))]
        log_densities, within = self._log_density(points), tuple(range(1, 2 * d, 2))
        masses = np.exp(log_densities + log_weights).reshape(shape).sum(axis=within).ravel()
        # A cell is smooth enough to integrate, so its density stays near that of its best node.
        ceilings = log_densities.reshape(shape).max(axis=within).ravel() + math.log(1.5)
        cells = rng.choice(len(masses), n, p=masses / masses.sum())
        places = list(zip(self.edges, np.unravel_index(cells, panels), strict=True))
        low = np.column_stack([edges[panel] for edges, panel in places])
        high = np.column_stack([edges[panel + 1] for edges, panel in places])
        u, waiting = np.empty((n, d)), np.arange(n)
        while waiting.size:
            u[waiting] = rng.uniform(low[waiting], high[waiting])
            chances = np.exp(self._log_density(u[waiting]) - ceilings[cells[waiting]])
            waiting = waiting[rng.random(len(waiting)) >= chances]
        x = self.features.centre + self.features.scale * u
        return np.asarray(np.clip(x, self.support.lower, self.support.upper))

    def _log_density(self, u: Floats) -> Floats:
        return np.asarray(self.multipliers @ self.features(u) - self.log_partition)


def solve_for_moments(support: Support, features: Features, targets: Floats) -> Solution:
    """`targets` are the raw moments, or the means of the functions."""
    if not isinstance(features, int):
        functions = Functions(features)
        centre, scale = functions.locate(support, targets)
        return _solve(support, functions, targets, 0.0, centre, scale)
    powers, d = monomial_powers(support.n_axes, features), support.n_axes
    mean = targets[:d] if features >= 1 else np.zeros(d)
    squares = targets[(powers.sum(axis=1) == 2) & (powers.max(axis=1) == 2)]
    variance = squares - mean * mean if features >= 2 else np.zeros(d)
    monomials = Monomials.standardising(powers, support, mean, variance)
    return _solve(support, monomials, *monomials.from_raw(targets), np.zeros(d), np.ones(d))


def solve_for_rows(
    support: Support, features: Features, rows: Rows, weights: Floats | None, threads: int
) -> Solution:
    """A monomial is averaged where its columns are known, and a function over complete rows."""
    d, labels = support.n_axes, np.zeros(rows.n_rows, np.int32)
    spread = Moments(*moments(rows, labels, 1, weights, "diagonal", None, threads))
    mean, variance = spread.means[0], ratio(spread.scatter[0], spread.weights[0])
    chosen: Monomials | Functions
    if isinstance(features, int):
        chosen = Monomials.standardising(monomial_powers(d, features), support, mean, variance)
        centre, scale = np.zeros(d), np.ones(d)
    else:
        chosen = Functions(features)
        centre, scale = mean, np.where(variance > 0, np.sqrt(variance), 1)
    return _solve(support, chosen, _averages(chosen, rows, weights), 0.0, centre, scale)


def _averages(features: Monomials | Functions, rows: Rows, weights: Floats | None) -> Floats:
    sums, counts = np.zeros((2, 1))
    for block in blocks(rows):
        w = np.ones(len(block.cells)) if weights is None else weights[block.rows]
        usable = w > 0
        if isinstance(features, Functions):
            usable &= ~np.isnan(block.cells).any(axis=1)
        values = features((block.cells[usable] - features.centre) / features.scale)
        if isinstance(features, Functions) and not np.isfinite(values).all():
            feature, row = np.argwhere(~np.isfinite(values))[0]
            row = block.first + np.flatnonzero(usable)[row]
            raise ValueError(f"feature {feature} is not finite in row {row} of X")
        known = ~np.isnan(values)
        sums, counts = sums + np.where(known, values, 0) @ w[usable], counts + known @ w[usable]
    if not counts.all():
        raise ValueError("X has no row in which all the columns of one of the features are known")
    return np.asarray(sums / counts)


def _solve(
    support: Support,
    features: Monomials | Functions,
    targets: Floats,
    slack: Floats | float,
    centre: Floats,
    scale: Floats,
) -> Solution:
    """`centre` and `scale` say where the mass is likely to be, in the features' coordinates."""
    if isinstance(features, Monomials):
        problem = Problem(features, targets, features.start(), slack, _POLYNOMIAL_REACH)
    else:
        problem = Problem(features, targets, np.zeros(len(targets)), slack, 1e40 * scale.max())
    if support.values is not None:
        found = solve_on_values(problem, (support.values - features.centre) / features.scale)
        entropy, edges = found.dual, []
    else:
        bounds = (np.array([support.lower, support.upper]) - features.centre) / features.scale
        found, axes = solve_on_box(problem, list(map(Axis.around, centre, scale, *bounds)))
        entropy, edges = found.dual + np.log(features.scale).sum(), [a.edges for a in axes]
    log_partition = float(entropy + found.multipliers @ targets)
    return Solution(support, features, found.multipliers, log_partition, float(entropy), (*edges,))
