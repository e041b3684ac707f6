"""The classifier whose classes are Gaussian mixtures."""

from typing import Any

import numpy as np

from bayesrule.classifiers.base import Classifier
from bayesrule.decision.rule import DecisionRule
from bayesrule.densities.gaussian import quadratic_of
from bayesrule.densities.mixture.density import MixtureHooks
from bayesrule.densities.mixture.estimation import MixtureStatistics
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.parameters import require_integer


class MixtureClassifier(MixtureHooks, Classifier[MixtureStatistics]):
    """Each class is a :class:`GaussianMixture`, with a prior from the classes' pooled covariance.

    Parameters
    ----------
    n_components : "bic" or int
        Of each class. In a class with fewer distinct rows, the spare ones get weight 0.
    covariance, estimate, max_iter, tol, n_init, prior_strength, random_state
        As in :class:`GaussianMixture`. A tied form shares a covariance within each class.
    means_init, weights_init, covariances_init : mapping by label, optional
        The start of each class, as in :class:`GaussianMixture`.
    priors : "uniform", mapping by label, or array of shape (n_classes,), optional
        The default is each class's share of the training rows.
    rule : DecisionRule, optional
        The default is minimum error.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        n_components: int | str = "bic",
        covariance: str = "full",
        estimate: str = "map",
        max_iter: int = 100,
        tol: float = 1e-4,
        n_init: int = 1,
        means_init: Any = None,
        weights_init: Any = None,
        covariances_init: Any = None,
        prior_strength: float | None = None,
        random_state: Any = 0,
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance = covariance
        self.estimate = estimate
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.means_init = means_init
        self.weights_init = weights_init
        self.covariances_init = covariances_init
        self.prior_strength = prior_strength
        self.random_state = random_state
        self.priors = priors
        self.rule = rule
        self.n_jobs = n_jobs

    def sample(self, n: int = 1, random_state: Any = None) -> tuple[Floats, Array]:
        """Draw rows, of shape (n, n_features), and their labels."""
        require_integer("n", n, 0)
        rng, means = np.random.default_rng(random_state), self._state.statistics.class_means
        rows, classes = quadratic_of(self).draw(n, self.priors_, means, rng, self._threads)
        return rows, self.classes_[classes]

    @property
    def n_components_(self) -> Indices:
        """The components with weight in each class, of shape (n_classes,)."""
        return np.array([np.count_nonzero(weights) for weights in self.weights_])

    @property
    def weights_(self) -> list[Floats]:
        """For each class, of shape (n_components,)."""
        return [fit.mixture.weights.copy() for fit in self._state.statistics.fits]

    @property
    def means_(self) -> list[Floats]:
        """For each class, of shape (n_components, n_features)."""
        statistics = self._state.statistics
        return [statistics.means(k) for k in range(len(statistics.fits))]

    @property
    def covariances_(self) -> list[Floats]:
        """For each class, of shape (n_components, n_features, n_features)."""
        term = quadratic_of(self)
        matrices = term.covariances(self.n_features_in_)
        return [matrices[term.owners == k] for k in term.classes]

    @property
    def n_iter_(self) -> Indices:
        """Of shape (n_classes,)."""
        return np.array([len(fit.history) for fit in self._state.statistics.fits])

    @property
    def converged_(self) -> bool:
        """Whether EM converged for every class."""
        return all(fit.converged for fit in self._state.statistics.fits)
