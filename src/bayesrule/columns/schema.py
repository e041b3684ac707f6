"""The columns that a model knows, and how new data is matched to them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesrule.columns.categories import categories_of, encode, is_text, positions, union
from bayesrule.columns.column import Column, Dictionary, as_text
from bayesrule.columns.table import Table, read_table
from bayesrule.kernels.distinct import LIMIT, LOWEST, distinct_integers
from bayesrule.kernels.fields import text_fields
from bayesrule.kernels.rows import Coding, Kind, Recoding, Rows, blocks
from bayesrule.kernels.types import Array, Floats

_PLAIN_DTYPES = frozenset(map(np.dtype, "fdbBhHiIlLqQ?"))


@dataclass(frozen=True, eq=False)
class Schema:
    """A column with ``categories`` is categorical, one with ``cuts`` binned, any other a number."""

    names: tuple[str, ...] | None
    categories: tuple[Array | None, ...]
    cuts: tuple[Floats | None, ...]

    codings: tuple[Coding, ...] = field(init=False, repr=False)
    # For each column, how the kernels turn its integers into codes, where they can.
    _recodings: tuple[Recoding | None, ...] = field(init=False, repr=False)
    _reads_matrices: bool = field(init=False, repr=False)
    _matrix_recodings: Any = field(init=False, repr=False)

    def __post_init__(self) -> None:
        recodings = tuple(map(_integer_recoding, self.categories))
        any_categories = any(each is not None for each in self.categories)
        vars(self).update(
            codings=tuple(map(_coding, self.categories, self.cuts)),
            _recodings=recodings,
            _reads_matrices=all(each is not None for each in recodings),
            _matrix_recodings=recodings if any_categories else None,
        )

    @classmethod
    def of_numbers(cls, n_columns: int, names: tuple[str, ...] | None = None) -> "Schema":
        return cls(names, (None,) * n_columns, (None,) * n_columns)

    @property
    def n_columns(self) -> int:
        return len(self.codings)

    def name(self, j: int) -> str | int:
        """What messages call a column."""
        return int(j) if self.names is None else self.names[j]

    def rows(self, X: Any) -> Rows:
        """What the kernels read of X: a view, wherever they can read the cells in place."""
        if (
            type(X) is np.ndarray
            and self._reads_matrices
            and X.dtype in _PLAIN_DTYPES
            and X.shape[1:] == (len(self.codings),)
        ):
            return Rows(X, self._matrix_recodings)
        table = self.match(read_table(X))
        if table.matrix is not None and self._reads_matrices:
            return Rows(table.matrix, self._matrix_recodings)
        read = [self._read(j, table.column(j)) for j in range(self.n_columns)]
        cells, recodings = zip(*read, strict=True)
        return Rows(cells, None if self._matrix_recodings is None else recodings)

    def match(self, table: Table) -> Table:
        """The table's columns in this order: by name where both have names, ignoring others."""
        if self.names is None or table.names is None:
            if table.n_columns != self.n_columns:
                raise ValueError(
                    f"X has {table.n_columns} features, but Model is expecting {self.n_columns} "
                    "features as input"
                )
            return table
        if table.names == self.names:
            return table
        index = {name: j for j, name in enumerate(table.names)}
        if absent := [name for name in self.names if name not in index]:
            raise ValueError(f"X lacks the columns {absent}, which the model was fitted on")
        require_distinct(name for name in table.names if name in self.names)
        return table.select([index[name] for name in self.names])

    def union(self, other: "Schema") -> "Schema":
        """The same columns, with the categories of both."""
        named = self.names is not None and other.names is not None
        if self.n_columns != other.n_columns or (named and self.names != other.names):
            raise ValueError("the models differ in their columns, or in the order of them")
        for j, (own, theirs) in enumerate(zip(self.codings, other.codings, strict=True)):
            if own.kind != theirs.kind:
                kinds = f"{own.kind.name} in one and {theirs.kind.name} in the other".lower()
                raise ValueError(f"column {self.name(j)!r} is of kind {kinds}")
            if own.cuts is not None and not np.array_equal(own.cuts, np.asarray(theirs.cuts)):
                raise ValueError(
                    f"column {self.name(j)!r} has different cuts in the two models: "
                    "give both the same cut points as bins="
                )
        categories = tuple(
            None if own is None or theirs is None else union(own, theirs)
            for own, theirs in zip(self.categories, other.categories, strict=True)
        )
        return Schema(self.names or other.names, categories, self.cuts)

    def to_arrays(self) -> dict[str, Array]:
        known = [each.tolist() for each in self.categories if each is not None]
        return {
            **text_fields("names", self.names or ()),
            **text_fields("categories", (as_text(value) for each in known for value in each)),
            "kinds": np.array([coding.kind for coding in self.codings], np.int64),
            "levels": np.array([coding.levels for coding in self.codings], np.int64),
            "cuts": np.concatenate([[], *(each for each in self.cuts if each is not None)]),
        }

    def _read(self, j: int, column: Column) -> tuple[Array, Recoding]:
        categories, recoding = self.categories[j], self._recodings[j]
        if categories is None:
            return as_numbers(column, self.name(j)), Recoding()
        if isinstance(column, Dictionary):
            # A last entry keeps the table from being empty, which would mean no table.
            codes = np.append(positions(column.values, categories), np.int32(-1))
            return column.codes, Recoding(0, codes)
        if recoding is not None:
            return column, recoding
        return np.where(np.isinf(column), np.inf, encode(column, categories)), Recoding()


def learn_schema(table: Table, categorical: Any, weights: Floats | None, threads: int) -> Schema:
    """Text, booleans and categorical dtypes are categories, and so is what ``categorical`` says:
    ``"all"``, or names or positions."""
    chosen = set(column_positions(categorical, table, "categorical"))
    integers: Sequence[Array | None] = [None] * table.n_columns
    if chosen and table.matrix is not None and table.matrix.dtype != bool:
        integers = distinct_integers(Rows(table.matrix), weights, threads)

    def categories(j: int) -> Array | None:
        column = table.column(j)
        if not (j in chosen or isinstance(column, Dictionary) or column.dtype == bool):
            return None
        return categories_of(column, weights, threads) if integers[j] is None else integers[j]

    n = table.n_columns
    return Schema(table.names, tuple(map(categories, range(n))), (None,) * n)


def column_positions(chosen: Any, table: Table, parameter: str) -> list[int]:
    """The positions of None, ``"all"``, or some names or positions."""
    if chosen is None or (isinstance(chosen, str) and chosen == "all"):
        return [] if chosen is None else [*range(table.n_columns)]
    index: dict[Any, int] = {
        j: j % table.n_columns for j in range(-table.n_columns, table.n_columns)
    }
    index |= {name: j for j, name in enumerate(table.names or ())}
    wanted = [chosen] if isinstance(chosen, str) or not isinstance(chosen, Iterable) else [*chosen]
    if absent := [
        each for each in wanted if each not in index or isinstance(each, bool | np.bool_)
    ]:
        raise ValueError(f"{parameter} lists {absent}, which are not names or positions of columns")
    return [index[each] for each in wanted]


def as_numbers(column: Column, name: str | int) -> Array:
    """Booleans count as 0 and 1."""
    if not isinstance(column, Dictionary):
        return column
    if is_text(column.values) and (known := column.codes[column.codes >= 0]).size:
        raise ValueError(
            f"column {name!r} holds text such as {column.values[known[0]]!r}, where this model "
            "needs numbers. NaiveBayes, AODE, TAN and the network models take text"
        )
    values = np.zeros(len(column.values)) if is_text(column.values) else column.values
    return np.append(values, np.nan)[column.codes]


def require_distinct(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"X has more than one column named {repeated[0]!r}")


def require_finite(
    rows: Rows, schema: Schema, weights: Floats | None, limit: float = 1e150
) -> None:
    """Name the first training cell that is infinite or too large to square, if there is one."""
    for block in blocks(rows):
        beyond = np.abs(block.cells) >= limit
        if weights is not None:
            beyond &= weights[block.rows, None] > 0
        if beyond.any():
            row, j = np.argwhere(beyond)[0]
            raise ValueError(
                f"X holds {block.cells[row, j]} in row {block.first + row}, column "
                f"{schema.name(j)!r}: infinity and values beyond {limit:g} cannot be fitted"
            )


def _coding(categories: Array | None, cuts: Floats | None) -> Coding:
    if categories is not None:
        return Coding(Kind.CATEGORY, len(categories))
    return Coding() if cuts is None else Coding(Kind.BINNED, len(cuts) + 1, cuts)


def _integer_recoding(categories: Array | None) -> Recoding | None:
    if categories is None or len(categories) == 0:
        return Recoding()
    if is_text(categories) or not LOWEST <= float(categories[0]) <= float(categories[-1]) < LIMIT:
        return None
    integers = categories.astype(np.int64)
    if np.any(integers != categories):
        return None
    first, last = int(integers[0]), int(integers[-1])
    if last - first + 1 == len(integers):
        return Recoding(first)
    return Recoding(first, positions(np.arange(first, last + 1), integers))
