"""Learning in batches, for every classifier made of moments or counts."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from bayesrule.classifiers.base import Classifier
from bayesrule.columns.targets import class_union, read_classes
from bayesrule.model.fitted import Fitted, M, grown, merged

# These act after the statistics, so models that differ in them still merge.
_FREE_PARAMETERS = {"priors", "rule", "n_jobs", "verbose"}


class IncrementalClassifier(Classifier[M]):
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch, in which new classes and categories may turn up.

        ``classes`` declares labels before their rows come. What only later batches can settle,
        such as a label in ``rule`` or ``priors`` that has no rows yet, is checked at prediction.
        """
        earlier: Fitted[M] | None = getattr(self, "_fitted", None)
        self._fitted = self._settle(
            self._learn_more(earlier, X, y, classes, sample_weight), earlier
        )
        return self

    def merge(self, other: Self) -> Self:
        """A new model, as if fitted on the rows of both, with this one's priors and rule."""
        if type(other) is not type(self):
            raise ValueError(f"a {type(self).__name__} cannot merge with a {type(other).__name__}")
        theirs = other.get_params(deep=False)
        for name, own in self.get_params(deep=False).items():
            if name not in _FREE_PARAMETERS and not _same(own, theirs[name]):
                raise ValueError(f"models with {name}={own!r} and {theirs[name]!r} do not merge")
        both, first = copy.copy(self), self._state
        both._fitted = self._settle(combined(first, other._state), first)
        return both

    def _learn_more(
        self, earlier: Fitted[M] | None, X: Any, y: Any, classes: Any = None, weights: Any = None
    ) -> Fitted[M]:
        """The statistics with one more batch, not yet made into a model."""
        known = None if classes is None else read_classes(classes)
        if earlier is None:
            return self._learn(self._read_batch(X, y, weights, None, known, is_partial=True))
        known = earlier.classes if known is None else class_union(earlier.classes, known)
        batch = self._read_batch(X, y, weights, earlier.schema, known, is_partial=True)
        earlier = grown(earlier, batch.schema, batch.classes)
        return merged(earlier, self._learn(batch, earlier.statistics))

    def _settle(self, fitted: Fitted[M], earlier: Fitted[M] | None) -> Fitted[M]:
        """Finalise, keeping any calibration. A problem waits, as more rows may remove it."""
        try:
            fitted = self._finalise(fitted)
        except ValueError as error:
            return replace(fitted, model=None, problem=str(error))
        if earlier is None or earlier.model is None or earlier.model.temperature == 1:
            return fitted
        assert fitted.model is not None
        return replace(fitted, model=fitted.model.deciding(temperature=earlier.model.temperature))


def combined(first: Fitted[M], second: Fitted[M]) -> Fitted[M]:
    """The statistics of both, over the union of their classes and categories."""
    schema, classes = first.schema.union(second.schema), class_union(first.classes, second.classes)
    return merged(grown(first, schema, classes), grown(second, schema, classes))


def _same(first: Any, second: Any) -> bool:
    if hasattr(first, "get_params") and type(first) is type(second):
        return _same(first.get_params(deep=False), second.get_params(deep=False))
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_same(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple | np.ndarray) and isinstance(
        second, list | tuple | np.ndarray
    ):
        return len(first) == len(second) and all(map(_same, first, second))
    return bool(np.array_equal(first, second))
