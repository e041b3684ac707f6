"""Fitting rows that are kept in parts, in a large file or on a cluster.

Most models need one pass, in which each part is learned alone and the results are combined.
The rest need further passes over parts that share their classes and categories.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesrule.classifiers.incremental import combined
from bayesrule.classifiers.kdb import KDB, kdb_families
from bayesrule.columns.schema import Schema
from bayesrule.densities.gaussian import GaussianHooks
from bayesrule.densities.mixture.density import MixtureHooks
from bayesrule.densities.mixture.estimation import MixtureEstimation
from bayesrule.densities.mixture.source import Part, Source
from bayesrule.kernels.blas import serial_blas
from bayesrule.kernels.counts import Families
from bayesrule.kernels.types import Array
from bayesrule.model.counts import FamilyCounts, PairCounts
from bayesrule.model.fitted import Batch, Fitted, Growth


class Piece(NamedTuple):
    """Some rows as the caller gave them."""

    X: Any
    y: Any = None
    sample_weight: Any = None


@dataclass(frozen=True)
class _NoStatistics:
    """For a first pass that only finds the classes."""

    def grown(self, growth: Growth) -> "_NoStatistics":
        return self

    def merge(self, other: "_NoStatistics") -> "_NoStatistics":
        return self


def can_fit_in_parts(estimator: Any) -> bool:
    hooks = _hooks(estimator)
    return hasattr(estimator, "merge") or isinstance(hooks, GaussianHooks | MixtureHooks | KDB)


def is_iterative(estimator: Any) -> bool:
    return isinstance(_hooks(estimator), MixtureHooks)


def read_part(estimator: Any, schema: Schema, classes: Array | None, piece: Piece) -> Batch:
    """``schema`` gives the kinds of the columns, and their bins."""
    batch: Batch = estimator._read_batch(*piece, schema, classes, is_partial=True)
    return batch


def first_pass(estimator: Any, schema: Schema, piece: Piece) -> Fitted[Any] | None:
    """What one part contributes, or None if it has no row of positive weight."""
    batch = read_part(estimator, schema, None, piece)
    weights = np.bincount(batch.labels, batch.weights, batch.n_classes).astype(np.float64)
    if not weights.any():
        return None
    if isinstance(estimator, KDB) or is_iterative(estimator):
        pairs = PairCounts.of(batch) if isinstance(estimator, KDB) else _NoStatistics()
        return Fitted(batch.schema, batch.classes, weights, pairs, target=batch.target)
    fitted: Fitted[Any] = estimator._learn(batch)
    return fitted


def combine(first: Fitted[Any] | None, second: Fitted[Any] | None) -> Fitted[Any] | None:
    return first or second if first is None or second is None else combined(first, second)


def later_passes(estimator: Any, fitted: Fitted[Any], source: Source) -> Fitted[Any]:
    """Completes the statistics of a mixture or of KDB. Others need no more."""
    if isinstance(estimator, KDB):
        families = kdb_families(fitted.statistics, fitted.schema, estimator.k)
        return replace(fitted, statistics=source(partial(_count, families)))
    if is_iterative(estimator):
        with serial_blas():
            statistics = MixtureEstimation.of(_hooks(estimator)).fit(source, fitted.classes)
        return replace(fitted, statistics=statistics)
    return fitted


def has_joint_gaps(estimator: Any, fitted: Fitted[Any]) -> bool:
    """Whether each part filled its gaps from its own rows, which only approximates one fit."""
    if not isinstance(_hooks(estimator), GaussianHooks) or fitted.statistics.joint is None:
        return False
    known = fitted.statistics.by_column.weights
    return not np.allclose(known, fitted.class_weights[:, None], rtol=1e-12, atol=0)


def fill_gaps_together(estimator: Any, fitted: Fitted[Any], source: Source) -> Fitted[Any]:
    """The EM of a fit in memory, with one pass for each step."""
    no_rows: Any = None
    whole = Batch(no_rows, fitted.schema, fitted.classes, no_rows, None, 1)
    with serial_blas():
        statistics = (
            _hooks(estimator)
            ._estimation()
            .fill_gaps(whole, fitted.class_weights, None, lambda f: source(partial(_on_batch, f)))
        )
    return replace(fitted, statistics=statistics)


def _hooks(estimator: Any) -> Any:
    """A BayesClassifier leaves the fitting to its density."""
    return getattr(estimator, "_hooks", estimator)


def _count(families: Families, part: Part) -> FamilyCounts:
    return FamilyCounts.of(part.batch, families)


def _on_batch(step: Callable[[Batch], Any], part: Part) -> Any:
    return step(part.batch)
