"""The Gaussian density."""

from typing import Any

import numpy as np

from bayesrule.densities.base import Density
from bayesrule.densities.estimation import GaussianEstimation, without_empty_classes
from bayesrule.densities.statistics import GaussianStatistics
from bayesrule.densities.wishart import NormalInverseWishart
from bayesrule.kernels.types import Floats
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.model.terms.quadratic import Quadratic
from bayesrule.parameters import require_integer


class GaussianHooks:
    """Fits a Gaussian to each class, for an estimator that defines ``_estimation``."""

    def _estimation(self) -> GaussianEstimation:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        self._estimation()

    def _accumulate(self, batch: Batch, previous: GaussianStatistics | None) -> GaussianStatistics:
        return self._estimation().accumulate(batch, previous)

    def _terms(self, fitted: Fitted[GaussianStatistics]) -> list[Quadratic]:
        term = self._estimation().term(fitted.statistics, fitted.classes)
        return [without_empty_classes(term, fitted.class_weights)]


def quadratic_of(estimator: Any) -> Quadratic:
    """The one term of a fitted Gaussian or mixture model."""
    term: Quadratic = estimator._model.terms[0]
    return term


def class_means(estimator: Any) -> Floats:
    """Classes by all columns, those that the model leaves out included."""
    term, statistics = quadratic_of(estimator), estimator._state.statistics
    if len(term.columns) == estimator.n_features_in_:
        return term.means.copy()
    means: Floats = statistics.class_means().copy()
    means[:, term.columns] = term.means
    return means


class Gaussian(GaussianHooks, Density[GaussianStatistics]):
    """A multivariate Gaussian, or the Student-t that comes of integrating its parameters out.

    Parameters
    ----------
    covariance : {"full", "diagonal", "spherical"}, or their tied forms
    estimate : {"map", "ml", "bayes"}
        The posterior mode, maximum likelihood, or the posterior predictive.
    prior_strength : float, optional
        The rows that the default prior is worth: n_features for "full", otherwise 1.
    prior : NormalInverseWishart, optional
        Replaces the default prior.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        covariance: str = "full",
        estimate: str = "map",
        prior_strength: float | None = None,
        prior: NormalInverseWishart | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.covariance = covariance
        self.estimate = estimate
        self.prior_strength = prior_strength
        self.prior = prior
        self.n_jobs = n_jobs

    def sample(self, n: int = 1, random_state: Any = None) -> Floats:
        """Draw rows, of shape (n, n_features)."""
        require_integer("n", n, 0)
        rng = np.random.default_rng(random_state)
        return quadratic_of(self).draw(n, np.ones(1), class_means(self), rng, self._threads)[0]

    @property
    def mean_(self) -> Floats:
        """Of shape (n_features,)."""
        return np.asarray(class_means(self)[0])

    @property
    def covariance_(self) -> Floats:
        """Of shape (n_features, n_features) in every form; under "bayes", the t's scale matrix."""
        return np.asarray(quadratic_of(self).covariances(self.n_features_in_)[0])

    @property
    def log_evidence_(self) -> float:
        """The log marginal likelihood of the training rows under ``prior``."""
        statistics = self._state.statistics
        if self.prior is None or statistics.joint is None:
            raise AttributeError("log_evidence_ needs prior=NormalInverseWishart(...)")
        if not np.allclose(
            statistics.by_column.weights, statistics.joint.weights, rtol=1e-12, atol=0
        ):
            raise AttributeError("log_evidence_ has no closed form for rows with missing cells")
        return float(self.prior.log_evidence(statistics.joint)[0])

    def _estimation(self) -> GaussianEstimation:
        return GaussianEstimation.of(
            self.covariance, self.estimate, self.prior_strength, self.prior
        )
