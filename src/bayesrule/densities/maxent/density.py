"""The maximum-entropy density."""

import math
import numbers
import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesrule.columns.schema import Schema, require_finite
from bayesrule.densities.base import Density
from bayesrule.densities.maxent.features import monomial_powers
from bayesrule.densities.maxent.solution import (
    Features,
    Solution,
    solve_for_moments,
    solve_for_rows,
)
from bayesrule.densities.maxent.support import Support
from bayesrule.densities.statistics import ColumnSummary, column_moments
from bayesrule.kernels.rows import RowError, blocks
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.model.terms.polynomial import Polynomial
from bayesrule.parameters import require_integer


@dataclass(frozen=True, eq=False)
class MaxEntropyFactor:
    """The density of some columns in one class."""

    owner: int
    columns: Indices
    solution: Solution


@dataclass(frozen=True, eq=False)
class MaxEntropyStatistics:
    factors: tuple[MaxEntropyFactor, ...]
    means: Floats  # Of every column, for those that are left out.


class MaxEntropy(Density[MaxEntropyStatistics]):
    """The density of greatest entropy whose features have the same means as in the data.

    It is proportional to exp(multipliers . features(x)) on the support, and 0 elsewhere.

    Parameters
    ----------
    support : list of values, tuple (lower, upper), or list of up to three such tuples
        A finite set, an interval whose ends may be infinite, or a box. A set or an interval
        applies to each column on its own, as independent; a box joins its columns.
    features : int, or list of functions
        An order m stands for x, x^2, ..., x^m, and on a box for every monomial up to that degree:
        x, y, x^2, xy, y^2, and so on. A function takes an array of shape (n,), or (n, n_features)
        on a box, and gives one of shape (n,). With functions the density cannot be saved.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self, support: Any = (-math.inf, math.inf), features: Any = 2, n_jobs: int | None = None
    ) -> None:
        self.support = support
        self.features = features
        self.n_jobs = n_jobs

    @classmethod
    def from_moments(cls, support: Any, moments: Any, features: Any = None) -> Self:
        """The density that meets given constraints. Raises ValueError if there is none.

        Parameters
        ----------
        support : as for the constructor
        moments : array of shape (n_constraints,)
            Raw moments from the first on, or the means of ``features``. It may be empty.
        features : list of functions, optional
        """
        space, targets = Support.parse(support), np.array(moments, np.float64, ndmin=1)
        if targets.ndim != 1 or not np.isfinite(targets).all():
            raise ValueError(f"moments must be a flat list of finite numbers, not {moments!r}")
        d = space.n_axes
        self = cls(support, _order_of(len(targets), d) if features is None else features)
        chosen = self._features()
        count = len(monomial_powers(d, chosen) if isinstance(chosen, int) else chosen)
        if count != len(targets):
            raise ValueError(f"there are {count} features, but {len(targets)} moments")
        factor = MaxEntropyFactor(0, np.arange(d), solve_for_moments(space, chosen, targets))
        statistics = MaxEntropyStatistics((factor,), np.zeros(d))
        fitted = Fitted(Schema.of_numbers(d), np.zeros(1, np.int64), np.zeros(1), statistics)
        self._fitted = self._finalise(fitted)
        return self

    def score_samples(self, X: Any) -> Floats:
        """log p(x) of each row, of shape (n_rows,); minus infinity outside the support."""
        if self._model.terms:
            return super().score_samples(X)
        state = self._state
        rows = state.schema.rows(X)
        scores = np.zeros(rows.n_rows)
        for block in blocks(rows):
            for row, j in np.argwhere(np.isinf(block.cells))[:1].tolist():
                raise RowError(block.first + row, state.schema.name(j))
            for factor in state.statistics.factors:
                scores[block.rows] += factor.solution.log_density(block.cells[:, factor.columns])
        return scores

    def sample(self, n: int = 1, random_state: Any = None) -> Floats:
        """Draw rows, of shape (n, n_features)."""
        require_integer("n", n, 0)
        statistics, rng = self._state.statistics, np.random.default_rng(random_state)
        rows = np.tile(statistics.means, (n, 1))
        for factor in statistics.factors:
            rows[:, factor.columns] = factor.solution.sample(n, rng)
        return rows

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, for :func:`bayesrule.load` and for C++, C and Cython."""
        if not self._model.terms:
            raise ValueError(
                "cannot save a MaxEntropy whose features are functions, as a model file holds "
                "no code. Give features a moment order, or use pickle"
            )
        super().save(path)

    @property
    def multipliers_(self) -> Floats:
        """Of shape (n_constraints,); with independent columns, a row for each one in use."""
        each = [factor.solution.raw_multipliers()[1:] for factor in self._state.statistics.factors]
        return each[0] if len(each) == 1 else np.array(each)

    @property
    def log_partition_(self) -> float:
        """What to take from multipliers . features(x) to get log p(x)."""
        factors = self._state.statistics.factors
        return -float(sum(factor.solution.raw_multipliers()[0] for factor in factors))

    @property
    def entropy_(self) -> float:
        """In nats."""
        return sum(factor.solution.entropy for factor in self._state.statistics.factors)

    @property
    def ignored_features_(self) -> list[str | int]:
        """The names, or else positions, of the columns that the model leaves out."""
        state = self._state
        used = {j for factor in state.statistics.factors for j in factor.columns.tolist()}
        return [state.schema.name(j) for j in range(state.schema.n_columns) if j not in used]

    def _features(self) -> Features:
        features = self.features
        if isinstance(features, numbers.Number):
            require_integer("features", features, 0)
            return int(self.features)
        functions = [features] if callable(features) else features
        if not isinstance(functions, list | tuple) or not all(map(callable, functions)):
            raise ValueError(f"features must be a moment order or functions, not {features!r}")
        return tuple(functions) or 0

    @property
    def _has_terms(self) -> bool:
        return isinstance(self._features(), int)

    def _check_parameters(self) -> None:
        n_axes, features = Support.parse(self.support).n_axes, self._features()
        if isinstance(features, int):
            monomial_powers(n_axes, features)

    def _accumulate(
        self, batch: Batch, previous: MaxEntropyStatistics | None
    ) -> MaxEntropyStatistics:
        support, features, d = Support.parse(self.support), self._features(), batch.rows.n_columns
        if support.n_axes not in (1, d):
            raise ValueError(f"the support has {support.n_axes} axes, but X has {d} columns")
        _require_inside(batch, support)
        summary = ColumnSummary.of(column_moments(batch))
        # A constant has no density on an interval, so it is left out where other columns remain.
        drops = support.values is None and len(summary.used) > 0
        singles = (summary.used if drops else np.arange(d))[:, None]
        factors = []
        for k, label in enumerate(batch.classes.tolist()):
            weights = batch.weights
            if batch.n_classes > 1:
                weights = np.where(batch.labels == k, 1.0 if weights is None else weights, 0)
            for columns in singles if support.n_axes == 1 else [np.arange(d)]:
                rows = batch.rows.select(columns)
                try:
                    solution = solve_for_rows(support, features, rows, weights, batch.threads)
                except ValueError as error:
                    where = f"columns {[batch.schema.name(j) for j in columns.tolist()]}"
                    where += f" of class {label!r}" if batch.n_classes > 1 else ""
                    raise ValueError(f"{where} (n_samples={rows.n_rows}): {error}") from None
                factors.append(MaxEntropyFactor(k, columns, solution))
        return MaxEntropyStatistics(tuple(factors), summary.means)

    def _terms(self, fitted: Fitted[MaxEntropyStatistics]) -> list[Polynomial]:
        return [*map(_term, fitted.statistics.factors)] if self._has_terms else []


def _order_of(n_moments: int, n_axes: int) -> int:
    order = 0
    while (count := math.comb(n_axes + order, order) - 1) < n_moments:
        order += 1
    if count != n_moments:
        raise ValueError(
            f"on {n_axes} axes, the moments up to order {order} are {count} numbers (x, y, x^2, "
            f"xy, y^2 and so on), not {n_moments}. For other constraints, give features"
        )
    return order


def _require_inside(batch: Batch, support: Support) -> None:
    require_finite(batch.rows, batch.schema, batch.weights)
    for block in blocks(batch.rows):
        excluded = support.excludes(block.cells)
        if batch.weights is not None:
            excluded &= batch.weights[block.rows, None] > 0
        if excluded.any():
            row, j = np.argwhere(excluded)[0]
            raise ValueError(
                f"X holds {block.cells[row, j]} in row {block.first + row}, column "
                f"{batch.schema.name(j)!r}, which is outside the support"
            )


def _term(factor: MaxEntropyFactor) -> Polynomial:
    solution, support = factor.solution, factor.solution.support
    monomials: Any = solution.features
    term = Polynomial(
        factor.columns,
        np.array([factor.owner]),
        monomials.centre,
        monomials.scale,
        support.lower,
        support.upper,
        support.values,
        monomials.powers,
        solution.multipliers,
        solution.log_partition,
    )
    if support.n_axes == 1:
        return term
    nodes, weights = zip(*solution.rules(), strict=True)
    counts = np.array([*map(len, nodes)])
    return replace(
        term, node_counts=counts, nodes=np.concatenate(nodes), node_weights=np.concatenate(weights)
    )
