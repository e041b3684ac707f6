"""One column of input: numbers, or a dictionary of values with a code for each row."""

import numbers
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bayesrule.kernels.types import Array, Indices

_BOOLEANS = (bool, np.bool_)
_NUMBERS = (numbers.Real, Decimal)


class Dictionary(NamedTuple):
    """A negative code is missing. ``values`` holds no gap, and may hold some that no row uses."""

    codes: Indices
    values: Array


Column: TypeAlias = Array | Dictionary


def readable(array: Array) -> Array:
    """An array of numbers in a form that the kernels read, copied only if it has to be."""
    if isinstance(array, np.ma.MaskedArray):
        array = array.astype(np.float64).filled(np.nan) if array.mask.any() else array.data
    if array.dtype.kind == "f" and array.dtype.itemsize not in (4, 8):
        return array.astype(np.float64)
    return np.asarray(array, array.dtype.newbyteorder("="))


def from_numpy(array: Array) -> Column:
    """Reads a one-dimensional array of any dtype."""
    if array.dtype.kind in "fiub":
        return readable(array)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if array.dtype.kind not in "OUST":
        raise unreadable(array.dtype)
    cells = array.tolist()
    if array.dtype.kind == "O" and _are_numbers(set(map(type, cells)) - {type(None)}):
        return _numbers(cells)
    try:
        codes = {value: code for code, value in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise unreadable(error) from None
    column = dictionary(np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells)), [*codes])
    if column.values.dtype.kind in "fiu":
        return np.append(column.values, np.nan)[column.codes]
    return column


def dictionary(codes: Indices, values: list[Any]) -> Dictionary:
    """From a library's own encoding. Values become all booleans, all numbers or all text."""
    known = np.array([not _is_missing(value) for value in values], bool)
    if not known.all():
        codes = np.append(np.where(known, known.cumsum() - 1, -1), -1)[codes]
        values = [value for value, is_known in zip(values, known, strict=True) if is_known]
    types = set(map(type, values))
    if types and all(issubclass(each, _BOOLEANS) for each in types):
        return Dictionary(codes, np.array(values, bool))
    if _are_numbers(types):
        return Dictionary(codes, _numbers(values))
    return Dictionary(codes, np.array([as_text(value) for value in values], object))


def as_text(value: Any) -> str:
    """How a label or category is written. 2 and 2.0 are the same category."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)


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
