"""The Bayes classifier over any density."""

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from bayesrule.classifiers.foreign import ClassDensities, takes_gaps
from bayesrule.classifiers.incremental import IncrementalClassifier
from bayesrule.columns.schema import Schema
from bayesrule.columns.table import Table, read_table
from bayesrule.columns.targets import Targets, read_training_weights
from bayesrule.decision.policy import Assessment, Decisions
from bayesrule.decision.rule import DecisionRule
from bayesrule.densities.base import Density
from bayesrule.densities.gaussian import Gaussian
from bayesrule.kernels.rows import Rows
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.model.model import Model
from bayesrule.model.term import Term
from bayesrule.model.terms.given import Given


def _is_made_of_moments(classifier: "BayesClassifier") -> bool:
    return isinstance(classifier.density, Gaussian)


class BayesClassifier(IncrementalClassifier[Any]):
    """One density for each class, with the priors and decisions of every other classifier.

    Parameters
    ----------
    density : estimator with ``fit`` and ``score_samples``
        It is never fitted itself. This library's densities share their columns, categories, floors
        and prior across the classes, and make an ordinary model that saves and runs in C++. Any
        other is cloned for each class and scores in Python.
    priors : "uniform", mapping by label, or array of shape (n_classes,), optional
        The default is each class's share of the training rows.
    rule : DecisionRule, optional
        The default is minimum error.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        density: Any,
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.density = density
        self.priors = priors
        self.rule = rule
        self.n_jobs = n_jobs

    @available_if(_is_made_of_moments)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch. Only a :class:`Gaussian` density has this."""
        return super().partial_fit(X, y, classes, sample_weight)

    @available_if(_is_made_of_moments)  # type: ignore[untyped-decorator]
    def merge(self, other: Self) -> Self:
        """A new model, as if fitted on the rows of both. Only a :class:`Gaussian` has this."""
        return super().merge(other)

    def decide(self, X: Any) -> Decisions:
        """The action of least risk for each row; see :meth:`Classifier.decide`."""
        return super().decide(self._given(X, lenient=True))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, for :func:`bayesrule.load` and for C++, C and Cython."""
        if isinstance(statistics := self._state.statistics, ClassDensities):
            raise ValueError(
                f"cannot save this model: its {type(statistics.densities[0]).__name__} scores "
                "rows by Python code, and a model file holds only arrays. Use pickle, or one of "
                "bayesrule's own densities"
            )
        super().save(path)

    @property
    def densities_(self) -> list[Any]:
        """The fitted clone of each class, where the density scores in Python."""
        if not isinstance(statistics := self._state.statistics, ClassDensities):
            raise AttributeError("this library's densities are fused into one model")
        return list(statistics.densities)

    @property
    def _is_fused(self) -> bool:
        return isinstance(self.density, Density) and getattr(self.density, "_has_terms", True)

    @property
    def _hooks(self) -> Any:
        density = copy.copy(self.density)
        density.n_jobs = self.n_jobs
        return density

    def _check_parameters(self) -> None:
        density = self.density
        if isinstance(density, Density):
            density._check_parameters()
        elif isinstance(density, type) or not all(
            hasattr(density, name) for name in ("fit", "score_samples")
        ):
            raise ValueError(
                "density must be an estimator with fit and score_samples, such as "
                f"bayesrule.Gaussian(), not {density!r}"
            )

    def _read_table(self, X: Any) -> Table:
        return self._hooks._read_table(X) if self._is_fused else read_table(X)

    def _learn_schema(self, table: Table, targets: Targets, previous: Schema | None) -> Schema:
        schema: Schema = self._hooks._learn_schema(table, targets, previous)
        return schema

    def _accumulate(self, batch: Batch, previous: Any) -> Any:
        return self._hooks._accumulate(batch, previous)

    def _terms(self, fitted: Fitted[Any]) -> Sequence[Term]:
        if isinstance(fitted.statistics, ClassDensities):
            return [Given(np.arange(len(fitted.classes)), np.arange(len(fitted.classes)))]
        return [*self._hooks._terms(fitted)]

    def _make_model(self, fitted: Fitted[Any], terms: tuple[Term, ...]) -> Model:
        if isinstance(fitted.statistics, ClassDensities):
            fitted = replace(fitted, schema=Schema.of_numbers(len(fitted.classes)))
        return super()._make_model(fitted, terms)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        if self._is_fused:
            return super()._fit(X, y, sample_weight)
        self._check_parameters()
        table = read_table(X)
        weights = read_training_weights(table, sample_weight, is_first=True)
        targets = self._read_targets(y, weights, table.n_rows, None)
        densities = ClassDensities.fit(self.density, X, table, targets)
        totals = np.bincount(targets.labels, weights, len(targets.classes)) * 1.0
        schema = Schema.of_numbers(table.n_columns, table.names)
        fitted = Fitted(schema, targets.classes, totals, densities)
        self._fitted = self._finalise(fitted)
        return self

    def _given(self, X: Any, lenient: bool) -> Any:
        """The classes' scores where they come from Python, and otherwise X."""
        state = self._state
        if isinstance(X, Rows) or not isinstance(state.statistics, ClassDensities):
            return X
        return state.statistics.scores(X, state.schema, lenient)

    def _rows(self, model: Model, X: Any) -> Rows:
        X = self._given(X, lenient=False)
        return X if isinstance(X, Rows) else self.density._rows(model, X)

    def _assess(self, X: Any) -> Assessment:
        return super()._assess(self._given(X, lenient=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = takes_gaps(self.density)
        return tags
