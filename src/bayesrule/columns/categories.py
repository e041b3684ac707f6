"""Sets of categories or labels: sorted arrays of booleans, of numbers or of text."""

from contextlib import suppress
from itertools import count, repeat

import numpy as np

from bayesrule.columns.column import Column, Dictionary, texts_of
from bayesrule.kernels.distinct import distinct_integers, number_items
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
        counted = cells if weights is None else cells[weights > 0]
        found = np.unique(counted[number_items(counted)[1]])
        found = found[~np.isnan(found)]
    if isinstance(column, Dictionary):
        return _sorted_distinct(column.values[found[found >= 0]])
    return found.astype(cells.dtype)


def union(first: Array, second: Array) -> Array:
    if len(first) == 0 or len(second) == 0:
        return first if len(first) else second
    return _sorted_distinct(np.concatenate(_comparable(first, second)))


def positions(values: Array, categories: Array, index: dict[str, int] | None = None) -> Indices:
    """The index (int32) of each value among the categories, or -1.

    ``index`` is ``text_index(categories)``, for callers that ask often.
    """
    if len(categories) == 0:
        return np.full(len(values), -1, np.int32)
    if categories.dtype == bool and is_text(values):
        values = np.array([text.capitalize() for text in values.tolist()], object)
    values, categories = _comparable(values, categories)
    if is_text(categories):
        found = map((index or text_index(categories)).get, values.tolist(), repeat(-1))
        return np.fromiter(found, np.int32, len(values))
    exact = _search(values, categories)
    if {values.dtype.char, categories.dtype.char} != {"f", "d"}:
        return exact
    # 0.1 is one category in float32 and in float64, though the two differ.
    with np.errstate(over="ignore"):
        rounded = _search(values.astype(np.float32), categories.astype(np.float32))
    return np.where((exact < 0) & (values != np.round(values)), rounded, exact)


def _search(values: Array, categories: Array) -> Indices:
    nearest = np.searchsorted(categories, values).clip(max=len(categories) - 1)
    return np.where(categories[nearest] == values, nearest, -1).astype(np.int32)


def text_index(categories: Array | None) -> dict[str, int]:
    """The position of each category; empty unless they are text."""
    if categories is None or not is_text(categories):
        return {}
    return dict(zip(categories.tolist(), count()))


def as_dictionary(column: Column) -> Dictionary:
    """Here NaN may be among the values, where it matches no category."""
    if isinstance(column, Dictionary):
        return column
    codes, rows = number_items(column)
    return Dictionary(codes, column[rows])


def encode(column: Column, categories: Array) -> Indices:
    """The index (int32) of each cell among the categories, or -1."""
    codes, values = as_dictionary(column)
    return np.append(positions(values, categories), np.int32(-1)).take(codes)


def _sorted_distinct(values: Array) -> Array:
    if values.dtype == object:  # Python sorts text several times faster than NumPy sorts objects.
        return np.array(sorted(dict.fromkeys(values.tolist())), object)
    return np.unique(values)


def _comparable(first: Array, second: Array) -> tuple[Array, Array]:
    """Numbers and booleans are compared with text as they are written."""
    if is_text(first) == is_text(second):
        return first, second
    return (first, _texts(second, first)) if is_text(first) else (_texts(first, second), second)


def _texts(values: Array, others: Array) -> Array:
    """Each value as ``others`` spell it, if they do: CSV readers turn TRUE to True and 01 to 1."""
    texts, known = texts_of(values), {*others.tolist()}
    if not known.issuperset(texts):
        parse = _boolean if values.dtype == bool else _number
        spellings = {parse(text): text for text in sorted(known)}
        pairs = zip(values.tolist(), texts, strict=True)
        texts = [text if text in known else spellings.get(value, text) for value, text in pairs]
    return np.array(texts, object)


def _boolean(text: str) -> bool | None:
    return {"true": True, "false": False}.get(text.lower())


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return int(text) if text.lstrip("+-").isdigit() else float(text)  # Integers stay exact.
    return None
