"""What passes between the steps of a fit: accumulate, merge, finalise."""

from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from bayesrule.columns.categories import positions
from bayesrule.columns.schema import Schema
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.model.model import Model

Statistics = TypeVar("Statistics")


@dataclass(frozen=True, eq=False)
class Batch:
    """Training rows, checked and coded. A density has one class."""

    rows: Rows
    schema: Schema
    classes: Array
    labels: Indices  # int32 positions in `classes`
    weights: Floats | None  # Rows of weight 0 may hold anything.
    threads: int
    is_partial: bool = False  # Other batches come before or after, so a class may have no rows.
    target: str | None = None  # The name of y, if it has one.

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def class_weights(self) -> Floats:
        """Counted in chunks, as ``bincount`` makes a wider copy of the labels."""
        totals, size = np.zeros(self.n_classes), 2**16
        for first in range(0, len(self.labels), size):
            weights = None if self.weights is None else self.weights[first : first + size]
            totals += np.bincount(self.labels[first : first + size], weights, self.n_classes)
        return totals


@dataclass(frozen=True, eq=False)
class Fitted(Generic[Statistics]):
    """All that an estimator has learned. It is assigned once, so a failed fit changes nothing."""

    schema: Schema
    classes: Array
    class_weights: Floats
    statistics: Statistics
    model: Model | None = None
    problem: str | None = None  # Why the batches so far give no model.
    target: str | None = None  # The name of y, if it had one.


class Growth(NamedTuple):
    """Where the classes and categories of some statistics stand among a larger set."""

    classes: Indices
    n_classes: int
    categories: dict[int, Indices]  # For each column whose categories have changed.
    schema: Schema


class Mergeable(Protocol):
    """The statistics of a model that has ``partial_fit`` and ``merge``."""

    def grown(self, growth: Growth) -> Self:
        """The same statistics, with room for new classes and categories."""

    def merge(self, other: Self) -> Self:
        """The statistics of both sets of rows, which have the same classes and categories."""


M = TypeVar("M", bound=Mergeable)


def grown(fitted: Fitted[M], schema: Schema, classes: Array) -> Fitted[M]:
    """Restate what was learned over a schema and classes that include its own."""
    if not fitted.class_weights.any():
        raise ValueError("a model built from given parameters has no rows to add to: call fit")
    old, new = fitted.schema.categories, schema.categories
    moved = {
        j: positions(np.asarray(old[j]), np.asarray(new[j]))
        for j in schema.coded
        if old[j] is not None and not np.array_equal(np.asarray(old[j]), np.asarray(new[j]))
    }
    if len(classes) == len(fitted.classes) and not moved:
        return replace(fitted, schema=schema, classes=classes, model=None, problem=None)
    growth = Growth(positions(fitted.classes, classes), len(classes), moved, schema)
    class_weights = np.bincount(growth.classes, fitted.class_weights, len(classes))
    statistics = fitted.statistics.grown(growth)
    return Fitted(schema, classes, class_weights, statistics, target=fitted.target)


def merged(first: Fitted[M], second: Fitted[M]) -> Fitted[M]:
    """Both must have grown to the same schema and classes."""
    statistics = first.statistics.merge(second.statistics)
    class_weights = first.class_weights + second.class_weights
    return Fitted(first.schema, first.classes, class_weights, statistics, target=first.target)
