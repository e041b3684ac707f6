"""The labels and weights of a batch."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from bayesrule.columns.categories import categories_of, encode, is_text, positions, union
from bayesrule.columns.column import Column, Dictionary, from_numpy
from bayesrule.columns.frames import is_frame, library_of
from bayesrule.columns.schema import require_distinct
from bayesrule.columns.table import Table, as_array
from bayesrule.kernels.types import Array, Floats, Indices


class Targets(NamedTuple):
    classes: Array  # sorted
    labels: Indices  # int32 positions among the classes; any of them where the weight is 0
    weights: Floats | None


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows")
    if n_rows and not 0 <= weights.min() <= weights.max() < np.inf:
        row = np.argmin(np.isfinite(weights) & (weights >= 0))
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[row]} in row {row}"
        )
    return np.ascontiguousarray(weights)


def read_training_weights(table: Table, sample_weight: Any, is_first: bool = True) -> Floats | None:
    """Also checks that the table can be fitted. Only a batch after the first may be empty."""
    require_distinct(table.names or ())
    shape = table.n_rows, table.n_columns
    if table.n_columns == 0 or (table.n_rows == 0 and is_first):
        what = "sample" if table.n_columns else "feature"
        raise ValueError(f"X has 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")
    weights = read_weights(sample_weight, table.n_rows)
    if weights is not None and is_first and not weights.any():
        raise ValueError("sample_weight is zero for every row, which leaves nothing to fit")
    return weights


def read_targets(
    y: Any, weights: Floats | None, n_rows: int, known: Array | None, threads: int
) -> Targets:
    """The classes are those ``known``, and those in rows of positive weight."""
    column = _read_labels(y, n_rows)
    classes = categories_of(column, weights, threads)
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise ValueError(
            "Unknown label type: y is continuous, or holds infinity. Pass class labels"
        )
    if known is not None:
        classes = class_union(known, classes)
    labels = _encode_labels(column, classes)
    if n_rows and labels.min() < 0:
        unlabelled = np.flatnonzero((labels < 0) & (True if weights is None else weights > 0))
        if len(unlabelled):
            raise ValueError(f"y is missing (NaN or None) in row {unlabelled[0]}: drop such rows")
        labels = labels.clip(min=0)
    return Targets(classes, labels, weights)


def class_union(first: Array, second: Array) -> Array:
    if len(first) and len(second) and is_text(first) != is_text(second):
        raise ValueError(
            f"labels mix text and numbers, such as {first.tolist()[0]!r} and "
            f"{second.tolist()[0]!r}: use one type"
        )
    return union(first, second)


def read_classes(labels: Any) -> Array:
    """The sorted distinct values of a list of labels."""
    return read_targets(labels, None, len(labels), None, 1).classes


def known_labels(y: Any, classes: Array, n_rows: int) -> Indices:
    """The position of each label among a fitted model's classes."""
    column = _read_labels(y, n_rows)
    labels = _encode_labels(column, classes)
    if n_rows and labels.min() < 0:
        row = int(labels.argmin())
        if isinstance(column, Dictionary):
            label = [*column.values.tolist(), None][column.codes[row]]
        else:
            label = column[row].item()
        raise ValueError(f"y is {label!r} in row {row}, which is not one of {classes.tolist()}")
    return labels


def label_positions(y: Any, classes: Array, n_rows: int) -> Indices:
    """The same, but -1 for a label that is no class, as a rare one may be in a held-out fold."""
    labels = _encode_labels(_read_labels(y, n_rows), classes)
    if n_rows and labels.min() < 0:
        read_targets(y, None, n_rows, classes, 1)  # It refuses gaps, and labels of another type.
    return labels


def class_index(label: Any, classes: Array) -> int:
    """The position of one label, or -1. A number and its text match."""
    return int(positions(np.array([label]), classes)[0])


def require_class(label: Any, classes: Array) -> int:
    if (index := class_index(label, classes)) < 0:
        raise ValueError(f"{label!r} is not one of the classes {classes.tolist()}")
    return index


def _read_labels(y: Any, n_rows: int) -> Column:
    if y is None:
        raise ValueError("a classifier requires y to be passed, but the target y is None")
    library = library_of(y)
    labels = y if library else as_array(y)
    shape = getattr(labels, "shape", None) or np.shape(labels)
    if len(shape) == 2 and shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        labels = library.series(labels, 0) if library and is_frame(labels) else labels[:, 0]
    elif len(shape) != 1:
        raise ValueError(
            f"y should be a 1d array with one label for each row, not of shape {shape}"
        )
    if len(labels) != n_rows:
        raise ValueError(
            f"X has {n_rows} rows, but y has {len(labels)}: the lengths are inconsistent"
        )
    return library.read(labels) if library else from_numpy(labels)


def _encode_labels(column: Column, classes: Array) -> Indices:
    if isinstance(column, Dictionary) or column.dtype.kind not in "iub" or len(column) == 0:
        return encode(column, classes)
    low, high = int(column.min()), int(column.max())
    if not high - low <= len(column) or high >= 2**31 or low < -(2**31):
        return encode(column, classes)
    # Small integers go through a table, which is far quicker than a search.
    table = positions(np.arange(low, high + 1).astype(column.dtype), classes)
    offsets = np.subtract(column, low, dtype=np.int32, casting="unsafe")
    return offsets if np.array_equal(table, np.arange(len(table))) else table.take(offsets)
