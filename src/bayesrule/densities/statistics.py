"""The sufficient statistics of Gaussian classes, and the summary of each column."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesrule.columns.schema import require_finite
from bayesrule.densities.covariance import rounding_noise, variances
from bayesrule.kernels.components import Gaussians
from bayesrule.kernels.gaussians import moments
from bayesrule.kernels.moments import Moments, Scatter, ratio
from bayesrule.kernels.rows import TOO_LARGE_TO_SQUARE
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.fitted import Batch, Growth


class ColumnSummary(NamedTuple):
    """Each column over its known cells in all the classes."""

    means: Floats
    variances: Floats
    used: Indices  # the columns that are neither constant nor empty

    @classmethod
    def of(cls, by_column: Moments) -> "ColumnSummary":
        weights, class_means = by_column.weights, by_column.means
        total = weights.sum(axis=0)
        # Measuring from a class's own mean keeps a constant column exactly constant.
        origin = np.take_along_axis(class_means, weights.argmax(axis=0)[None], 0)[0]
        means = origin + ratio((weights * (class_means - origin)).sum(axis=0), total)
        between = weights * np.where(weights > 0, class_means - means, 0) ** 2
        spread = ratio((by_column.scatter + between).sum(axis=0), total)
        return cls(means, spread, np.flatnonzero(spread > rounding_noise(means)))


def batch_moments(batch: Batch, form: Scatter, fill: Gaussians | None = None) -> Moments:
    rows, labels, n_classes = batch.rows, batch.labels, batch.n_classes
    return Moments(*moments(rows, labels, n_classes, batch.weights, form, fill, batch.threads))


def column_moments(batch: Batch) -> Moments:
    """Diagonal moments by class. Raises ValueError for a cell that is infinite or too large."""
    by_column = batch_moments(batch, "diagonal")
    if not is_regular(by_column):
        require_finite(batch.rows, batch.schema, batch.weights)
        if not np.isfinite(by_column.scatter).all():
            raise ValueError("the weighted squares of X overflow: rescale X or sample_weight")
    return by_column


def is_regular(found: Moments) -> bool:
    """Whether the rows held no gap that the moments cannot skip, and no huge cell."""
    return bool(
        np.all(np.abs(found.means) < TOO_LARGE_TO_SQUARE)
        and np.all(variances(found.scatter) < TOO_LARGE_TO_SQUARE**2)
    )


@dataclass(frozen=True, eq=False)
class GaussianStatistics:
    by_column: Moments  # diagonal, over the known cells
    joint: Moments | None  # full or pooled, with each gap at its expectation
    pooled: bool = False

    def class_means(self) -> Floats:
        """Classes by all columns. Where a class never had a column, the mean over all classes."""
        if self.joint is not None:
            return self.joint.means
        return _known_means(self.by_column)

    def grown(self, growth: Growth) -> "GaussianStatistics":
        place = growth.classes, growth.n_classes
        joint = self.joint and self.joint.placed(*place, "pooled" if self.pooled else "full")
        return GaussianStatistics(self.by_column.placed(*place, "diagonal"), joint, self.pooled)

    def merge(self, other: "GaussianStatistics") -> "GaussianStatistics":
        if (self.joint is None, self.pooled) != (other.joint is None, other.pooled):
            raise ValueError(
                "covariance has changed since the earlier rows were fitted: fit afresh"
            )
        by_column = self.by_column.merge(other.by_column)
        if self.joint is None or other.joint is None:
            return GaussianStatistics(by_column, None)
        first = _completed(self.joint, self.by_column, by_column)
        second = _completed(other.joint, other.by_column, by_column)
        return GaussianStatistics(by_column, first.merge(second), self.pooled)


def _known_means(by_column: Moments) -> Floats:
    if by_column.weights.all():
        return by_column.means
    return np.where(by_column.weights > 0, by_column.means, ColumnSummary.of(by_column).means)


def _completed(joint: Moments, own: Moments, both: Moments) -> Moments:
    """Rows that never had a column take its mean and variance from the rows that did."""
    unseen = (own.weights == 0) & (joint.weights[:, None] > 0)
    if not unseen.any():
        return joint
    empty = np.flatnonzero(unseen.any(axis=0) & (own.weights.sum(axis=0) == 0))
    added = joint.weights[:, None] * ratio(both.scatter, both.weights)[:, empty]
    scatter = joint.scatter.copy()
    scatter[:, empty, empty] += added if len(scatter) == len(added) else added.sum(axis=0)
    return Moments(joint.weights, np.where(unseen, _known_means(both), joint.means), scatter)
