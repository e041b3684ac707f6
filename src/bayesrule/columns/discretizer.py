"""Supervised binning as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayesrule.columns.binning import binned, require_no_infinity
from bayesrule.columns.schema import Schema
from bayesrule.columns.table import read_table
from bayesrule.columns.targets import read_targets, read_training_weights
from bayesrule.kernels.backend import threads_for
from bayesrule.kernels.cuts import find_bins
from bayesrule.kernels.types import Array, Floats


class MDLDiscretizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Cuts each column of numbers where that shortens the description of the labels.

    This is the rule of Fayyad and Irani, and what ``bins="mdl"`` does inside a classifier.

    Parameters
    ----------
    n_jobs : int, optional
        Threads. The default is every core that the process may use.

    Attributes
    ----------
    cuts_ : list of n_features arrays
        Each column's ascending cut points. A value on a cut falls in the lower bin.
    """

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the cuts of X (n_rows, n_features). A weight of w is w copies of the row."""
        table, threads = read_table(X), threads_for(self.n_jobs)
        weights = read_training_weights(table, sample_weight)
        targets = read_targets(y, weights, table.n_rows, None, threads)
        plain = Schema.of_numbers(table.n_columns, table.names)
        require_no_infinity(plain.rows(table), plain, weights, (), threads)
        found = binned(plain, ["mdl"] * table.n_columns, table, targets, threads).cuts
        cuts = tuple(np.zeros(0) if each is None else each for each in found)
        self._schema = Schema(plain.names, plain.categories, cuts)
        return self

    def transform(self, X: Any) -> Floats:
        """Each cell's bin, from 0, of shape (n_rows, n_features). A gap stays NaN."""
        check_is_fitted(self)
        schema = self._schema
        return find_bins(schema.rows(X), schema.codings, threads_for(self.n_jobs))

    @property
    def cuts_(self) -> list[Floats]:
        return [np.array(each) for each in self._schema.cuts]

    @property
    def n_features_in_(self) -> int:
        return self._schema.n_columns

    @property
    def feature_names_in_(self) -> Array:
        if self._schema.names is None:
            raise AttributeError("the discretizer was fitted on columns without names")
        return np.array(self._schema.names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_schema")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags
