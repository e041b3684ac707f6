"""EM for one Gaussian mixture.

Whatever needs the rows is a generator: it yields a mixture, and is sent the E-step under it. So it
runs on any source of rows, and the mixtures of several classes share each pass.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np

from bayesrule.densities import covariance as cov
from bayesrule.kernels.components import Gaussians
from bayesrule.kernels.mixtures import expect
from bayesrule.kernels.moments import Moments, Scatter
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.types import Floats, Indices

_EMPTY = 1e-10  # of the rows: too little to estimate a covariance from

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Expectation:
    """What an E-step makes of some rows."""

    masses: Floats  # (components,)
    moments: Moments
    log_likelihood: float

    def merge(self, other: "Expectation") -> "Expectation":
        return Expectation(
            self.masses + other.masses,
            self.moments.merge(other.moments),
            self.log_likelihood + other.log_likelihood,
        )


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Floats  # (components,)
    means: Floats  # (components, d)
    whiteners: Floats  # (components or 1, d, d), or (components or 1, d) if diagonal

    @property
    def log_weights(self) -> Floats:
        weights = self.weights
        return np.asarray(np.log(weights, out=np.full(len(weights), -np.inf), where=weights > 0))

    def e_step(
        self,
        rows: Rows,
        subset: Indices | None,
        weights: Floats | None,
        scatter: Scatter,
        threads: int,
        hard: bool = False,
    ) -> Expectation:
        gaussians = Gaussians(np.arange(rows.n_columns, dtype=np.int32), self.means, self.whiteners)
        masses, moments, log_likelihood = expect(
            rows, subset, weights, gaussians, self.log_weights, scatter, hard, threads
        )
        return Expectation(masses, Moments(*moments), log_likelihood)

    def n_parameters(self, form: cov.Form) -> int:
        k, d = int(np.count_nonzero(self.weights)), len(self.means[0])
        free = d if form.scatter == "diagonal" else d * (d + 1) // 2
        return k - 1 + k * d + (min(d, 1) if form.spherical else free) * (1 if form.tied else k)


@dataclass(frozen=True, eq=False)
class MixtureFit:
    mixture: Mixture
    history: Floats  # The objective at the start of each step.
    converged: bool


Passes: TypeAlias = Generator[Mixture, Expectation, T]


def m_step(
    found: Expectation,
    before: Mixture,
    form: cov.Form,
    prior: cov.Prior | None,
    owner: str = "",
) -> Mixture:
    """The Gaussian estimate of each component. What no row bears on stays as it was ``before``.

    ``owner`` follows a component's number in the error for a singular covariance.
    """
    moments, total = found.moments, found.masses.sum()
    means = np.where(
        moments.weights.reshape(len(moments.means), -1) > 0, moments.means, before.means
    )
    matrices, counts = cov.estimate_covariances(moments, form, prior)
    weights = found.masses / total
    if prior is not None:
        return Mixture(weights, means, cov.whiteners_of(matrices, means, None))
    empty = counts <= _EMPTY * total
    stand_in = 1 if moments.is_diagonal else np.eye(means.shape[1])
    names = [f"component {c}{owner}" for c in range(len(matrices))]
    names = [f"the components{owner}"] if form.tied else names
    whiteners = cov.whiteners_of(np.where(empty, stand_in, matrices), means, names)
    return Mixture(weights, means, np.where(empty, before.whiteners, whiteners))


def climb(
    mixture: Mixture,
    form: cov.Form,
    prior: cov.Prior | None,
    max_iter: int,
    tol: float,
    owner: str,
) -> Passes[MixtureFit]:
    """Step from ``mixture`` until the objective changes by less than ``tol`` for each row."""
    penalty = _Penalty(prior)
    history: list[float] = []
    converged = False
    while len(history) < max_iter and not converged:
        found = yield mixture
        if not np.isfinite(found.log_likelihood):
            raise ValueError(
                f"a row is impossible under every component{owner}: check the given start"
            )
        history.append(found.log_likelihood - penalty(mixture.whiteners))
        mixture = m_step(found, mixture, form, prior, owner)
        converged = len(history) > 1 and abs(history[-1] - history[-2]) < tol * found.masses.sum()
    return MixtureFit(mixture, np.array(history), bool(converged))


class _Penalty:
    """Minus the log prior, up to a constant: v times KL(N(0, P) || N(0, Sigma)) for each Sigma."""

    def __init__(self, prior: cov.Prior | None) -> None:
        self.roots = None
        if prior is not None:
            self.strength, scale = prior.strength, prior.scale
            whiteners = cov.whiteners_of(scale, np.zeros(scale.shape[:2]), None)
            self.roots = 1 / whiteners if scale.ndim == 2 else np.linalg.inv(whiteners)

    def __call__(self, whiteners: Floats) -> float:
        if self.roots is None:
            return 0.0
        relative = whiteners * self.roots if whiteners.ndim == 2 else whiteners @ self.roots
        diagonal = cov.variances(relative)
        divergence = (np.vdot(relative, relative) - diagonal.size) / 2 - np.log(diagonal).sum()
        return float(self.strength * divergence)
