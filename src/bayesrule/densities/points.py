"""The training rows themselves: all the statistics that a non-parametric model has."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesrule.densities.statistics import ColumnSummary, column_moments
from bayesrule.kernels.moments import Moments
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.model.fitted import Batch, Growth


@dataclass(frozen=True, eq=False)
class TrainingPoints:
    """A copy of the rows that have weight."""

    cells: Array  # (n, d) in C order, of float64, or float32 where they came so
    labels: Indices
    weights: Floats | None
    positions: Indices | None  # in X, where some of its rows had no weight
    by_column: Moments

    @classmethod
    def of(cls, batch: Batch) -> "TrainingPoints":
        """Raises ValueError for a cell that is infinite or too large."""
        by_column, data = column_moments(batch), batch.rows.data
        parts = data if isinstance(data, tuple) else (data,)
        dtype = np.float32 if all(part.dtype == np.float32 for part in parts) else np.float64
        cells = np.array(np.transpose(data) if isinstance(data, tuple) else data, dtype, order="C")
        points = cls(cells, batch.labels, batch.weights, None, by_column)
        if batch.weights is None:
            return points
        kept = np.flatnonzero(batch.weights)
        return replace(points.take(kept), positions=kept if len(kept) < len(cells) else None)

    @property
    def n_classes(self) -> int:
        return len(self.by_column.weights)

    @property
    def summary(self) -> ColumnSummary:
        return ColumnSummary.of(self.by_column)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.cells)) if self.weights is None else self.weights

    @property
    def total_weight(self) -> float:
        return len(self.cells) if self.weights is None else float(self.weights.sum())

    def columns_to_use(self) -> Indices:
        """Those that vary or, if none does, those that are not empty."""
        used = self.summary.used
        return used if len(used) else np.flatnonzero(self.by_column.weights.any(axis=0))

    def take(self, rows: Array) -> "TrainingPoints":
        """Some of the rows, with the moments of all."""
        weights = None if self.weights is None else self.weights[rows]
        return TrainingPoints(self.cells[rows], self.labels[rows], weights, None, self.by_column)

    def select(self, columns: Indices) -> "TrainingPoints":
        """Some of the columns, given in ascending order."""
        if len(columns) == self.cells.shape[1]:
            return self
        cells = self.cells.take(columns, axis=1)
        return replace(self, cells=cells, by_column=self.by_column.select(columns))

    def grown(self, growth: Growth) -> "TrainingPoints":
        by_column = self.by_column.placed(growth.classes, growth.n_classes, "diagonal")
        return replace(self, labels=growth.classes[self.labels], by_column=by_column)

    def merge(self, other: "TrainingPoints") -> "TrainingPoints":
        unweighted = self.weights is None and other.weights is None
        return TrainingPoints(
            np.concatenate([self.cells, other.cells]),
            np.concatenate([self.labels, other.labels]),
            None if unweighted else np.concatenate([self.row_weights, other.row_weights]),
            None,
            self.by_column.merge(other.by_column),
        )

    def distinct(self, rng: np.random.Generator) -> "TrainingPoints":
        """Copies of a labelled row merged, in the order of a random projection.

        So neither the order of the rows, their units, nor writing copies as weights changes it.
        """
        summary = self.summary
        spreads = np.sqrt(np.where(summary.variances > 0, summary.variances, 1))
        direction, blank, per_label = rng.normal(size=len(spreads)), *rng.normal(size=2)
        standard = np.nan_to_num((self.cells - summary.means) / spreads, copy=False, nan=blank)
        keys = np.einsum("ij,j->i", standard, direction) + per_label * self.labels
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        return replace(self.take(first), weights=np.bincount(copies, self.weights) * 1.0)

    def subsample(self, count: int, rng: np.random.Generator) -> "Subsample":
        """Every row, or ``count`` draws that are evenly spaced through the weights."""
        if len(self.cells) <= count:
            return Subsample(np.arange(len(self.cells)), self.row_weights)
        ends = np.cumsum(self.row_weights)
        drawn = np.searchsorted(ends, (np.arange(count) + rng.random()) * (ends[-1] / count))
        rows, times = np.unique(np.minimum(drawn, len(ends) - 1), return_counts=True)
        return Subsample(rows, times * 1.0)


class Subsample(NamedTuple):
    """Some rows, and how much each stands for."""

    rows: Indices
    weights: Floats

    def mean(self, values: Floats) -> Floats:
        """Over the last axis."""
        return np.asarray(values @ self.weights / self.weights.sum())


def brier_scores(posteriors: Floats, labels: Indices) -> Floats:
    """Of each row, for posteriors of shape (..., n_rows, n_classes)."""
    own = posteriors[..., np.arange(len(labels)), labels]
    return np.asarray((posteriors**2).sum(axis=-1) - 2 * own + 1)
