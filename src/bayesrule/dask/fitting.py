"""Fitting by trees of merges."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

import numpy as np
from dask.base import persist
from dask.delayed import Delayed, delayed
from sklearn.base import clone

from bayesrule.classifiers import passes
from bayesrule.classifiers.tables import TableClassifier
from bayesrule.columns.binning import is_learned
from bayesrule.columns.schema import Schema
from bayesrule.dask.partitions import Partitions, merge_in_a_tree, shared
from bayesrule.densities.mixture.source import Part
from bayesrule.kernels.blas import serial_blas
from bayesrule.model.fitted import Fitted

_SAMPLE_CELLS = 20_000_000


def fit(estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    """A fitted copy of an estimator made of moments or counts, or of a mixture.

    Parameters
    ----------
    estimator : classifier or density
        It is left as it is. Each task uses one thread, unless ``n_jobs`` is set.
    X : Dask array or data frame of shape (n_rows, n_features)
    y, sample_weight : of shape (n_rows,), optional
        Dask collections, values in memory, or names of columns of X.

    Returns
    -------
    An ordinary model, the one that ``estimator.fit`` would give on all the rows at once. Only bins
    can differ: beyond 20 million cells they come from a uniform sample of that size.
    """
    if not passes.can_fit_in_parts(estimator):
        raise ValueError(
            f"{type(estimator).__name__} needs all its rows in one process. Fit it on a sample, "
            "such as X.sample(frac=0.01).compute(); bayesrule.dask.predict_proba takes any model"
        )
    result = clone(estimator)
    result._check_parameters()
    worker = shared(clone(estimator).set_params(n_jobs=estimator.n_jobs or 1))
    partitions = Partitions(X, y, sample_weight)

    schema = shared(_schema(result, worker, partitions))
    leaves = [
        delayed(_in_partition)(i, passes.first_pass, worker, schema, piece)
        for i, piece in enumerate(partitions.pieces)
    ]
    fitted = merge_in_a_tree(passes.combine, leaves)
    has_gaps = passes.has_joint_gaps(result, fitted)
    source = _Source(worker, fitted, partitions, has_gaps or passes.is_iterative(result))
    if has_gaps:
        fitted = passes.fill_gaps_together(result, fitted, source)
    result._fitted = result._finalise(passes.later_passes(result, fitted, source))
    return result


class _Source:
    """Runs a step on every partition. For EM, the coded partitions stay on the workers."""

    def __init__(
        self, worker: Delayed, fitted: Fitted[Any], partitions: Partitions, is_iterative: bool
    ) -> None:
        self._worker, self._fitted, self._partitions = worker, fitted, partitions
        self._is_iterative = is_iterative

    @cached_property
    def _parts(self) -> tuple[Delayed, ...]:
        pieces, common = self._partitions.pieces, (self._fitted.schema, self._fitted.classes)
        firsts = self._partitions.firsts if self._is_iterative else [0] * len(pieces)
        schema, classes = map(shared, common)
        read = delayed(passes.read_part)
        parts = [
            delayed(Part)(read(self._worker, schema, classes, piece), first)
            for piece, first in zip(pieces, firsts, strict=True)
        ]
        return tuple(persist(*parts) if self._is_iterative else parts)

    def __call__(self, step: Callable[[Part], Any], /) -> Any:
        node = shared(_Step(step))
        return merge_in_a_tree(_merge, [delayed(_Step.run)(node, part) for part in self._parts])


class _Step:
    def __init__(self, step: Callable[[Part], Any]) -> None:
        self._step = step

    def run(self, part: Part) -> Any:
        with serial_blas():
            return self._step(part)


def _merge(first: Any, second: Any) -> Any:
    return first.merge(second)


def _schema(estimator: Any, worker: Delayed, partitions: Partitions) -> Schema:
    """The kinds of the columns, and bins that all the partitions share."""
    for i, piece in enumerate(partitions.pieces):
        if schema := delayed(_in_partition)(i, _schema_of, worker, piece).compute():
            break
    else:
        raise ValueError("X has no row of positive weight, which leaves nothing to fit")
    if isinstance(estimator, TableClassifier) and any(map(is_learned, estimator._binnings(schema))):
        sample = partitions.sample(_SAMPLE_CELLS // schema.n_columns)
        schema = delayed(_schema_of)(worker, sample).compute() or schema
    return cast(Schema, schema)


def _schema_of(estimator: Any, piece: passes.Piece) -> Schema | None:
    if piece.X.shape[0] == 0 or not (piece.sample_weight is None or np.any(piece.sample_weight)):
        return None
    return cast(Schema, estimator._read_batch(*piece).schema)


def _in_partition(i: int, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except ValueError as error:
        raise ValueError(f"partition {i}: {error}") from None
