"""The columns that a model knows, and how new data is matched to them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count, repeat, starmap
from operator import is_not
from typing import Any

import numpy as np

from bayesrule.columns.categories import (
    as_dictionary,
    categories_among,
    is_text,
    positions,
    text_index,
    union,
)
from bayesrule.columns.column import PLAIN_DTYPES, Column, Dictionary, texts_of
from bayesrule.columns.table import Table, read_table
from bayesrule.kernels.distinct import LIMIT, LOWEST, distinct_integers
from bayesrule.kernels.fields import text_fields
from bayesrule.kernels.rows import TOO_LARGE_TO_SQUARE, Coding, Kind, Recoding, Rows, blocks
from bayesrule.kernels.types import Array, Floats, Indices


class TextError(ValueError):
    """A column that must hold numbers holds text."""


@dataclass(frozen=True, eq=False)
class Schema:
    """A column with ``categories`` is categorical, one with ``cuts`` binned, any other a number."""

    names: tuple[str, ...] | None
    categories: tuple[Array | None, ...]
    cuts: tuple[Floats | None, ...]

    codings: tuple[Coding, ...] = field(init=False, repr=False)
    levels: Indices = field(init=False, repr=False)  # Categories or bins; 0 for a number.
    # The columns that are not numbers. Loops run over these, so that wide numeric data is cheap.
    coded: list[int] = field(init=False, repr=False)
    # For each categorical column, how the kernels turn its integers into codes, where they can.
    _recodings: dict[int, Recoding | None] = field(init=False, repr=False)
    _indices: dict[int, dict[str, int]] = field(init=False, repr=False)
    _reads_matrices: bool = field(init=False, repr=False)
    _matrix_recodings: Any = field(init=False, repr=False)

    def __post_init__(self) -> None:
        n = len(self.categories)
        # No column has both, so one tuple that serves for the two holds only None.
        categorical = [] if self.categories is self.cuts else _present(self.categories)
        coded = [] if self.categories is self.cuts else sorted(categorical + _present(self.cuts))
        codings = {j: _coding(self.categories[j], self.cuts[j]) for j in coded}
        recodings = {j: _integer_recoding(self.categories[j]) for j in categorical}
        levels = np.zeros(n, np.int64)
        levels[coded] = [coding.levels for coding in codings.values()]
        vars(self).update(
            codings=_spread(codings, n, Coding()),
            levels=levels,
            coded=coded,
            _recodings=recodings,
            _indices={j: text_index(self.categories[j]) for j in categorical},
            _reads_matrices=None not in recodings.values(),
            _matrix_recodings=_spread(recodings, n, Recoding()) if categorical else None,
        )

    @classmethod
    def of_numbers(cls, n_columns: int, names: tuple[str, ...] | None = None) -> "Schema":
        neither = (None,) * n_columns
        return cls(names, neither, neither)

    @property
    def n_columns(self) -> int:
        return len(self.codings)

    def name(self, j: int) -> str | int:
        """What messages call a column."""
        return int(j) if self.names is None else self.names[j]

    def select(self, columns: Sequence[int] | Indices) -> "Schema":
        """Some columns, for fitting. Messages call them as before, by position if need be."""
        names: Any = tuple(map(self.name, columns))
        categories, cuts = zip(*((self.categories[j], self.cuts[j]) for j in columns), strict=True)
        return Schema(names, categories, cuts)

    def with_categories_of(self, table: Table, weights: Floats | None, threads: int) -> "Schema":
        """The same kinds of column, with the categories of another batch."""
        categories = _find_categories(table, _present(self.categories), weights, threads)
        return Schema(self.names, categories, self.cuts)

    def rows(self, X: Any) -> Rows:
        """What the kernels read of X: a view, wherever they can read the cells in place."""
        if (
            type(X) is np.ndarray
            and self._reads_matrices
            and X.dtype in PLAIN_DTYPES
            and X.shape[1:] == (len(self.codings),)
        ):
            return Rows(X, self._matrix_recodings)
        table = self.match(read_table(X))
        if table.matrix is not None and self._reads_matrices:
            return Rows(table.matrix, self._matrix_recodings)
        columns = enumerate(map(table.column, range(self.n_columns)))
        if self._matrix_recodings is None:
            return Rows(tuple([as_numbers(column, self.name(j)) for j, column in columns]))
        return Rows(*zip(*starmap(self._read, columns), strict=True))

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
        if len(index) < table.n_columns:
            require_distinct(filter({*self.names}.__contains__, table.names))
        return table.select([index[name] for name in self.names])

    def union(self, other: "Schema") -> "Schema":
        """The same columns, with the categories of both."""
        named = self.names is not None and other.names is not None
        if self.n_columns != other.n_columns or (named and self.names != other.names):
            raise ValueError("the models differ in their columns, or in the order of them")
        if not self.coded and not other.coded:
            return self if self.names else other
        categories = [*self.categories]
        for j in sorted({*self.coded, *other.coded}):
            own, theirs = self.codings[j], other.codings[j]
            if own.kind != theirs.kind:
                kinds = f"{own.kind.name} in one and {theirs.kind.name} in the other".lower()
                raise ValueError(f"column {self.name(j)!r} is of kind {kinds}")
            if own.cuts is not None and not np.array_equal(own.cuts, np.asarray(theirs.cuts)):
                raise ValueError(
                    f"column {self.name(j)!r} has different cuts in the two models: "
                    "give both the same cut points as bins="
                )
            if own.kind == Kind.CATEGORY:
                categories[j] = union(np.asarray(categories[j]), np.asarray(other.categories[j]))
        return Schema(self.names or other.names, tuple(categories), self.cuts)

    def to_arrays(self) -> dict[str, Array]:
        known = [texts_of(each) for j in self.coded if (each := self.categories[j]) is not None]
        cuts = [each for j in self.coded if (each := self.cuts[j]) is not None]
        kinds = np.zeros(self.n_columns, np.int64)
        kinds[self.coded] = [self.codings[j].kind for j in self.coded]
        return {
            **text_fields("names", self.names or ()),
            **text_fields("categories", chain.from_iterable(known)),
            "kinds": kinds,
            "levels": self.levels,
            "cuts": np.concatenate([[], *cuts]),
        }

    def _read(self, j: int, column: Column) -> tuple[Array, Recoding]:
        categories, recoding = self.categories[j], self._recodings.get(j)
        if categories is None:
            return as_numbers(column, self.name(j)), Recoding()
        if recoding is not None and not isinstance(column, Dictionary):
            return column, recoding
        codes, values = as_dictionary(column)
        if values.dtype.kind == "f" and np.isinf(values).any():
            codes = np.where(np.append(np.isinf(values), False)[codes], np.inf, codes)
        # A last entry keeps the table from being empty, which would mean no table.
        table = np.full(len(values) + 1, -1, np.int32)
        table[:-1] = positions(values, categories, self._indices[j])
        is_identity = len(codes) > 1024 and np.array_equal(table[:-1], np.arange(len(values)))
        return codes, Recoding(0, None if is_identity else table)


def learn_schema(table: Table, categorical: Any, weights: Floats | None, threads: int) -> Schema:
    """Text, booleans and categorical dtypes are categories, and so is what ``categorical`` says:
    ``"all"``, or names or positions."""
    chosen = set(column_positions(categorical, table, "categorical"))
    columns = [j for j in range(table.n_columns) if j in chosen or _is_categorical(table.column(j))]
    categories = _find_categories(table, columns, weights, threads)
    return Schema(table.names, categories, (None,) * table.n_columns)


def _is_categorical(column: Column) -> bool:
    return isinstance(column, Dictionary) or column.dtype == bool


def _find_categories(
    table: Table, columns: Sequence[int], weights: Floats | None, threads: int
) -> tuple[Array | None, ...]:
    found: list[Array | None] = [None] * table.n_columns
    if columns:
        read = [table.column(j) for j in columns]
        # One pass over all the columns, along the rows where they are a matrix.
        cells = Rows(tuple(each.codes if isinstance(each, Dictionary) else each for each in read))
        if table.matrix is not None and len(columns) == table.n_columns:
            cells = Rows(table.matrix)
        integers = distinct_integers(cells, weights, threads)
        for j, column, own in zip(columns, read, integers, strict=True):
            found[j] = categories_among(column, own, weights)
    return tuple(found)


def column_positions(chosen: Any, table: Table | Schema, parameter: str) -> list[int]:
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


def holds_text(column: Column) -> bool:
    if not isinstance(column, Dictionary):
        return False
    return is_text(column.values) and bool(np.any(column.codes >= 0))


def _example(column: Dictionary) -> str:
    """A stray "?" or "n/a" makes a whole column of numbers text, so that is the cell to show."""
    texts: list[str] = column.values[np.unique(column.codes[column.codes >= 0])].tolist()
    return next((text for text in texts if not text.lstrip("+-.")[:1].isdigit()), texts[0])


def as_numbers(column: Column, name: str | int) -> Array:
    """Booleans count as 0 and 1."""
    if not isinstance(column, Dictionary):
        return column
    if holds_text(column):
        raise TextError(
            f"column {name!r} holds text such as {_example(column)!r}, where this model needs "
            "numbers. NaiveBayes, AODE, TAN and the network models can be fitted on text"
        )
    values = np.zeros(len(column.values)) if is_text(column.values) else column.values
    return np.append(values, np.nan)[column.codes]


def require_distinct(names: Iterable[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"X has more than one column named {repeated[0]!r}")


def require_finite(
    rows: Rows, schema: Schema, weights: Floats | None, limit: float = TOO_LARGE_TO_SQUARE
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


def _present(items: Sequence[object]) -> list[int]:
    return [*compress(count(), map(is_not, items, repeat(None)))]


def _spread(items: dict[int, Any], n: int, default: Any) -> tuple[Any, ...]:
    return tuple(map(items.get, range(n), repeat(default))) if items else (default,) * n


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
    if categories.dtype.kind == "f" and np.any(integers != categories):
        return None
    first, last = int(integers[0]), int(integers[-1])
    if last - first + 1 == len(integers):
        return Recoding(first)
    return Recoding(first, positions(np.arange(first, last + 1), integers))
