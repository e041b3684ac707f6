"""The one path from rows to a model, shared by every classifier and density."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, Generic, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from bayesrule.columns.schema import Schema
from bayesrule.columns.table import Table, read_table
from bayesrule.columns.targets import Targets, read_training_weights
from bayesrule.kernels.backend import threads_for
from bayesrule.kernels.blas import serial_blas
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.scorer import Stage
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.model.fitted import Batch, Fitted, Statistics
from bayesrule.model.model import Model
from bayesrule.model.term import Term


class Estimator(BaseEstimator, Generic[Statistics]):  # type: ignore[misc]
    """A family supplies ``_accumulate`` and ``_terms``, and whichever other hooks it needs.

    Hooks read the parameters and their arguments, and assign nothing.
    """

    n_jobs: int | None
    _fitted: Fitted[Statistics]

    def _check_parameters(self) -> None:
        """Raise ValueError for a bad parameter, before any data is read."""

    def _learn_schema(self, table: Table, targets: Targets, previous: Schema | None) -> Schema:
        """The kind of each column, with the categories of this batch. By default all are numbers.

        ``previous`` is the schema of the earlier batches of a ``partial_fit``.
        """
        return Schema.of_numbers(table.n_columns, table.names)

    def _accumulate(self, batch: Batch, previous: Statistics | None) -> Statistics:
        """The statistics of this batch alone. ``previous`` are those of the earlier ones."""
        raise NotImplementedError

    def _terms(self, fitted: Fitted[Statistics]) -> Sequence[Term]:
        """The terms whose sum is log p(x | class). ``fitted`` has no model yet."""
        raise NotImplementedError

    def _read_targets(
        self, y: Any, weights: Floats | None, n_rows: int, known: Array | None
    ) -> Targets:
        return Targets(np.zeros(1, np.int64), np.zeros(n_rows, np.int32), weights)

    def _make_model(self, fitted: Fitted[Statistics], terms: tuple[Term, ...]) -> Model:
        return Model.of_terms(fitted.schema, terms, len(fitted.classes), self._threads)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        batch = self._read_batch(X, y, sample_weight)
        with serial_blas():
            self._fitted = self._finalise(self._learn(batch))
        return self

    def _read_batch(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        schema: Schema | None = None,
        classes: Array | None = None,
        is_partial: bool = False,
    ) -> Batch:
        """Check and code the input, adding to the ``schema`` and ``classes`` known so far."""
        self._check_parameters()
        table = self._read_table(X) if schema is None else schema.match(self._read_table(X))
        weights = read_training_weights(table, sample_weight, is_first=schema is None)
        targets = self._read_targets(y, weights, table.n_rows, classes)
        own = self._learn_schema(table, targets, schema)
        schema = own if schema is None else schema.union(own)
        name = y.name if isinstance(getattr(y, "name", None), str) else None
        return Batch(schema.rows(table), schema, *targets, self._threads, is_partial, name or None)

    def _read_table(self, X: Any) -> Table:
        return read_table(X)

    def _learn(self, batch: Batch, previous: Statistics | None = None) -> Fitted[Statistics]:
        with serial_blas():
            statistics = self._accumulate(batch, previous)
        class_weights = batch.class_weights()
        return Fitted(batch.schema, batch.classes, class_weights, statistics, target=batch.target)

    def _finalise(self, fitted: Fitted[Statistics]) -> Fitted[Statistics]:
        with serial_blas():
            terms = tuple(self._terms(fitted))
        return replace(fitted, model=self._make_model(fitted, terms), problem=None)

    @property
    def _threads(self) -> int:
        return threads_for(self.n_jobs)

    @property
    def _state(self) -> Fitted[Statistics]:
        """Read it once in a method, and a refit on another thread cannot mix two models."""
        try:
            return self._fitted
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"this {name} is not fitted yet: call fit first") from None

    @property
    def _model(self) -> Model:
        state = self._state
        if state.model is None:
            raise NotFittedError(f"the batches so far give no model: {state.problem}")
        return state.model

    def _run(self, X: Any, stage: Stage) -> tuple[Floats, Indices]:
        model = self._model
        return model.run(self._rows(model, X), stage, threads_for(self.n_jobs))

    def _rows(self, model: Model, X: Any) -> Rows:
        """A hook: what the model's scorer reads for X."""
        return model.schema.rows(X)

    def score_samples(self, X: Any) -> Floats:
        """log p(x) of each row, of shape (n_rows,)."""
        return self._run(X, Stage.EVIDENCE)[0][:, 0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, for :func:`bayesrule.load` and for C++, C and Cython."""
        import_module("bayesrule.model.file").save_estimator(self, path)

    @property
    def n_features_in_(self) -> int:
        return self._state.schema.n_columns

    @property
    def feature_names_in_(self) -> Array:
        if (names := self._state.schema.names) is None:
            raise AttributeError("the model was fitted on columns without names")
        return np.array(names, object)

    @property
    def ignored_features_(self) -> list[str | int]:
        """The names, or else positions, of the columns that the model leaves out."""
        schema, used = self._model.schema, set(self._model.used_columns().tolist())
        return [schema.name(j) for j in range(schema.n_columns) if j not in used]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
