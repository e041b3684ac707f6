"""Count tables as sufficient statistics, and the probabilities and information in them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesrule.columns.schema import Schema
from bayesrule.kernels.counts import Families, count_families, count_pairs
from bayesrule.kernels.moments import ratio
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.fitted import Batch, Growth
from bayesrule.model.limits import memory_limit, require_memory

_MOST_NAMED = 5


def smoothed(counts: Floats, alpha: float) -> Floats:
    """Probabilities along the last axis, with ``alpha`` added to every count.

    They are uniform where there is nothing to go on.
    """
    totals = counts.sum(axis=-1, keepdims=True)
    added = _pseudo_counts(totals, alpha)
    probabilities: Floats = counts + added
    probabilities /= totals + added * counts.shape[-1]
    return probabilities


def log_smoothed(counts: Floats, alpha: float) -> Floats:
    return _log(smoothed(counts, alpha))


def _pseudo_counts(totals: Floats, alpha: float) -> Floats | float:
    return float(alpha) if alpha > 0 else np.asarray(totals == 0, np.float64)


def _log(probabilities: Floats) -> Floats:
    """In place."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities, out=probabilities)


def _run_sums(counts: Floats, lengths: Indices) -> Floats:
    """Sums over consecutive runs of the last axis."""
    starts = np.cumsum(lengths) - lengths
    if lengths.all():
        return np.add.reduceat(counts, starts, -1)
    sums = np.zeros((*counts.shape[:-1], len(lengths)))
    sums[..., lengths > 0] = np.add.reduceat(counts, starts[lengths > 0], -1)
    return sums


def _smoothed_runs(
    counts: Floats, lengths: Indices, alpha: float, out: Floats | None = None
) -> Floats:
    """:func:`smoothed` over consecutive runs of the last axis."""
    totals = _run_sums(counts, lengths)
    added = _pseudo_counts(totals, alpha)
    out = np.add(counts, added if alpha > 0 else np.repeat(added, lengths, -1), out=out)
    out /= (totals + added * lengths).repeat(lengths, -1)
    return out


def coded_columns(schema: Schema) -> Indices:
    """The columns that have at least one category or bin."""
    return np.flatnonzero(schema.levels)


def require_table_memory(
    n_cells: float, n_classes: int, schema: Schema, columns: Indices | None = None
) -> None:
    """Refuse a model with this many cells for each class, naming the largest of its columns."""
    # The counts, the probabilities, and the scorer's copy with its classes padded.
    padded = -(-n_classes // 8) * 8 if n_classes > 4 else n_classes + n_classes % 2
    n_bytes = 8.0 * n_cells * (2 * n_classes + padded)
    if n_bytes <= memory_limit():
        return
    levels = schema.levels
    suspects = coded_columns(schema) if columns is None else np.unique(columns)
    largest = suspects[np.argsort(-levels[suspects], kind="stable")]
    largest = largest[levels[largest] * 10 >= levels[largest[0]]]
    named = [f"{schema.name(j)!r} ({levels[j]:,} values)" for j in largest[:_MOST_NAMED]]
    others = f" and {len(largest) - _MOST_NAMED:,} more" if len(largest) > _MOST_NAMED else ""
    what = f"the count tables of column{'s' * (len(named) > 1)} {', '.join(named)}{others}"
    require_memory(n_bytes, what, "Drop columns, or group their values")


def _value_places(growth: Growth, levels: Indices) -> list[Indices]:
    """For each column, where its values stand after the growth."""
    return [growth.categories.get(j, np.arange(n)) for j, n in enumerate(levels)]


def _n_log_n(counts: Floats) -> Floats:
    terms: Floats = np.maximum(counts, np.finfo(np.float64).tiny)
    np.log(terms, out=terms)
    terms *= counts
    return terms


@dataclass(frozen=True, eq=False)
class _Counts:
    levels: Indices  # of each column of the schema; 0 for numbers
    table: Floats

    def merge(self, other: Self) -> Self:
        return replace(self, table=self.table + other.table)


@dataclass(frozen=True, eq=False)
class FamilyCounts(_Counts):
    """The tables of some families of columns by class, end to end."""

    families: Families
    n_classes: int

    @classmethod
    def of(cls, batch: Batch, families: Families) -> "FamilyCounts":
        codings, n_classes = batch.schema.codings, batch.n_classes
        levels = batch.schema.levels
        if len(families.ends) == 0:
            return cls(levels, np.zeros(0), families, n_classes)
        require_family_memory(families, n_classes, batch.schema)
        table = count_families(
            batch.rows, codings, families, batch.labels, n_classes, batch.weights, batch.threads
        )
        return cls(levels, table, families, n_classes)

    def tables(self) -> list[Floats]:
        """For each family, a view of classes by its columns' levels."""
        return self.families.split(self.table, self.levels, (self.n_classes,))

    def log_conditionals(self, alpha: float) -> Floats:
        """log P(a family's last column | the class and its others), laid out as ``table`` is."""
        last = self.levels[self.families.members[self.families.ends - 1]]
        n_runs = self.n_classes * np.array(self.families.sizes(self.levels)) // np.maximum(last, 1)
        return _log(_smoothed_runs(self.table, last.repeat(n_runs), alpha))

    def grown(self, growth: Growth) -> "FamilyCounts":
        levels, places = growth.schema.levels, _value_places(growth, self.levels)
        require_family_memory(self.families, growth.n_classes, growth.schema)
        table = np.zeros(growth.n_classes * sum(self.families.sizes(levels)))
        larger = FamilyCounts(levels, table, self.families, growth.n_classes)
        for family, old, new in zip(
            self.families.lists(), self.tables(), larger.tables(), strict=True
        ):
            np.add.at(new, np.ix_(growth.classes, *(places[j] for j in family)), old)
        return larger


def require_family_memory(families: Families, n_classes: int, schema: Schema) -> None:
    if sizes := families.sizes(schema.levels):
        largest = np.array(families.lists()[sizes.index(max(sizes))])
        require_table_memory(min(sum(sizes), 1e200), n_classes, schema, largest)


@dataclass(frozen=True, eq=False)
class PairCounts(_Counts):
    """The tables of all pairs of columns: K classes by S values by S values.

    The values of all the columns are numbered in turn. The diagonal counts single values.
    """

    @classmethod
    def of(cls, batch: Batch) -> "PairCounts":
        codings, n_classes = batch.schema.codings, batch.n_classes
        levels = batch.schema.levels
        require_table_memory(float(levels.sum()) ** 2, n_classes, batch.schema)
        table = count_pairs(
            batch.rows, codings, batch.labels, n_classes, batch.weights, batch.threads
        )
        return cls(levels, table)

    def grown(self, growth: Growth) -> "PairCounts":
        levels = growth.schema.levels
        n_values, starts = int(levels.sum()), np.cumsum(levels) - levels
        require_table_memory(float(n_values) ** 2, growth.n_classes, growth.schema)
        places = np.concatenate(_value_places(growth, self.levels)) + starts.repeat(self.levels)
        table = np.zeros((growth.n_classes, n_values, n_values))
        table[np.ix_(growth.classes, places, places)] = self.table
        return PairCounts(levels, table)

    def values(self, j: int) -> slice:
        """The numbers of column j's values."""
        start = int(self.levels[:j].sum())
        return slice(start, start + int(self.levels[j]))

    def pair(self, i: int, j: int) -> Floats:
        """n(k, x_i, x_j), of shape (K, V_i, V_j)."""
        return self.table[:, self.values(i), self.values(j)]

    def single(self, j: int) -> Floats:
        """n(k, x_j), of shape (K, V_j)."""
        return self.singles()[:, self.values(j)]

    def singles(self) -> Floats:
        """n(k, value), of shape (K, S)."""
        return self.table.diagonal(0, 1, 2)

    def joint(self, alpha: float) -> Floats:
        """P(k, x_j) for each value of each column, of shape (K, S)."""
        padded = self.singles() + alpha
        return ratio(padded, self._by_column(padded.sum(axis=0)).repeat(self.levels))

    def naive(self, alpha: float) -> Floats:
        """P(x_j | k) for each value of each column, of shape (K, S)."""
        return _smoothed_runs(self.singles(), self.levels, alpha)

    def conditionals(self, alpha: float) -> Floats:
        """P(b | k, a) at [k, a, b], for values a and b of different columns."""
        probabilities = np.empty(self.table.shape)
        rows, out = (each.reshape(-1, self.table.shape[2]) for each in (self.table, probabilities))
        step = 2**15 // rows.shape[1] + 1  # So many stay in the cache.
        for first in range(0, len(rows), step):
            some = slice(first, first + step)
            _smoothed_runs(rows[some], self.levels, alpha, out[some])
        return probabilities

    def class_information(self) -> Floats:
        """I(x_j; class) of each column, over the rows in which it is known."""
        singles = self.singles()
        by_class = self._by_column(singles)
        total = by_class.sum(axis=0)
        by_value = _n_log_n(singles).sum(axis=0) - _n_log_n(singles.sum(axis=0))
        nats = self._by_column(by_value) - _n_log_n(by_class).sum(axis=0) + _n_log_n(total)
        return np.maximum(ratio(nats, total), 0)

    def conditional_information(self) -> Floats:
        """I(x_i; x_j | class) over the rows in which both are known; 0 on the diagonal."""
        d = len(self.levels)
        nats, total = np.zeros((d, d)), np.zeros((d, d))
        for table in self.table:
            margins = self._by_column(table)
            both_known = self._by_column(margins.T)
            # Half of each symmetric term, since the transpose is added below.
            cells = self._by_column(_n_log_n(table)) / 2 - _n_log_n(margins)
            nats += self._by_column(cells.T) + _n_log_n(both_known) / 2
            total += both_known
        information: Floats = np.maximum(ratio(nats + nats.T, (total + total.T) / 2), 0)
        np.fill_diagonal(information, 0)
        return information

    def _by_column(self, by_value: Floats) -> Floats:
        """Sums over each column's values, along the last axis."""
        return _run_sums(by_value, self.levels)
