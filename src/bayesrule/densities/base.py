"""The interface of every density."""

from typing import Any, Self

from sklearn.base import DensityMixin

from bayesrule.estimator import Estimator
from bayesrule.model.fitted import Statistics


class Density(DensityMixin, Estimator[Statistics]):  # type: ignore[misc]
    """Its hooks take any number of classes, so that a classifier can be built on them."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from X (n_rows, n_features). A weight of w is w copies of the row."""
        return self._fit(X, None, sample_weight)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of ``score_samples``."""
        return float(self.score_samples(X).mean())
