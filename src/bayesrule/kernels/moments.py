"""Weighted, centred moments of groups of rows, and their exact merge."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from bayesrule.kernels.types import Floats, Indices

Scatter: TypeAlias = Literal["full", "pooled", "diagonal"]


@dataclass(frozen=True, eq=False)
class Moments:
    """Diagonal moments treat each column on its own, over the rows in which it is known."""

    weights: Floats  # (groups,); diagonal: (groups, d)
    means: Floats  # (groups, d)
    scatter: Floats  # (groups, d, d); pooled: (1, d, d); diagonal: (groups, d)

    @classmethod
    def zeros(cls, n_groups: int, d: int, form: Scatter) -> "Moments":
        means = np.zeros((n_groups, d))
        if form == "diagonal":
            return cls(means.copy(), means, means.copy())
        return cls(np.zeros(n_groups), means, np.zeros((n_groups if form == "full" else 1, d, d)))

    @property
    def is_diagonal(self) -> bool:
        return self.scatter.ndim == 2

    @property
    def counts(self) -> Floats:
        """The weights, shaped to broadcast against the scatter."""
        return self.weights if self.is_diagonal else self.weights[:, None, None]

    def merge(self, other: "Moments") -> "Moments":
        """Chan's update: the scatters add, and so does that of the two means."""
        weights = self.weights + other.weights
        share = ratio(other.weights, weights)
        delta = other.means - self.means
        if self.is_diagonal:
            between = self.weights * share * delta * delta
        else:
            root = np.sqrt(self.weights * share)[:, None] * delta
            pooled = len(self.scatter) < len(root)
            between = root.T @ root if pooled else root[:, :, None] * root[:, None, :]
            share = share[:, None]
        means = np.where(share == 1, other.means, self.means + share * delta)
        return Moments(weights, means, self.scatter + other.scatter + between)

    def select(self, columns: Indices) -> "Moments":
        """The moments of some of the columns, given in ascending order."""
        if len(columns) == self.means.shape[1]:
            return self
        means = self.means[:, columns]
        if self.is_diagonal:
            return Moments(self.weights[:, columns], means, self.scatter[:, columns])
        return Moments(self.weights, means, self.scatter[:, columns[:, None], columns])

    def placed(self, positions: Indices, n_groups: int, form: Scatter) -> "Moments":
        """These groups at the given positions among ``n_groups``, the others being empty."""
        wider = Moments.zeros(n_groups, self.means.shape[1], form)
        wider.weights[positions], wider.means[positions] = self.weights, self.means
        wider.scatter[slice(None) if form == "pooled" else positions] = self.scatter
        return wider


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, or 0 where the denominator is 0: an average over no rows."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))
