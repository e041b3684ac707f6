"""The Gaussian mixture density."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bayesrule.densities.base import Density
from bayesrule.densities.covariance import Form
from bayesrule.densities.estimation import without_empty_classes
from bayesrule.densities.gaussian import quadratic_of
from bayesrule.densities.mixture.em import MixtureFit
from bayesrule.densities.mixture.estimation import MixtureEstimation, MixtureStatistics
from bayesrule.densities.mixture.source import source_of
from bayesrule.kernels.scorer import Stage
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.model.model import Model
from bayesrule.model.terms.quadratic import Quadratic
from bayesrule.parameters import require_integer

# For each mixture's model, the one whose classes are its components.
_COMPONENT_MODELS: WeakKeyDictionary[Model, Model] = WeakKeyDictionary()


class MixtureHooks:
    """Fits a mixture to each class, for an estimator with the parameters of GaussianMixture."""

    def _check_parameters(self) -> None:
        MixtureEstimation.of(self)

    def _accumulate(self, batch: Batch, previous: MixtureStatistics | None) -> MixtureStatistics:
        return MixtureEstimation.of(self).fit(source_of(batch), batch.classes)

    def _terms(self, fitted: Fitted[MixtureStatistics]) -> list[Quadratic]:
        return [without_empty_classes(fitted.statistics.term(), fitted.class_weights)]


class GaussianMixture(MixtureHooks, Density[MixtureStatistics]):
    """A weighted sum of Gaussians, fitted by EM to rows that may have weights and gaps.

    Parameters
    ----------
    n_components : int or "bic"
        "bic" tries 1 to 10, and stops after two that do not improve.
    covariance : {"full", "tied", "diagonal", "spherical", "tied-diagonal", "tied-spherical"}
    estimate : {"map", "ml"}
        "map" keeps components from collapsing. Under "ml" one that does so is an error.
    max_iter : int
    tol : float
        EM stops when its objective changes by less than this for each row. 0 runs every step.
    n_init : int
        The likeliest fit from this many k-means++ starts is kept.
    means_init : array of shape (n_components, n_features), optional
    weights_init : array of shape (n_components,), optional
    covariances_init : array of shape (n_components, n_features, n_features), optional
        Or the form's own numbers alone, such as (n_components, n_features) for "diagonal".
    prior_strength : float, optional
        The rows that the prior of "map" is worth: 4, or for "full" n_features if that is more.
    random_state : int, Generator or None
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        n_components: int | str = 1,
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
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Indices:
        """The most probable component of each row, of shape (n_rows,)."""
        return self._run_components(X, Stage.PREDICT)[1]

    def predict_proba(self, X: Any) -> Floats:
        """P(component | x), of shape (n_rows, n_components)."""
        return self._run_components(X, Stage.PROBA)[0]

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Indices:
        """``fit``, then ``predict``."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def bic(self, X: Any) -> float:
        """-2 log L + p log N on these rows. Lower is better."""
        scores = self.score_samples(X)
        return float(self.n_parameters_ * np.log(len(scores)) - 2 * scores.sum())

    def aic(self, X: Any) -> float:
        """-2 log L + 2 p on these rows. Lower is better."""
        return float(2 * self.n_parameters_ - 2 * self.score_samples(X).sum())

    def sample(self, n: int = 1, random_state: Any = None) -> Floats:
        """Draw rows, of shape (n, n_features)."""
        require_integer("n", n, 0)
        rng, means = np.random.default_rng(random_state), self._state.statistics.class_means
        return quadratic_of(self).draw(n, np.ones(1), means, rng, self._threads)[0]

    @property
    def n_components_(self) -> int:
        return len(self._result.mixture.weights)

    @property
    def weights_(self) -> Floats:
        """Of shape (n_components,). A component that was left without rows has weight 0."""
        return self._result.mixture.weights.copy()

    @property
    def means_(self) -> Floats:
        """Of shape (n_components, n_features)."""
        return self._state.statistics.means(0)

    @property
    def covariances_(self) -> Floats:
        """Of shape (n_components, n_features, n_features) in every form."""
        return quadratic_of(self).covariances(self.n_features_in_)

    @property
    def n_parameters_(self) -> int:
        """The free parameters of the components that have weight."""
        return self._result.mixture.n_parameters(Form.named(self.covariance))

    @property
    def history_(self) -> Floats:
        """The total log-likelihood, less any penalty, before each step. It never falls."""
        return self._result.history.copy()

    @property
    def n_iter_(self) -> int:
        return len(self._result.history)

    @property
    def converged_(self) -> bool:
        return self._result.converged

    @property
    def _result(self) -> MixtureFit:
        return self._state.statistics.fits[0]

    def _learn(
        self, batch: Batch, previous: MixtureStatistics | None = None
    ) -> Fitted[MixtureStatistics]:
        n = batch.rows.n_rows if batch.weights is None else np.ceil(batch.weights).sum()
        if not isinstance(self.n_components, str) and self.n_components > n:
            raise ValueError(f"n_components={self.n_components} is more than n_samples={n:.0f}")
        return super()._learn(batch, previous)

    def _run_components(self, X: Any, stage: Stage) -> tuple[Floats, Indices]:
        model = self._model
        if model not in _COMPONENT_MODELS:
            term: Any = model.terms[0]
            each = np.arange(len(term.means))
            term = replace(term, classes=each, owners=each)
            _COMPONENT_MODELS[model] = Model.of_terms(model.schema, (term,), len(each))
        return _COMPONENT_MODELS[model].run(self._rows(model, X), stage, self._threads)
