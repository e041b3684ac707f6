"""The conjugate prior of a Gaussian's mean and covariance."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import multigammaln

from bayesrule.densities.covariance import given_whiteners, one_gaussian_each, whiteners_of
from bayesrule.kernels.moments import Moments
from bayesrule.kernels.types import Floats
from bayesrule.model.terms.quadratic import Quadratic
from bayesrule.parameters import require_number


@dataclass(frozen=True, eq=False)
class NormalInverseWishart:
    """The covariance is inverse Wishart, and the mean is normal given the covariance.

    Parameters
    ----------
    mean : array of shape (n_features,)
    mean_strength : float
        The rows that ``mean`` is worth: the mean's covariance is the Gaussian's over this.
    scale : array of shape (n_features, n_features)
        The inverse Wishart's scale matrix: symmetric and positive definite.
    dof : float
        Its degrees of freedom, above n_features - 1.
    """

    mean: Any
    mean_strength: float
    scale: Any
    dof: float

    def __post_init__(self) -> None:
        mean, scale = np.array(self.mean, float, ndmin=1), np.array(self.scale, float, ndmin=2)
        if mean.ndim != 1 or scale.shape != (len(mean),) * 2 or not np.isfinite(mean).all():
            raise ValueError(
                f"mean must be a finite vector and scale a square matrix of its length, but their "
                f"shapes are {mean.shape} and {scale.shape}"
            )
        given_whiteners(scale[None], ["scale"])
        require_number("mean_strength", self.mean_strength, strictly=True)
        require_number("dof", self.dof, len(mean) - 1, strictly=True)
        vars(self).update(mean=mean, scale=scale)

    def term(self, moments: Moments, predictive: bool) -> Quadratic:
        """For each group, the joint posterior mode, or else the posterior predictive."""
        (strengths, means, scales), dof = self._update(moments)
        d = len(self.mean)
        matrices = scales / (dof + d + 2)[:, None, None]
        term = one_gaussian_each(np.arange(d), means, whiteners_of(matrices, means, None))
        if not predictive:
            return term
        spreads = (dof + d + 2) * (strengths + 1) / (strengths * (dof - d + 1))
        return replace(term, dof=dof - d + 1, spreads=spreads)

    def log_evidence(self, moments: Moments) -> Floats:
        """The log marginal likelihood of each group's rows."""
        (strengths, _, scales), dof = self._update(moments)
        d = len(self.mean)
        return np.asarray(
            multigammaln(dof / 2, d)
            - multigammaln(self.dof / 2, d)
            + self.dof / 2 * np.linalg.slogdet(self.scale)[1]
            - dof / 2 * np.linalg.slogdet(scales)[1]
            + d / 2 * (np.log(self.mean_strength / strengths) - moments.weights * np.log(np.pi))
        )

    def _update(self, moments: Moments) -> tuple[tuple[Floats, Floats, Floats], Floats]:
        """The prior acts as rows with these moments, so the posterior is a merge."""
        n_groups, d = moments.means.shape
        if d != len(self.mean):
            raise ValueError(f"the prior is over {len(self.mean)} columns, but X has {d}")
        strengths = np.full(n_groups, float(self.mean_strength))
        rows = Moments(
            strengths, np.tile(self.mean, (n_groups, 1)), np.tile(self.scale, (n_groups, 1, 1))
        )
        both = rows.merge(moments)
        return (both.weights, both.means, both.scatter), self.dof + moments.weights
