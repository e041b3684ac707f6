"""Densities that have no terms: one is fitted to each class, and scores rows in Python."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter

from bayesrule.columns.column import Dictionary
from bayesrule.columns.frames import is_frame
from bayesrule.columns.schema import Schema
from bayesrule.columns.table import Table, as_array, read_table
from bayesrule.columns.targets import Targets
from bayesrule.kernels.rows import TOO_LARGE_TO_SQUARE, RowError, Rows
from bayesrule.kernels.types import Array, Floats, Indices

_HUGE = np.float64(TOO_LARGE_TO_SQUARE)


@dataclass(frozen=True, eq=False)
class ClassDensities:
    """They are given rows in the caller's own type, with the columns in their training order."""

    densities: tuple[Any, ...]

    @classmethod
    def fit(cls, density: Any, X: Any, table: Table, targets: Targets) -> "ClassDensities":
        X, (classes, labels, weights) = _indexable(X), targets
        huge = _gaps_and_huge_cells(table)[1]
        for row, j in np.argwhere(huge if weights is None else huge & (weights > 0)[:, None])[:1]:
            raise ValueError(
                f"X cannot be fitted: the cell in row {row}, column {table.name(int(j))!r} is "
                "infinite or too large"
            )
        takes_weights, fitted = has_fit_parameter(density, "sample_weight"), []
        if weights is not None and not takes_weights and np.any(weights % 1):
            raise ValueError(
                f"{type(density).__name__}.fit takes no sample_weight, so the weights must be "
                "whole numbers, which repeat the rows"
            )
        for k, label in enumerate(classes.tolist()):
            rows, options = np.flatnonzero(labels == k), {}
            if weights is not None and takes_weights:
                rows = rows[weights[rows] > 0]
                options = {"sample_weight": weights[rows]}
            elif weights is not None:
                rows = np.repeat(rows, weights[rows].astype(int))
            fitted.append(clone(density, safe=False))
            try:
                fitted[-1].fit(_safe_indexing(X, rows), **options)
            except ValueError as error:
                raise ValueError(f"the density of class {label!r} did not fit: {error}") from error
        return cls(tuple(fitted))

    def scores(self, X: Any, schema: Schema, lenient: bool) -> Rows:
        """Rows by classes, for the `given` term.

        A row that the densities cannot take is an error. If ``lenient``, such a row and one with no
        known cell get no scores instead.
        """
        X = _indexable(X)
        table = read_table(X)
        matched = schema.match(table)
        if table.names is not None and matched.names not in (None, table.names):
            X = _safe_indexing(X, [*map(table.names.index, matched.names or ())], axis=1)
        usable, blank = self._sort_rows(matched, lenient)
        scores = np.full((len(self.densities), table.n_rows), np.nan)
        scores[:, blank] = np.nan if lenient else 0
        if len(usable):
            X = X if len(usable) == table.n_rows else _safe_indexing(X, usable)
            for line, density in zip(scores, self.densities, strict=True):
                line[usable] = _score(density, X, len(usable))
        scores[scores < -_HUGE] = np.nan
        return Rows(scores.T)

    def _sort_rows(self, table: Table, lenient: bool) -> tuple[Indices, Array]:
        """The rows to hand to the densities, and which rows have no known cell."""
        gaps, huge = _gaps_and_huge_cells(table)
        blank = np.asarray(gaps.all(axis=1))
        refused = gaps & (~blank[:, None] & (not takes_gaps(self.densities[0])))
        unusable = (huge | refused).any(axis=1)
        if lenient or not unusable.any():
            return np.flatnonzero(~unusable & ~blank), blank
        row = int(unusable.argmax())
        if huge[row].any():
            raise RowError(row, table.name(int(huge[row].argmax())))
        raise ValueError(
            f"row {row} cannot be scored: column {table.name(int(gaps[row].argmax()))!r} is "
            f"missing (NaN), which {type(self.densities[0]).__name__} does not take"
        )


def takes_gaps(density: Any) -> bool:
    """A density without scikit-learn's tags is left to speak for itself."""
    return not hasattr(density, "__sklearn_tags__") or get_tags(density).input_tags.allow_nan


def _indexable(X: Any) -> Any:
    if is_frame(X):
        return X
    array = as_array(X)
    if isinstance(array, np.ma.MaskedArray):
        return np.ma.filled(array.astype(float if array.dtype.kind in "fiub" else object), np.nan)
    return array


def _gaps_and_huge_cells(table: Table) -> tuple[Array, Array]:
    """Both are rows by columns."""
    if table.matrix is not None:
        return np.isnan(table.matrix), (table.matrix >= _HUGE) | (table.matrix <= -_HUGE)
    gaps, huge = np.zeros((2, table.n_columns, table.n_rows), bool)
    for j, column in enumerate(map(table.column, range(table.n_columns))):
        if isinstance(column, Dictionary):
            gaps[j] = column.codes < 0
        else:
            gaps[j], huge[j] = np.isnan(column), np.abs(column) >= _HUGE
    return gaps.T, huge.T


def _score(density: Any, X: Any, n_rows: int) -> Floats:
    scores = np.asarray(density.score_samples(X), np.float64)
    if scores.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{type(density).__name__}.score_samples must give one log density for each of the "
            f"{n_rows} rows, not shape {scores.shape}"
        )
    return scores.ravel()
