"""Adapters for pandas, Polars and Arrow, which use each library's own dictionary encoding.

None of the libraries is imported unless the caller's data comes from it.
"""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bayesrule.columns.column import (
    PLAIN_DTYPES,
    Column,
    dictionary,
    from_numpy,
    readable,
    unreadable,
)
from bayesrule.kernels.distinct import number_items
from bayesrule.kernels.types import Array


class Library(NamedTuple):
    names: Callable[[Any], list[Any]]  # of a frame's columns
    series: Callable[[Any, int], Any]  # a frame's column by position
    read: Callable[[Any], Column]  # a series
    # A view of a frame that is one array of numbers.
    matrix: Callable[[Any], Array | None] = lambda frame: None


def library_of(data: object) -> Library | None:
    """The library whose frame or series this is, if any."""
    for base in type(data).__mro__:
        if library := _LIBRARIES.get(base.__module__.partition(".")[0]):
            return library
    return None


def is_frame(data: object) -> bool:
    return library_of(data) is not None and len(getattr(data, "shape", ())) == 2


def _pandas_series(frame: Any, j: int) -> Any:
    # The public way builds a Series, which takes 50 times as long.
    stored = getattr(frame, "_get_column_array", None)
    return stored(j) if stored else frame.iloc[:, j]


def _pandas_matrix(frame: Any) -> Array | None:
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", [])
    is_plain = len(blocks) == 1 and isinstance(blocks[0].dtype, np.dtype)
    return frame.to_numpy() if is_plain and blocks[0].dtype in PLAIN_DTYPES else None


def _read_pandas(series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_numpy(np.asarray(series))
    array = getattr(series, "array", series)
    if dtype.name == "category":
        return dictionary(array.codes, dtype.categories.tolist())
    if hasattr(array, "to_dense"):
        return from_numpy(array.to_dense())
    if hasattr(dtype, "pyarrow_dtype") or getattr(dtype, "storage", None) == "pyarrow":
        return _read_arrow(array.__arrow_array__())
    if dtype.kind in "fiu":
        if array.isna().any():
            return readable(array.to_numpy(np.float64, na_value=np.nan))
        return readable(np.asarray(array, getattr(dtype, "numpy_dtype", None)))
    if dtype.kind in "mM":
        raise unreadable(dtype)
    codes, values = array.factorize()
    return dictionary(codes, values.tolist())


def _read_polars(series: Any) -> Column:
    import polars as pl

    dtype = series.dtype
    if dtype.is_decimal() or dtype == pl.Null:
        return readable(series.cast(pl.Float64).to_numpy())
    if dtype.is_numeric():
        return readable(series.to_numpy())
    if dtype == pl.Boolean:
        return dictionary(series.cast(pl.Int8).fill_null(-1).to_numpy(), [False, True])
    if dtype == pl.Object:
        return from_numpy(series.to_numpy())
    if dtype.base_type() not in (pl.String, pl.Categorical, pl.Enum):
        raise unreadable(dtype)
    if dtype == pl.String:
        series = series.cast(pl.Categorical(pl.Categories.random()))
    physical = series.to_physical()
    codes = (physical.cast(pl.Int32).fill_null(-1) if physical.has_nulls() else physical).to_numpy()
    if dtype == pl.Enum:
        return dictionary(codes, dtype.categories.to_list())
    # Polars numbers the categories of all its columns together. A few are simply all looked up.
    shared, few = series.dtype.categories, 64
    if len(values := [*islice(shared, few)]) < few:
        return dictionary(codes, values)
    if (highest := int(codes.max()) if len(codes) else -1) < max(few, len(codes) // 200):
        return dictionary(codes, [*islice(shared, highest + 1)])
    codes, rows = number_items(codes)
    return dictionary(codes, series.gather(rows).to_list())


def _read_arrow(array: Any) -> Column:
    import pyarrow as pa

    kind, types = array.type, pa.types
    if types.is_decimal(kind) or types.is_null(kind):
        array = array.cast(pa.float64())
    if types.is_integer(array.type) or types.is_floating(array.type):
        return readable(array.to_numpy(zero_copy_only=False))
    if types.is_temporal(kind) or types.is_nested(kind):
        raise unreadable(kind)
    encoded = array.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    codes = encoded.indices
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(-1)
    return dictionary(codes.to_numpy(), encoded.dictionary.to_pylist())


_LIBRARIES = {
    "pandas": Library(
        lambda frame: frame.columns.tolist(), _pandas_series, _read_pandas, _pandas_matrix
    ),
    "polars": Library(
        lambda frame: frame.columns, lambda frame, j: frame.to_series(j), _read_polars
    ),
    "pyarrow": Library(
        lambda frame: frame.column_names, lambda frame, j: frame.column(j), _read_arrow
    ),
}
