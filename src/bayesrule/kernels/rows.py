"""Views of the caller's data, and the blocks in which the NumPy kernels read them."""

from collections.abc import Iterator, Sequence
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
    coded = [(j, coding) for j, coding in enumerate(codings) if coding.kind != Kind.NUMBER]
    for first in range(0, rows.n_rows, size):
        cells = rows.take(slice(first, first + size)).to_matrix()
        codes = _zero_codes(cells.shape, writable=bool(coded))
        for j, coding in coded:
            recoding = Recoding() if rows.recodings is None else rows.recodings[j]
            codes[:, j] = _encode(cells[:, j], coding, recoding)
        yield Block(first, cells, codes)


def block_size(cells_per_row: int) -> int:
    return max(_BLOCK_CELLS // max(cells_per_row, 1), 512)


def _zero_codes(shape: tuple[int, ...], *, writable: bool) -> Indices:
    return np.zeros(shape, np.int32, order="F") if writable else np.broadcast_to(np.int32(0), shape)


def _encode(x: Floats, coding: Coding, recoding: Recoding) -> Indices:
    if coding.cuts is not None:
        return np.where(np.isnan(x), coding.levels, np.searchsorted(coding.cuts, x))
    first, table = recoding
    size = coding.levels if table is None else len(table)
    x = x - first
    codes = np.where((x >= 0) & (x < size) & (x == np.floor(x)), x, size).astype(np.int32)
    if table is None:
        return codes
    known = np.where((table >= 0) & (table < coding.levels), table, coding.levels)
    return np.append(known, coding.levels)[codes]
