"""Maximum entropy on a box: Newton's method on a grid that adapts to the solution."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayesrule.densities.maxent.newton import TOLERANCE, Dual, Iterate
from bayesrule.densities.maxent.support import (
    Axis,
    gauss_legendre,
    nodes_per_panel,
    rules_of,
)
from bayesrule.kernels.exponential import Rule, grid
from bayesrule.kernels.types import Floats

_MOST_ROUNDS = 200
_MOST_SETBACKS = (40, 10, 3)
_MOST_CELLS = 2**24

_INFEASIBLE = (
    "no distribution on this support meets the constraints (or they lie at the very limit of what"
    " it allows); check the moments and the support"
)
_UNBOUNDED = (
    "no distribution has the greatest entropy under these constraints, because mass escapes to"
    " infinity; give the support finite bounds, or use other features"
)
_UNRESOLVED = (
    "the solution is too sharp to integrate accurately; use fewer features or axes, a narrower"
    " support, or less correlated columns"
)


@dataclass(frozen=True)
class Problem:
    """Constraints E[features] = targets.

    `features` maps points (n, axes) to values (features, n). `slack` is how far rounding may have
    moved each target, and `reach` how far from its centre an unbounded axis may be followed.
    """

    features: Callable[[Floats], Floats]
    targets: Floats
    start: Floats
    slack: Floats | float = 0.0
    reach: float = math.inf

    def excess(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.features(points) - self.targets[:, None]

    def dual(self, rules: Sequence[Rule]) -> Dual:
        points, log_weights = grid(rules)
        excess = self.excess(points)
        if not np.isfinite(excess).all():
            feature, point = np.argwhere(~np.isfinite(excess))[0]
            raise ValueError(
                f"feature {feature} is not finite at {points[point].tolist()}, inside the support;"
                " narrow the support or change the feature"
            )
        return Dual(excess, log_weights, self.targets)


def solve_on_values(problem: Problem, values: Floats) -> Iterate:
    found = problem.dual([(values, np.ones(len(values)))]).minimise(np.zeros_like(problem.start))
    if not _meets(problem, found):
        raise ValueError(_INFEASIBLE)
    return found


def solve_on_box(problem: Problem, axes: Sequence[Axis]) -> tuple[Iterate, Sequence[Axis]]:
    """Solve, check on finer panels and past the window, mend the grid, and go round again."""
    multipliers, setbacks, failure = problem.start, 0, _INFEASIBLE
    for _ in range(_MOST_ROUNDS):
        axes = [axes[0].graded()] if len(axes) == 1 else axes
        rules = rules_of(axes)
        dual = problem.dual(rules)
        found = _without_idle_features(problem, dual, dual.minimise(multipliers, problem.start))
        wider = [_widened(problem, found, rules, j, axis) for j, axis in enumerate(axes)]
        if _meets(problem, found):
            multipliers = found.multipliers
            mended = [_refined(problem, found, rules, j, axes[j], w) for j, w in enumerate(wider)]
            if not _differ(axes, mended):
                return found, axes
            endless = any(math.isinf(axis.upper - axis.lower) for axis in axes)
            failure = _UNBOUNDED if endless and _differ(axes, wider) else _UNRESOLVED
        else:
            setbacks += 1
            mended = _refined_at_peaks(dual, found, rules, wider)
        if setbacks > _MOST_SETBACKS[len(axes) - 1] or not _within_limits(problem, mended):
            break
        axes = mended
    raise ValueError(failure)


def _meets(problem: Problem, found: Iterate) -> bool:
    return bool((np.abs(found.errors) <= TOLERANCE * found.units + problem.slack).all())


def _differ(axes: Sequence[Axis], others: Sequence[Axis]) -> bool:
    return any(len(a.edges) != len(b.edges) for a, b in zip(axes, others, strict=True))


def _within_limits(problem: Problem, axes: Sequence[Axis]) -> bool:
    for axis in axes:
        ends = axis.edges[[0, -1]][np.isinf([axis.lower, axis.upper])]
        if (np.abs(ends - axis.centre) > problem.reach).any():
            return False
    points = math.prod((len(axis.edges) - 1) * nodes_per_panel(len(axes)) for axis in axes)
    return points * max(len(problem.targets), 8) <= _MOST_CELLS


def _without_idle_features(problem: Problem, dual: Dual, found: Iterate) -> Iterate:
    """Zero the multipliers that the constraints do not need.

    Given a Gaussian's first four moments, a quartic multiplier of rounding size and the wrong sign
    would make the density rise again far away.
    """
    needed = (np.abs(found.multipliers) * found.units > 1e-6).astype(np.float64)
    if not found.multipliers[needed == 0].any():
        return found
    simpler = dual.minimise(found.multipliers * needed, free=needed)
    return simpler if _meets(problem, simpler) else found


def _slab(problem: Problem, found: Iterate, rules: Sequence[Rule], j: int, rule: Rule) -> Floats:
    """The integrals of p and of p g / units, (1 + features, nodes), at each node of `rule`."""
    points, log_weights = grid([*rules[:j], rule, *rules[j + 1 :]])
    excess = problem.excess(points)
    shape = (-1, math.prod(len(nodes) for nodes, _ in rules[:j]), len(rule[0]))
    with np.errstate(all="ignore"):
        p = np.exp(np.minimum(found.multipliers @ excess + log_weights - found.dual, 50))
        terms = np.nan_to_num(np.vstack([p, p * excess / found.units[:, None]]), posinf=1, neginf=1)
    return np.asarray(terms.reshape(len(terms), *shape[1:], -1).sum(axis=(1, 3)))


def _widened(problem: Problem, found: Iterate, rules: Sequence[Rule], j: int, axis: Axis) -> Axis:
    for end in (0, -1):
        probes = axis.beyond(end)
        if probes.size:
            lengths = np.abs(probes - axis.centre) / 8
            if np.abs(_slab(problem, found, rules, j, (probes, lengths))).max() > TOLERANCE:
                axis = axis.widened(end)
    return axis


def _refined(
    problem: Problem, found: Iterate, rules: Sequence[Rule], j: int, axis: Axis, wider: Axis
) -> Axis:
    """`wider`, with those panels of `axis` halved whose integrals change by it."""
    order = nodes_per_panel(len(rules))
    coarse = np.zeros(len(wider.edges) - 1, dtype=bool)
    offset = np.searchsorted(wider.edges, axis.edges[0])
    for panel, (left, right) in enumerate(zip(axis.edges[:-1], axis.edges[1:], strict=True)):
        whole = gauss_legendre(np.array([left, right]), order)
        halves = gauss_legendre(np.array([left, (left + right) / 2, right]), order)
        rule = np.concatenate([whole[0], halves[0]]), np.concatenate([whole[1], halves[1]])
        integrals = _slab(problem, found, rules, j, rule)
        change = integrals[:, :order].sum(axis=1) - integrals[:, order:].sum(axis=1)
        coarse[offset + panel] = np.abs(change).max() > TOLERANCE
    if (np.diff(wider.edges) < 1e-13 * np.abs(wider.edges[1:]))[coarse].any():
        raise ValueError(_UNRESOLVED)
    return wider.split(coarse)


def _refined_at_peaks(
    dual: Dual, found: Iterate, rules: Sequence[Rule], axes: Sequence[Axis]
) -> list[Axis]:
    """Where the constraints fail on a grid, they may yet hold between its most favoured points."""
    count = len(found.multipliers) + 1
    best = np.argpartition(found.multipliers @ dual.excess, -count)[-count:]
    peaks = np.unravel_index(best, [len(nodes) for nodes, _ in rules])
    refined = []
    for axis, (nodes, _), own in zip(axes, rules, peaks, strict=True):
        low, high = nodes.take([own - 1, own + 1], mode="clip")[:, :, None]
        near = ((axis.edges[1:] > low) & (axis.edges[:-1] < high)).any(axis=0)
        refined.append(axis.split(near))
    return refined
