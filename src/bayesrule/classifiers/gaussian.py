"""Gaussian classes: quadratic and linear discriminant analysis, and their diagonal forms."""

from typing import Any, Self

import numpy as np

from bayesrule.classifiers import geometry
from bayesrule.classifiers.incremental import IncrementalClassifier
from bayesrule.columns.categories import positions
from bayesrule.columns.schema import Schema
from bayesrule.columns.targets import read_classes, require_class
from bayesrule.decision.priors import read_priors
from bayesrule.decision.rule import DecisionRule
from bayesrule.densities.covariance import given_whiteners, one_gaussian_each
from bayesrule.densities.estimation import GaussianEstimation
from bayesrule.densities.gaussian import GaussianHooks, class_means, quadratic_of
from bayesrule.densities.statistics import GaussianStatistics
from bayesrule.kernels.gaussians import mahalanobis
from bayesrule.kernels.moments import Moments
from bayesrule.kernels.types import Array, Floats
from bayesrule.model.fitted import Fitted
from bayesrule.parameters import require_integer


class GaussianClassifier(GaussianHooks, IncrementalClassifier[GaussianStatistics]):
    """Each class is a multivariate Gaussian.

    Parameters
    ----------
    covariance : {"full", "tied", "diagonal", "spherical", "tied-diagonal", "tied-spherical"}
        "full" is QDA, "tied" LDA, "diagonal" Gaussian naive Bayes and "tied-spherical" the
        nearest mean.
    estimate : {"map", "ml", "bayes"}
        "map" shrinks each covariance towards the pooled one, and is never singular. "ml" is
        maximum likelihood. "bayes" integrates the parameters out, which gives Student-t classes.
    prior_strength : float, optional
        The rows that the pooled covariance is worth to each class: n_features for "full",
        otherwise 1. The tied forms have no use for it.
    priors : "uniform", mapping by label, or array of shape (n_classes,), optional
        The default is each class's share of the training rows.
    rule : DecisionRule, optional
        The default is minimum error.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        covariance: str = "full",
        estimate: str = "map",
        prior_strength: float | None = None,
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.covariance = covariance
        self.estimate = estimate
        self.prior_strength = prior_strength
        self.priors = priors
        self.rule = rule
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(
        cls, means: Any, covariances: Any, priors: Any = None, classes: Any = None
    ) -> Self:
        """A classifier of known Gaussians. It has seen no rows, so it cannot go on learning.

        Parameters
        ----------
        means : array of shape (n_classes, n_features), or (n_classes,) for one column
        covariances : array of shape (n_classes, n_features, n_features)
            Or one (n_features, n_features) matrix for all classes, or one variance for all
            columns: a number, or one for each class.
        priors : mapping by label, or array in the order of ``means``, optional
            The default is equal priors.
        classes : labels in the order of ``means``, optional
            The default is 0, 1, and so on. ``classes_`` is sorted.
        """
        means, matrices = _read_parameters(means, covariances)
        n, d = means.shape
        given = np.arange(n) if classes is None else np.asarray(classes)
        labels = read_classes(given)
        if given.shape != (n,) or len(labels) != n:
            raise ValueError(f"classes must be {n} distinct labels, one for each mean")
        order = np.argsort(positions(given, labels))
        if isinstance(priors, list | tuple | np.ndarray):
            priors = read_priors(priors, labels)[order]
        whiteners = given_whiteners(matrices, [f"covariances[{k}]" for k in range(len(matrices))])
        tied = bool(np.all(matrices == matrices[0]))
        whiteners = whiteners[:1] if tied else whiteners[order]
        if diagonal := not np.any(matrices * (1 - np.eye(d))):
            whiteners = whiteners.diagonal(0, 1, 2).copy()
        form = ("full", "tied", "diagonal", "tied-diagonal")[tied + 2 * diagonal]

        self = cls(covariance=form, estimate="ml", priors=priors)
        no_rows = GaussianStatistics(Moments.zeros(n, d, "diagonal"), None)
        state = Fitted(Schema.of_numbers(d), labels, np.zeros(n), no_rows)
        model = self._make_model(state, (one_gaussian_each(np.arange(d), means[order], whiteners),))
        self._fitted = Fitted(state.schema, labels, state.class_weights, no_rows, model)
        return self

    def mahalanobis(self, X: Any) -> Floats:
        """Squared distances from each class over the known cells, of shape (n_rows, n_classes)."""
        model, term = self._model, quadratic_of(self)
        distances = mahalanobis(model.schema.rows(X), term.gaussians, self._threads)
        if term.spreads is not None:
            distances /= term.spreads
        return distances

    def discriminants(self) -> geometry.Quadric:
        """log p(x, class) as x' quadratic x + linear' x + constant.

        The shapes are (n_classes, n_features, n_features), (n_classes, n_features), (n_classes,).
        """
        return geometry.discriminants(quadratic_of(self), self.means_, self._model.log_priors)

    def boundary(self, a: Any, b: Any) -> geometry.Boundary:
        """The surface on which log p(x, a) equals log p(x, b): a plane or a quadric."""
        first, second = require_class(a, self.classes_), require_class(b, self.classes_)
        return geometry.boundary(
            quadratic_of(self), self.means_, self._model.log_priors, first, second
        )

    def bayes_error(self, random_state: Any = 0) -> geometry.BayesError:
        """The least error of any rule, if the data follow this model.

        It has ``.error``, ``.standard_error`` and, for two classes, the Bhattacharyya ``.bound``.
        Two classes with one covariance have a closed form; others use quasi-Monte Carlo.
        """
        rng = np.random.default_rng(random_state)
        return geometry.bayes_error(
            self._model, quadratic_of(self), self.means_, rng, self._threads
        )

    def sample(self, n: int = 1, random_state: Any = None) -> tuple[Floats, Array]:
        """Draw rows (n, n_features) and their labels (n,)."""
        require_integer("n", n, 0)
        rng = np.random.default_rng(random_state)
        rows, classes = quadratic_of(self).draw(n, self.priors_, self.means_, rng, self._threads)
        return rows, self.classes_[classes]

    @property
    def means_(self) -> Floats:
        """Of shape (n_classes, n_features)."""
        return class_means(self)

    @property
    def covariances_(self) -> Floats:
        """Of shape (n_classes, n_features, n_features) in every form; under "bayes", the scale
        matrices of the t's."""
        return quadratic_of(self).covariances(self.n_features_in_)

    def _estimation(self) -> GaussianEstimation:
        return GaussianEstimation.of(self.covariance, self.estimate, self.prior_strength)


def _read_parameters(means: Any, covariances: Any) -> tuple[Floats, Floats]:
    """Means (n, d), and matrices (n or 1, d, d)."""
    means, matrices = np.array(means, np.float64), np.array(covariances, np.float64)
    means = means[:, None] if means.ndim == 1 else means
    if means.ndim != 2 or means.size == 0 or not np.isfinite(means).all():
        raise ValueError(
            f"means must be finite, and classes by columns; its shape is {means.shape}"
        )
    n, d = means.shape
    if matrices.shape in ((), (n,)):
        return means, matrices.reshape(-1, 1, 1) * np.eye(d)
    if matrices.shape not in ((d, d), (n, d, d)):
        raise ValueError(
            f"covariances has shape {matrices.shape}, but must be {(n, d, d)}, {(d, d)}, "
            f"{(n,)} or a number"
        )
    return means, matrices.reshape(-1, d, d)
