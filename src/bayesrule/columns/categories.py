"""Sets of categories or labels: sorted arrays of booleans, of numbers or of text."""

import numpy as np

from bayesrule.columns.column import Column, Dictionary, as_text
from bayesrule.kernels.distinct import distinct_integers
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.types import Array, Floats, Indices


def is_text(values: Array) -> bool:
    return values.dtype.kind in "OUT"


def categories_of(column: Column, weights: Floats | None, threads: int) -> Array:
    """The values in rows of positive weight."""
    cells = column.codes if isinstance(column, Dictionary) else column
    return categories_among(column, distinct_integers(Rows((cells,)), weights, threads)[0], weights)


def categories_among(column: Column, found: Indices | None, weights: Floats | None) -> Array:
    """The same, given what ``distinct_integers`` found in the column's cells or codes."""
    cells = column.codes if isinstance(column, Dictionary) else column
    if found is None:
        found = np.unique(cells if weights is None else cells[weights > 0])
        found = found[~np.isnan(found)]
    if isinstance(column, Dictionary):
        return np.unique(column.values[found[found >= 0]])
    return found.astype(cells.dtype)


def union(first: Array, second: Array) -> Array:
    if len(first) == 0 or len(second) == 0:
        return first if len(first) else second
    return np.union1d(*_comparable(first, second))


def positions(values: Array, categories: Array) -> Indices:
    """The index (int32) of each value among the categories, or -1."""
    if len(categories) == 0:
        return np.full(len(values), -1, np.int32)
    if values.dtype == bool and is_text(categories):  # CSV readers turn TRUE and true into True.
        found = _spelled_booleans(categories)
        return np.where(values, found[True], found[False]).astype(np.int32)
    values, categories = _comparable(values, categories)
    if is_text(categories):
        index = {text: code for code, text in enumerate(categories.tolist())}
        return np.array([index.get(text, -1) for text in values.tolist()], np.int32)
    nearest = np.searchsorted(categories, values).clip(max=len(categories) - 1)
    return np.where(categories[nearest] == values, nearest, -1).astype(np.int32)


def encode(column: Column, categories: Array) -> Indices:
    """The index (int32) of each cell among the categories, or -1."""
    if not isinstance(column, Dictionary):
        if not is_text(categories):
            return positions(column, categories)
        values, codes = np.unique(column, return_inverse=True)
        column = Dictionary(codes, values)
    return np.append(positions(column.values, categories), np.int32(-1))[column.codes]


def _comparable(first: Array, second: Array) -> tuple[Array, Array]:
    """Numbers are compared with text as they are written."""
    if is_text(first) == is_text(second):
        return first, second
    return _texts(first), _texts(second)


def _spelled_booleans(texts: Array) -> dict[bool, int]:
    listed = texts.tolist()
    index = {text.capitalize(): code for code, text in enumerate(listed)}
    index |= {text: code for code, text in enumerate(listed)}
    return {value: index.get(str(value), -1) for value in (False, True)}


def _texts(values: Array) -> Array:
    return np.array([as_text(value) for value in values.tolist()], object)
