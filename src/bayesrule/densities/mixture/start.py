"""Where EM starts: k-means++ and Lloyd's steps on a sample of the rows, or what the user gave."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayesrule.densities import covariance as cov
from bayesrule.densities.mixture.em import Expectation, Mixture
from bayesrule.densities.mixture.source import RowSample
from bayesrule.kernels.components import Gaussians
from bayesrule.kernels.gaussians import mahalanobis
from bayesrule.kernels.moments import Moments, Scatter
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.types import Floats, Indices

_LLOYD_STEPS = 10
_LEAST_WEIGHT = 1e-4


class Clustering:
    """k-means on a sample, with columns in units of ``scales`` and gaps about ``centre``."""

    def __init__(self, sample: RowSample, centre: Floats, scales: Floats, threads: int) -> None:
        gaps = np.isnan(sample.cells)
        self.filled = np.where(gaps, centre, sample.cells) if gaps.any() else sample.cells
        self.rows, self.weights = Rows(sample.cells), sample.weights
        # Drawing in order along a generic direction gives the same rows for any order of the
        # sample, and for a weight as for copies.
        along = (self.filled - centre) @ (np.sin(np.arange(1, len(scales) + 1) ** 2) / scales)
        self.order, self.first_copies = np.argsort(along), np.zeros(len(along))
        self.first_copies[self.order] = np.diff(along[self.order], prepend=-np.inf) > 1e-9
        self.sphere, self.threads = 1 / scales[None], threads

    def centres(self, k: int, rng: np.random.Generator) -> Floats:
        """Where the rows have fewer than k distinct values, the last centres repeat the first."""
        centres = self._seeds(k, rng)
        for _ in range(_LLOYD_STEPS):
            found = self.clusters(centres, "diagonal").moments
            before, centres = centres, np.where(found.weights > 0, found.means, centres)
            if np.array_equal(before, centres):
                break
        return np.vstack([centres, np.repeat(centres[:1], k - len(centres), axis=0)])

    def spheres(self, centres: Floats, scatter: Scatter) -> Mixture:
        sphere = self.sphere if scatter == "diagonal" else np.diag(self.sphere[0])[None]
        return Mixture(np.ones(len(centres)), centres, sphere)

    def clusters(self, centres: Floats, scatter: Scatter, distinct: bool = False) -> Expectation:
        """Of the rows nearest to each centre; if ``distinct``, each distinct row counts once."""
        weights = self.first_copies if distinct else self.weights
        spheres = self.spheres(centres, scatter)
        return spheres.e_step(self.rows, None, weights, scatter, self.threads, hard=True)

    def _seeds(self, k: int, rng: np.random.Generator) -> Floats:
        """Greedy k-means++ (Arthur and Vassilvitskii, 2007): the best of a few draws each time."""
        columns = np.arange(self.filled.shape[1])
        seeds: list[Floats] = []
        odds, nearest = self.weights, np.full((len(self.weights), 1), np.inf)
        for _ in range(k):
            cumulative = odds.take(self.order).cumsum()
            if not cumulative[-1] > 0:
                break
            draws = rng.random(2 + int(np.log(k)) if seeds else 1) * cumulative[-1]
            tried = self.filled[self.order[cumulative[:-1].searchsorted(draws, "right")]]
            distances = mahalanobis(
                Rows(self.filled), Gaussians(columns, tried, self.sphere), self.threads
            )
            costs = self.weights @ np.minimum(distances, nearest, out=distances)
            best = np.argmax(costs <= costs.min() * (1 + 1e-9))
            seeds.append(tried[best])
            nearest = distances[:, [best]]
            odds = self.weights * nearest[:, 0]
        return np.array(seeds)


class Start(NamedTuple):
    """The parts of a start that the user gave, over the columns in use."""

    weights: Floats | None
    means: Floats | None
    whiteners: Floats | None

    def over(self, mixture: Mixture) -> Mixture:
        given = {name: part for name, part in self._asdict().items() if part is not None}
        if self.means is not None and self.weights is None:
            # The rows about a given mean may be too rare for the sample to hold one.
            weights = np.maximum(mixture.weights, _LEAST_WEIGHT)
            given["weights"] = weights / weights.sum()
        return replace(mixture, **given)


@dataclass(frozen=True)
class GivenStart:
    """The three ``*_init`` parameters, each perhaps a mapping by label."""

    weights: Any
    means: Any
    covariances: Any

    @property
    def is_empty(self) -> bool:
        return self.weights is None and self.means is None and self.covariances is None

    def read(self, label: Any, k: int, d: int, columns: Indices, form: cov.Form) -> Start:
        weights = _array("weights_init", self.weights, label, [(k,)])
        if weights is not None:
            if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
                raise ValueError("weights_init must be finite and not negative, and not all 0")
            weights = weights / weights.sum()
        means = _array("means_init", self.means, label, [(k, d)])
        if means is not None:
            means = np.ascontiguousarray(means[:, columns])
            if not np.isfinite(means).all():
                raise ValueError("means_init must be finite")
        one = () if form.spherical else (d,) if form.scatter == "diagonal" else (d, d)
        shapes = [(k, d, d), one if form.tied else (k, *one)]
        given = _array("covariances_init", self.covariances, label, shapes)
        return Start(weights, means, None if given is None else _whiteners(given, d, columns, form))


def _array(name: str, given: Any, label: Any, shapes: list[tuple[int, ...]]) -> Floats | None:
    if isinstance(given, Mapping):
        if label not in given:
            raise ValueError(f"{name} has no entry for class {label!r}")
        given = given[label]
    if given is None:
        return None
    try:
        array = np.array(given, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers, not {given!r}") from None
    if array.shape not in shapes:
        wanted = " or ".join(map(str, dict.fromkeys(shapes)))
        raise ValueError(f"{name} must have shape {wanted}, not {array.shape}")
    return array


def _whiteners(given: Floats, d: int, columns: Indices, form: cov.Form) -> Floats:
    """Full matrices are averaged into the form, so that EM starts among the models it searches."""
    if given.ndim < 3:
        given = given[None] if form.tied else given
        if form.scatter == "diagonal":
            given = given.reshape(len(given), -1, 1) * np.eye(d)
    matrices, k = given[:, columns[:, None], columns], len(given)
    cov.given_whiteners(matrices, ["covariances_init"] * k)
    means = np.zeros((k, len(columns)))
    if form.scatter == "diagonal":
        moments = Moments(np.ones_like(means), means, cov.variances(matrices))
    else:
        moments = Moments(np.ones(k), means, matrices)
    return cov.whiteners_of(cov.estimate_covariances(moments, form, None).matrices, means, None)
