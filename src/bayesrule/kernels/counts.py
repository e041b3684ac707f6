"""Count tables. A row counts in a table when its label and all of that table's cells are known."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from math import prod
from typing import NamedTuple

import numpy as np
import scipy

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.rows import Coding, Rows, block_size, blocks
from bayesrule.kernels.sparse import dense
from bayesrule.kernels.types import Array, Floats, Indices


class Families(NamedTuple):
    """Lists of columns, end to end. Each list is the axes of one table."""

    members: Indices
    ends: Indices

    @classmethod
    def of(cls, families: Iterable[Sequence[int]]) -> "Families":
        lists = [*families]
        members = np.fromiter(chain.from_iterable(lists), np.int32)
        return cls(members, np.array([*accumulate(map(len, lists))], np.int32))

    def lists(self) -> list[list[int]]:
        members = self.members.tolist()
        return [members[begin:end] for begin, end in pairwise([0, *self.ends.tolist()])]

    def sizes(self, levels: Sequence[int] | Indices) -> list[int]:
        """The cells in each family's table."""
        sizes = np.asarray(levels).tolist()
        return [prod(map(sizes.__getitem__, family)) for family in self.lists()]

    def split(
        self, flat: Floats, levels: Sequence[int] | Indices, lead: tuple[int, ...] = ()
    ) -> list[Floats]:
        """Views of tables that lie end to end, each with the axes ``lead`` before its own."""
        tables, start = [], 0
        for family in self.lists():
            shape = (*lead, *(int(levels[j]) for j in family))
            tables.append(flat[start : (start := start + prod(shape))].reshape(shape))
        return tables


def levels_of(codings: Sequence[Coding]) -> Indices:
    """The number of categories or bins of each column; 0 for numbers."""
    return np.array([coding.levels for coding in codings], np.int64)


def family_cells(codes: Indices, family: Sequence[int] | Indices, levels: Indices) -> Indices:
    """Each row's cell in a family's table, or the table's size where a code is missing.

    A matrix with a family in each column gives rows by families.
    """
    cells, size = codes[:, family[0]].astype(np.intp), levels[family[0]]
    for j in family[1:]:
        known, size = (cells < size) & (codes[:, j] < levels[j]), size * levels[j]
        cells = np.where(known, cells * levels[j] + codes[:, j], size)
    return cells


def numbered_values(codes: Indices, levels: Indices) -> Indices:
    """Numbers the values of all the columns in turn. Missing ones get the next number."""
    starts: Indices = np.cumsum(levels) - levels
    return np.where(codes < levels, codes + starts, int(levels.sum()))


def indicators(positions: Indices, size: int) -> "scipy.sparse.csr_array":
    """A matrix with ``size`` columns that counts the positions in each row."""
    n, each = positions.shape
    starts = np.arange(n + 1) * each
    return scipy.sparse.csr_array(
        (np.ones(positions.size), positions.ravel(), starts), shape=(n, size)
    )


class CodedRows:
    """A compact copy of some rows, for counting many families."""

    def __init__(self, codes: Indices, levels: Indices, weights: Floats | None) -> None:
        self._codes, self.levels, self._weights = codes, levels, weights

    def count(self, families: Families, threads: int) -> Floats:
        """The families' tables, end to end."""
        tables: list[Array] = [np.zeros(0)]
        for family, size in zip(families.lists(), families.sizes(self.levels), strict=True):
            cells = family_cells(self._codes, family, self.levels)
            tables.append(np.bincount(cells, self._weights, size)[:size])
        return np.concatenate(tables)


@kernel
def code_rows(
    rows: Rows, codings: Sequence[Coding], weights: Floats | None, threads: int
) -> CodedRows:
    levels = levels_of(codings)
    codes = np.empty((rows.n_rows, rows.n_columns), np.min_scalar_type(levels.max()), order="F")
    for block in blocks(rows, codings):
        codes[block.rows] = block.codes
    return CodedRows(codes, levels, weights)


@kernel
def count_families(
    rows: Rows,
    codings: Sequence[Coding],
    families: Families,
    labels: Indices,
    n_labels: int,
    weights: Floats | None,
    threads: int,
) -> Floats:
    """The families' tables, end to end, each with the label as its first axis."""
    levels = np.append(levels_of(codings), n_labels)
    labelled = Families.of([len(codings), *family] for family in families.lists())
    tables = np.zeros(sum(labelled.sizes(levels)))
    for codes, own, gains in _labelled_blocks(rows, codings, labels, weights):
        coded = np.vstack([codes.T, np.where(own < 0, n_labels, own)]).T
        tables += CodedRows(coded, levels, gains).count(labelled, threads)
    return tables


@kernel
def count_pairs(
    rows: Rows,
    codings: Sequence[Coding],
    labels: Indices,
    n_labels: int,
    weights: Floats | None,
    threads: int,
) -> Floats:
    """Labels by values by values, as :func:`numbered_values` numbers them.

    The table is symmetric, and its diagonal counts single values.
    """
    levels = levels_of(codings)
    n_values = int(levels.sum())
    table = np.zeros((n_labels, n_values, n_values))
    for codes, own, gains in _labelled_blocks(rows, codings, labels, weights):
        values = numbered_values(codes, levels)
        for k in np.unique(own[own >= 0]):
            present = indicators(values[own == k], n_values + 1)
            if n_values <= 16 * len(levels):  # Then a dense product is the faster.
                present = present.toarray()
            weighted = present if gains is None else present * gains[own == k, None]
            table[k] += dense(present.T @ weighted)[:-1, :-1]
    return table


def _labelled_blocks(
    rows: Rows, codings: Sequence[Coding], labels: Indices, weights: Floats | None
) -> Iterator[tuple[Indices, Indices, Array | None]]:
    # Each block pays for a pass over the tables, so blocks are long.
    for block in blocks(rows, codings, 8 * block_size(rows.n_columns)):
        yield block.codes, labels[block.rows], None if weights is None else weights[block.rows]
