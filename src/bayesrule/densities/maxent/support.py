"""Where a maximum-entropy density lives, and the quadrature grids that cover it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from bayesrule.kernels.exponential import Rule, outside
from bayesrule.kernels.types import Array, Floats

MOST_AXES = 3


@dataclass(frozen=True)
class Support:
    """A box, with bounds of shape (axes,); or a finite set of ascending `values` on one axis."""

    lower: Floats
    upper: Floats
    values: Floats | None = None

    @classmethod
    def parse(cls, support: Any) -> Self:
        """Read a list of values, a tuple (lower, upper), or a sequence of such pairs."""
        forms = "a list of numbers, a tuple (lower, upper), or a list of such tuples for a box"
        try:
            given = np.array(list(support), dtype=np.float64)
        except (TypeError, ValueError):
            raise ValueError(f"support must be {forms}; got {support!r}") from None
        if given.ndim == 1 and not isinstance(support, tuple | str):
            if given.size == 0 or not np.isfinite(given).all():
                raise ValueError("a support given as a list needs at least one value, all finite")
            values = np.unique(given)
            return cls(values[:1], values[-1:], values)
        if isinstance(support, str) or given.ndim > 2 or given.shape[-1] != 2:
            raise ValueError(f"support must be {forms}; got {support!r}")
        lower, upper = np.atleast_2d(given).T.copy()
        if not (lower < upper).all():
            raise ValueError(
                f"each lower bound of the support must be below its upper bound; got {support!r}."
                " Write an open end as -inf or inf"
            )
        if len(lower) > MOST_AXES:
            raise ValueError(
                f"a box may have at most {MOST_AXES} axes; this one has {len(lower)}."
                " Give one interval instead to treat the columns as independent"
            )
        return cls(lower, upper)

    @property
    def n_axes(self) -> int:
        return len(self.lower)

    def excludes(self, x: Floats) -> Array:
        """Which cells of `x`, (rows, axes), are known and outside."""
        return outside(x, self.lower, self.upper, self.values)


@dataclass(frozen=True)
class Axis:
    """Panels that cover a window of an interval; the window widens about `centre`."""

    lower: float
    upper: float
    centre: float
    edges: Floats

    @classmethod
    def around(cls, centre: float, scale: float, lower: float, upper: float) -> Self:
        """A window of eight scales either side of the centre."""
        edges = centre + scale * np.array([-8.0, -4, -2, 0, 2, 4, 8])
        return cls(lower, upper, centre, np.unique(np.clip(edges, lower, upper)))

    def split(self, panels: Array) -> Self:
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        return replace(self, edges=np.union1d(self.edges, middles[panels]))

    def beyond(self, end: int) -> Floats:
        """Points ever further past the first (0) or last (-1) edge, up to the bound."""
        reach = self.edges[end] - self.centre
        points = self.centre + reach * 2.0 ** np.array([1e-3, 1, 2, 3, 4, 6, 8, 12, 20])
        points = np.clip(points, self.lower, self.upper)
        return np.asarray(points[points != self.edges[end]])

    def widened(self, end: int) -> Self:
        edge = np.clip(2 * self.edges[end] - self.centre, self.lower, self.upper)
        return replace(self, edges=np.union1d(self.edges, [edge]))

    def graded(self) -> Self:
        """With ever thinner panels towards each bound in the window, where mass may pile up."""
        steps = 8.0 ** -np.arange(1, 6)
        extra = [
            bound + (self.centre - bound) * steps
            for bound in (self.lower, self.upper)
            if bound in self.edges
        ]
        return replace(self, edges=np.unique(np.concatenate([self.edges, *extra])))


def nodes_per_panel(n_axes: int) -> int:
    return (16, 12, 10)[n_axes - 1]


@cache
def _legendre(order: int) -> Rule:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


def gauss_legendre(edges: Floats, order: int) -> Rule:
    """The composite rule with `order` nodes between each pair of edges."""
    nodes, weights = _legendre(order)
    widths = np.diff(edges)[:, None]
    return (edges[:-1, None] + widths * nodes).ravel(), (widths * weights).ravel()


def rules_of(axes: Sequence[Axis]) -> list[Rule]:
    return [gauss_legendre(axis.edges, nodes_per_panel(len(axes))) for axis in axes]
