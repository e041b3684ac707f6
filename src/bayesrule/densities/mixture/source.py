"""Every pass that a mixture's fit makes over the rows, wherever they are kept.

A source takes a function of one :class:`Part`, applies it to every part, and merges the results in
order. The functions pickle, and how the rows are split into parts changes results only by rounding.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from bayesrule.densities.mixture.em import Expectation, Mixture, Passes
from bayesrule.densities.statistics import batch_moments, column_moments
from bayesrule.kernels.components import Gaussians
from bayesrule.kernels.moments import Moments, Scatter
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.fitted import Batch

_CHUNK = 2**15


class Merges(Protocol):
    def merge(self, other: Self) -> Self: ...


S = TypeVar("S", bound=Merges)
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the rows. All parts have the same schema and classes."""

    batch: Batch
    first: int = 0  # The number of rows in the parts before this one.

    @cached_property
    def members(self) -> dict[int, Indices | None]:
        """The rows of each class that has any; None stands for all rows."""
        labels, n_classes = self.batch.labels, self.batch.n_classes
        if n_classes == 1:
            return {0: None} if len(labels) else {}
        ends = np.cumsum(np.bincount(labels, minlength=n_classes))
        order = np.argsort(labels.astype(np.min_scalar_type(n_classes)), kind="stable")
        groups = enumerate(np.split(order.view(np.uintp), ends[:-1]))
        return {k: rows for k, rows in groups if len(rows)}


class Source(Protocol):
    def __call__(self, step: Callable[[Part], S], /) -> S: ...


def source_of(batch: Batch) -> Source:
    part = Part(batch)
    return lambda step: step(part)


@dataclass(frozen=True, eq=False)
class ByClass(Generic[S]):
    """A result for each class that has rows."""

    each: Mapping[int, S]

    def merge(self, other: "ByClass[S]") -> "ByClass[S]":
        both = {k: own.merge(other.each[k]) for k, own in self.each.items() if k in other.each}
        return ByClass({**self.each, **other.each, **both})


@dataclass(frozen=True, eq=False)
class Survey:
    by_column: Moments
    weights: Floats  # of each class
    n_rows: Floats  # of each class, of positive weight

    def merge(self, other: "Survey") -> "Survey":
        by_column = self.by_column.merge(other.by_column)
        return Survey(by_column, self.weights + other.weights, self.n_rows + other.n_rows)


def survey(part: Part) -> Survey:
    batch = part.batch
    weights = n_rows = batch.class_weights()
    if batch.weights is not None:
        n_rows = replace(batch, weights=batch.weights > 0).class_weights()
    return Survey(column_moments(batch), weights, n_rows)


def class_moments(fill: Gaussians, scatter: Scatter, part: Part) -> Moments:
    """Over the columns of ``fill``, which also gives each class's gaps their expectation."""
    batch = replace(part.batch, rows=part.batch.rows.select(fill.columns))
    return batch_moments(batch, scatter, fill._replace(columns=np.arange(len(fill.columns))))


@dataclass(frozen=True, eq=False)
class RowSample:
    """Rows that stand for the rest: their weights add up to about those of all the rows."""

    cells: Floats
    weights: Floats

    def merge(self, other: "RowSample") -> "RowSample":
        cells = np.vstack([self.cells, other.cells])
        return RowSample(cells, np.append(self.weights, other.weights))


def sample(columns: Indices, quanta: Floats, seed: int, part: Part) -> ByClass[RowSample]:
    """Keep a row with chance min(1, its weight / its class's quantum), by its place alone."""
    batch, kept = part.batch, [np.zeros(0, np.intp)]
    for first in range(0, len(batch.labels), _CHUNK):
        chunk = slice(first, first + _CHUNK)
        labels = batch.labels[chunk]
        places = np.arange(len(labels), dtype=np.uint64) + np.uint64(part.first + first + seed)
        # Multiples of the golden ratio spread evenly over [0, 1), also along every p-th row.
        draws = (places * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(11)).view(np.int64) * 2.0**-53
        weights = 1 if batch.weights is None else batch.weights[chunk]
        kept.append(first + np.flatnonzero(draws * quanta.take(labels) < weights))
    rows = np.concatenate(kept)
    samples, labels = {}, batch.labels[rows]
    for k in np.flatnonzero(np.bincount(labels)).tolist():
        own = rows[labels == k]
        cells = np.ascontiguousarray(batch.rows.select(columns).take(own).to_matrix())
        given = np.ones(len(own)) if batch.weights is None else batch.weights[own]
        samples[k] = RowSample(cells, np.maximum(given, quanta[k]))
    return ByClass(samples)


def e_steps(
    columns: Indices, scatter: Scatter, mixtures: Mapping[int, Mixture], part: Part
) -> ByClass[Expectation]:
    batch, members = part.batch, part.members
    rows = batch.rows.select(columns)
    return ByClass(
        {
            k: mixture.e_step(rows, members[k], batch.weights, scatter, batch.threads)
            for k, mixture in mixtures.items()
            if k in members
        }
    )


def run_together(
    source: Source, columns: Indices, scatter: Scatter, searches: Mapping[int, Passes[T]]
) -> dict[int, T]:
    """Drive each class's search to its result, with one pass over the rows for each step."""
    results, wanted = {}, {k: next(search) for k, search in searches.items()}
    while wanted:
        found, wanted = source(partial(e_steps, columns, scatter, wanted)), {}
        for k, expectation in found.each.items():
            try:
                wanted[k] = searches[k].send(expectation)
            except StopIteration as finished:
                results[k] = finished.value
    return results
