"""The two kinds of feature of a maximum-entropy density: monomials, and the user's functions.

Each works in coordinates of its own, u = (x - centre) / scale, and poses its problem in them.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np

from bayesrule.densities.maxent.support import Support
from bayesrule.kernels.exponential import monomials
from bayesrule.kernels.types import Floats, Indices

MOST_ORDER = (12, 6, 4)
"""The highest moment order, by the number of axes."""


def monomial_powers(n_axes: int, order: int) -> Indices:
    """The powers, (monomials, axes), of x, y, x^2, xy, y^2 and so on up to a total of `order`."""
    if order > MOST_ORDER[n_axes - 1]:
        raise ValueError(
            f"the moment order is {order}, but at most {MOST_ORDER[n_axes - 1]} can be solved for"
            f" on {n_axes} axes; use fewer moments"
        )
    factors = itertools.chain.from_iterable(
        itertools.combinations_with_replacement(range(n_axes), degree)
        for degree in range(1, order + 1)
    )
    powers = [np.bincount(axes, minlength=n_axes) for axes in factors]
    return np.array(powers, dtype=np.int64).reshape(-1, n_axes)


@dataclass(frozen=True)
class Monomials:
    """Products of powers of the standardised coordinates."""

    powers: Indices
    centre: Floats
    scale: Floats

    @classmethod
    def standardising(
        cls, powers: Indices, support: Support, mean: Floats, variance: Floats
    ) -> Self:
        """In coordinates where the solution is of unit size; only constrained moments are read."""
        order, width = powers.max(initial=0), support.upper - support.lower
        if order == 0:
            mean = np.clip(0.0, support.lower, support.upper)
        if order < 2:
            room = np.minimum(mean - support.lower, support.upper - mean)
            scale = (
                np.where(np.isinf(room), 1, room) if order else np.where(np.isinf(width), 1, width)
            )
        else:
            scale = np.sqrt(np.maximum(variance, 0))
        if support.values is not None:
            scale = np.maximum(scale, np.diff(support.values).min(initial=width[0] or 1))
        elif not (scale > 0).all() or support.excludes(mean).any():
            raise ValueError(
                "no distribution on this support meets the constraints: each mean must lie inside"
                " it, and each variance must be positive"
            )
        return cls(powers, mean, scale)

    def __call__(self, u: Floats) -> Floats:
        return monomials(u, self.powers)

    def start(self) -> Floats:
        """The multipliers of the standard Gaussian, or zeros where there are no squares."""
        return np.where((self.powers.sum(axis=1) == 2) & (self.powers.max(axis=1) == 2), -0.5, 0)

    def from_raw(self, moments: Floats) -> tuple[Floats, Floats]:
        """The means of these features given raw moments, and how far their rounding moves them."""
        raw = [Fraction(1), *map(Fraction, moments)]
        products = [[c * raw[k] for k, c in terms] for terms in self._expansions()]
        sizes = np.array([float(sum(map(abs, terms))) for terms in products])
        return np.array([float(sum(terms)) for terms in products]), sizes * np.finfo(float).eps

    def raw_multipliers(self, multipliers: Floats) -> Floats:
        """The same polynomial in powers of x: its constant, then one number for each monomial."""
        raw = [Fraction(0)] * (len(self.powers) + 1)
        for multiplier, terms in zip(multipliers, self._expansions(), strict=True):
            for k, coefficient in terms:
                raw[k] += Fraction(multiplier) * coefficient
        return np.array([float(value) for value in raw])

    def _expansions(self) -> Iterator[list[tuple[int, Fraction]]]:
        """Each feature by the binomial theorem: exact coefficients of 1 and the raw monomials."""
        basis = [(0,) * len(self.centre), *map(tuple, self.powers.tolist())]
        frame = [(Fraction(c), Fraction(s)) for c, s in zip(self.centre, self.scale, strict=True)]
        for own in basis[1:]:
            yield [
                (k, math.prod(map(_binomial_term, own, raw, frame), start=Fraction(1)))
                for k, raw in enumerate(basis)
                if all(r <= n for r, n in zip(raw, own, strict=True))
            ]


def _binomial_term(n: int, r: int, frame: tuple[Fraction, Fraction]) -> Fraction:
    """The coefficient of x^r in ((x - centre) / scale)^n."""
    centre, scale = frame
    return math.comb(n, r) * (-centre) ** (n - r) / scale**n


@dataclass(frozen=True)
class Functions:
    """Functions of x itself, given as (n,) on one axis and as (n, axes) on a box."""

    functions: Sequence[Callable[[Floats], Any]]
    centre: float = 0.0
    scale: float = 1.0

    def __call__(self, x: Floats) -> Floats:
        values = np.empty((len(self.functions), len(x)))
        for k, function in enumerate(self.functions):
            with np.errstate(all="ignore"):
                value = np.asarray(function(x[:, 0].copy() if x.shape[1] == 1 else x.copy()))
            if value.shape not in {(), (len(x),)}:
                raise ValueError(
                    f"feature {k} must give one number for each point; for {len(x)} points it gave"
                    f" shape {value.shape}"
                )
            values[k] = value
        return values

    def locate(self, support: Support, targets: Floats) -> tuple[Floats, Floats]:
        """A first centre and scale for each axis, when there are no data to take them from.

        A feature takes its mean value somewhere among the mass, so the scale is how far from the
        origin one must go for every feature to have passed its target.
        """
        origin = np.clip(0.0, support.lower, support.upper)
        distances = 2.0 ** np.arange(-200, 200)
        inside = np.clip(
            origin + np.where(origin < support.upper, 1, -1), support.lower, support.upper
        )
        scale = np.ones(support.n_axes)
        for j in range(support.n_axes):
            nearest = np.full(len(targets), np.inf)
            for sign in (-1, 1):
                points = np.tile((origin + inside) / 2, (len(distances), 1))
                points[:, j] = origin[j] + sign * distances
                usable = ~support.excludes(points)[:, j] & (points[:, j] != origin[j])
                sides = np.sign(self(points[usable]) - targets[:, None])
                passed = (sides[:, 1:] * sides[:, :1] <= 0) & (sides[:, :1] != 0)
                found = np.where(passed, distances[usable][1:], np.inf)
                nearest = np.minimum(nearest, found.min(axis=1, initial=np.inf))
            width = support.upper[j] - support.lower[j]
            fallback = width if np.isfinite(width) else max(abs(origin[j]), 1)
            scale[j] = nearest[np.isfinite(nearest)].max(initial=0) or fallback
        return origin, scale
