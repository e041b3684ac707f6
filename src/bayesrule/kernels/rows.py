"""Views of the caller's data, and the blocks in which the NumPy kernels read them."""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bayesrule.kernels.sparse import is_sparse, sparse_floats
from bayesrule.kernels.types import Array, Floats, Indices

TOO_LARGE_TO_SQUARE = 1e150
_BLOCK_CELLS = 2**16
_SPARSE_BLOCK_ROWS = 2**14


class RowError(ValueError):
    """The first row of a batch that cannot be scored, and the cell at fault if there is one."""

    def __init__(self, row: int, column: int | str | None = None) -> None:
        super().__init__(row, column)
        self.row, self.column = row, column

    def __str__(self) -> str:
        cause = f"its cell in column {self.column!r} is infinite or too large"
        if self.column is None:
            cause = "it is impossible under every class"
        return f"row {self.row} cannot be scored: {cause}. decide() answers 'unknown' for such rows"


class Kind(IntEnum):
    NUMBER = 0
    CATEGORY = 1
    BINNED = 2


class Coding(NamedTuple):
    """How a model reads one column. A value on a cut falls in the lower bin."""

    kind: Kind = Kind.NUMBER
    levels: int = 0
    cuts: Floats | None = None


class Recoding(NamedTuple):
    """Value v has code ``codes[v - first]`` (int32), or ``v - first`` without a table.

    Any other value, and any code that the model lacks, is missing.
    """

    first: int = 0
    codes: Indices | None = None


class Rows(NamedTuple):
    """A matrix or a tuple of columns, of numbers in native byte order. NaN is missing.

    For the word-count models the matrix may be SciPy CSR, and so are the cells of its blocks.
    """

    data: Array | tuple[Array, ...]
    recodings: Sequence[Recoding] | None = None

    @property
    def n_rows(self) -> int:
        return len(self.data[0]) if isinstance(self.data, tuple) else int(self.data.shape[0])

    @property
    def n_columns(self) -> int:
        return len(self.data) if isinstance(self.data, tuple) else int(self.data.shape[1])

    def column(self, j: int) -> Array:
        return self.data[j] if isinstance(self.data, tuple) else self.data[:, j]

    def take(self, index: slice | Array) -> "Rows":
        """Some of the rows: a view for a slice, otherwise a copy."""
        if isinstance(self.data, tuple):
            return Rows(tuple(column[index] for column in self.data), self.recodings)
        return Rows(self.data[index], self.recodings)

    def select(self, columns: Sequence[int] | Indices) -> "Rows":
        """A view of one or more of the columns."""
        if np.array_equal(columns, np.arange(self.n_columns)):
            return self
        recodings = None if self.recodings is None else [self.recodings[j] for j in columns]
        return Rows(tuple(self.column(j) for j in columns), recodings)

    def to_matrix(self) -> Floats:
        """The cells in float64. This may be the caller's own array: never write to it."""
        if isinstance(self.data, tuple):
            return np.array(self.data, dtype=np.float64).T
        if is_sparse(self.data):
            return sparse_floats(self.data)
        return np.asarray(self.data, dtype=np.float64)


class Block(NamedTuple):
    """Consecutive rows. Both matrices are rows by all columns, and must not be written to."""

    first: int
    cells: Floats
    codes: Indices  # `levels` where a cell is missing or unseen; 0 in a column of numbers
    lenient: bool = False  # A row that a term cannot afford to score gets NaN, not an error.
    relative: bool = False  # A term's scores for a row may all be off by one constant.
    is_regular: bool = False  # No cell is NaN, infinite or too large to square.

    @property
    def rows(self) -> slice:
        return slice(self.first, self.first + len(self.codes))


def blocks(rows: Rows, codings: Sequence[Coding] = (), size: int | None = None) -> Iterator[Block]:
    """The rows in order, ``size`` at a time, or as many as stay in the cache."""
    size = _SPARSE_BLOCK_ROWS if is_sparse(rows.data) else size or block_size(rows.n_columns)
    encode = _encoder(codings, rows.recodings)
    for first in range(0, rows.n_rows, size):
        cells = (rows if rows.n_rows <= size else rows.take(slice(first, first + size))).to_matrix()
        yield Block(first, cells, encode(cells))


def block_size(cells_per_row: int) -> int:
    return max(_BLOCK_CELLS // max(cells_per_row, 1), 512)


def _encoder(
    codings: Sequence[Coding], recodings: Sequence[Recoding] | None
) -> Callable[[Floats], Indices]:
    binned = [(j, each.cuts) for j, each in enumerate(codings) if each.cuts is not None]
    columns = [j for j, each in enumerate(codings) if each.kind == Kind.CATEGORY]
    if not binned and not columns:
        return lambda cells: np.broadcast_to(np.int32(0), cells.shape)
    own = [recodings[j] for j in columns] if recodings else [Recoding()] * len(columns)
    firsts = np.array([each.first for each in own], np.float64)[:, None]
    sizes, tables = np.array([codings[j].levels for j in columns], np.uint32)[:, None], {}
    for i, (_, table) in enumerate(own):
        if table is not None:
            levels, sizes[i] = int(sizes[i, 0]), len(table)
            tables[i] = np.append(np.where((table >= 0) & (table < levels), table, levels), levels)

    def encode(cells: Floats) -> Indices:
        codes, x = np.zeros(cells.shape[::-1], np.int32), cells.T[columns] - firsts
        with np.errstate(invalid="ignore"):
            whole = x.astype(np.int32)
        found = np.where(whole == x, np.minimum(whole.view(np.uint32), sizes), sizes)
        for i, table in tables.items():
            found[i] = table[found[i]]
        codes[columns] = found
        for j, cuts in binned:
            codes[j] = np.where(
                np.isnan(cells[:, j]), len(cuts) + 1, cuts.searchsorted(cells[:, j])
            )
        return codes.T

    return encode
