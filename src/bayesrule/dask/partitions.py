"""Dask collections as lists of row partitions."""

import uuid
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute, is_dask_collection
from dask.delayed import Delayed, delayed

from bayesrule.classifiers.passes import Piece

_FAN_IN = 8


def shared(value: Any) -> Delayed:
    """One node of the graph for all tasks to depend on, which reaches each worker once."""
    node: Delayed = delayed(
        value, name=f"{type(value).__name__}-{uuid.uuid4().hex}", traverse=False
    )
    return node


def whole_rows(X: Any) -> Any:
    """A frame, or an array that is chunked by rows alone."""
    if not is_dask_collection(X) or getattr(X, "ndim", None) != 2:
        what = f"{type(X).__name__} of shape {getattr(X, 'shape', '?')}"
        raise ValueError(f"X must be a Dask array or data frame of rows by columns, not a {what}")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) and X.numblocks[1] > 1 else X


def merge_in_a_tree(merge: Callable[[Any, Any], Any], leaves: Sequence[Delayed]) -> Any:
    """The order is fixed, so neither timing nor the loss of a worker changes the result."""
    while len(leaves) > 1:
        groups = (leaves[i : i + _FAN_IN] for i in range(0, len(leaves), _FAN_IN))
        leaves = [delayed(reduce)(merge, [*group]) for group in groups]
    return leaves[0].compute()


class Partitions:
    """X with its labels and weights, which may be names of its columns, or held in memory."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        self._X = whole_rows(X)
        self._blocks = _blocks(self._X)
        others = self._aligned(y, "y"), self._aligned(sample_weight, "sample_weight")
        self.pieces = [delayed(_piece)(*each) for each in zip(self._blocks, *others, strict=True)]

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        return _lengths(self._X)

    @property
    def firsts(self) -> list[int]:
        """The number of rows before each partition."""
        return [0, *np.cumsum(self.lengths[:-1], dtype=int).tolist()]

    def sample(self, size: int) -> Delayed:
        """The same rows however they are partitioned: all of them, if there are no more."""
        n_rows = sum(self.lengths)
        chosen = np.sort(np.random.default_rng(0).choice(n_rows, min(size, n_rows), replace=False))
        groups = np.split(chosen, np.searchsorted(chosen, self.firsts[1:]))
        taken = [
            delayed(_take)(piece, slice(None) if size >= n_rows else rows - first)
            for piece, rows, first in zip(self.pieces, groups, self.firsts, strict=True)
            if len(rows)
        ]
        joined: Delayed = delayed(_join)(taken)
        return joined

    def _aligned(self, values: Any, name: str) -> list[Any]:
        if isinstance(values, str) and values not in getattr(self._X, "columns", ()):
            raise ValueError(f"{name}={values!r} is not a column of X")
        if values is None or np.isscalar(values):
            return [values] * len(self._blocks)
        if not is_dask_collection(values):
            self._require_length(len(values), name)
            ends = zip(self.firsts, np.cumsum(self.lengths), strict=True)
            values = np.asanyarray(values)
            return [shared(values[first:end]) for first, end in ends]
        if isinstance(values, da.Array) and not np.isnan(values.shape[0]):
            self._require_length(values.shape[0], name)
            return _blocks(values.rechunk({0: self.lengths}))
        if len(blocks := _blocks(values)) != len(self._blocks):
            raise ValueError(
                f"X has {len(self._blocks)} partitions, but {name} has {len(blocks)}: "
                "take both from one frame, or repartition them alike"
            )
        return blocks

    def _require_length(self, n: int, name: str) -> None:
        if n != sum(self.lengths):
            raise ValueError(f"X has {sum(self.lengths)} rows, but {name} has {n}")


def _blocks(collection: Any) -> list[Delayed]:
    blocks = collection.to_delayed()
    return [*(blocks.flat if isinstance(blocks, np.ndarray) else blocks)]


def _lengths(X: Any) -> tuple[int, ...]:
    if isinstance(X, da.Array) and not np.isnan(X.shape[0]):
        return tuple(X.chunks[0])
    return tuple(compute(*map(delayed(len), _blocks(X))))


def _piece(X: Any, y: Any, weights: Any) -> Piece:
    for name, values in (("y", y), ("sample_weight", weights)):
        if hasattr(values, "iloc") and hasattr(X, "iloc") and not values.index.equals(X.index):
            raise ValueError(
                f"a partition of X and the same one of {name} have different indexes, "
                "so their rows may not match: take both from one frame"
            )
    names = [each for each in (y, weights) if isinstance(each, str)]
    y, weights = (X[each] if isinstance(each, str) else each for each in (y, weights))
    return Piece(X.drop(columns=names) if names else X, y, weights)


def _rows(values: Any, rows: Any) -> Any:
    if values is None or np.isscalar(values):
        return values
    return values.iloc[rows] if hasattr(values, "iloc") else np.asanyarray(values)[rows]


def _take(piece: Piece, rows: Any) -> Piece:
    return Piece(*(_rows(each, rows) for each in piece))


def _join(pieces: list[Piece]) -> Piece:
    def join(parts: tuple[Any, ...]) -> Any:
        if parts[0] is None or np.isscalar(parts[0]):
            return parts[0]
        if hasattr(parts[0], "iloc"):
            from dask.dataframe.dispatch import concat

            return concat([*parts], ignore_index=True)
        return (np.ma if isinstance(parts[0], np.ma.MaskedArray) else np).concatenate(parts)

    return Piece(*map(join, zip(*pieces, strict=True)))
