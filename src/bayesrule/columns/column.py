"""One column of input: numbers, or a dictionary of values with a code for each row."""

import numbers
from decimal import Decimal
from itertools import compress, count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bayesrule.kernels.distinct import number_items
from bayesrule.kernels.types import Array, Indices

PLAIN_DTYPES = frozenset(map(np.dtype, "fdbBhHiIlLqQ?"))  # What the kernels read in place.
_BOOLEANS = (bool, np.bool_)
_NUMBERS = (numbers.Real, Decimal)


class Dictionary(NamedTuple):
    """A negative code is missing. ``values`` holds no gap, and may hold some that no row uses."""

    codes: Indices
    values: Array


Column: TypeAlias = Array | Dictionary


def readable(array: Array) -> Array:
    """An array of numbers in a form that the kernels read, copied only if it has to be."""
    if type(array) is np.ndarray and array.dtype in PLAIN_DTYPES:
        return array
    if np.ma.is_masked(array):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    if array.dtype.kind == "f" and array.dtype.itemsize not in (4, 8):
        return np.asarray(array, np.float64)
    return np.asarray(array, array.dtype.newbyteorder("="))


def from_numpy(array: Array) -> Column:
    """Reads a one-dimensional array of any dtype."""
    kind = array.dtype.kind
    if kind in "fiu" or (kind == "b" and not np.ma.is_masked(array)):
        return readable(array)
    if kind == "c":
        raise ValueError("Complex data not supported")
    if kind not in "bOUST":
        raise unreadable(array.dtype)
    if kind == "T" or np.ma.is_masked(array):
        array = np.where(np.ma.getmaskarray(array), np.array(None), np.asarray(array, object))
    codes, rows = number_items(np.asarray(array))
    cells = array[rows].tolist()
    if kind == "O" and _are_numbers(set(map(type, cells)) - {type(None)}):
        return _numbers(cells).take(codes)
    column = _without_repeats(codes, cells)
    if kind == "O" and column.values.dtype.kind in "fiu":
        return np.append(column.values, np.nan)[column.codes]
    return column


def dictionary(codes: Indices, values: list[Any]) -> Dictionary:
    """From a library's own encoding. Values become all booleans, all numbers or all text."""
    types = set(map(type, values))
    if types == {str}:
        return Dictionary(codes, np.array(values, object))
    known = np.array([not _is_missing(value) for value in values], bool)
    if not known.all():
        codes = np.append(np.where(known, known.cumsum() - 1, -1), -1)[codes]
        return dictionary(codes, [*compress(values, known)])
    if types and all(issubclass(each, _BOOLEANS) for each in types):
        return Dictionary(codes, np.array(values, bool))
    if _are_numbers(types):
        return Dictionary(codes, _numbers(values))
    return Dictionary(codes, np.array([as_text(value) for value in values], object))


def _without_repeats(codes: Indices, cells: list[Any]) -> Dictionary:
    try:
        index = dict(zip(dict.fromkeys(cells), count()))
    except TypeError as error:
        raise unreadable(error) from None
    if len(index) < len(cells):
        codes = np.fromiter(map(index.__getitem__, cells), np.int32, len(cells))[codes]
    return dictionary(codes, [*index])


def as_text(value: Any) -> str:
    """How a label or category is written. 2 and 2.0 are the same category."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def texts_of(values: Array) -> list[str]:
    """:func:`as_text` of each of some categories."""
    return [*map(as_text if values.dtype.kind in "fS" else str, values.tolist())]


def unreadable(what: object) -> TypeError:
    return TypeError(f"each cell of the argument must be a string or a real number ({what})")


def _are_numbers(types: set[type]) -> bool:
    return all(issubclass(each, _NUMBERS) and not issubclass(each, _BOOLEANS) for each in types)


def _numbers(cells: list[Any]) -> Array:
    array = np.array(cells)
    return array if array.dtype.kind in "iu" else array.astype(np.float64)


def _is_missing(value: Any) -> bool:
    # pandas' NA cannot be compared, even with itself.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)
