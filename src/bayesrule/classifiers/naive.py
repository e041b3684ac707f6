"""Naive Bayes over columns of any kinds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesrule.classifiers.incremental import IncrementalClassifier
from bayesrule.classifiers.tables import TableClassifier
from bayesrule.columns.binning import Binning
from bayesrule.columns.schema import Schema, column_positions
from bayesrule.decision.rule import DecisionRule
from bayesrule.densities.estimation import GaussianEstimation, without_empty_classes
from bayesrule.densities.parzen import column_terms
from bayesrule.densities.points import TrainingPoints
from bayesrule.densities.statistics import GaussianStatistics
from bayesrule.kernels.counts import Families
from bayesrule.kernels.types import Indices
from bayesrule.model.counts import FamilyCounts, coded_columns
from bayesrule.model.fitted import Batch, Fitted, Growth
from bayesrule.model.term import Term
from bayesrule.model.terms.table import TableTerm
from bayesrule.parameters import require_choice

_NUMERIC = ("gaussian", "binned", "kernel")
_DIAGONAL = GaussianEstimation.of("diagonal", "map", None)


@dataclass(frozen=True, eq=False)
class NaiveStatistics:
    counts: FamilyCounts  # A table for each column that is not a number.
    gaussian_columns: Indices
    gaussians: GaussianStatistics | None
    kernel_columns: Indices
    points: TrainingPoints | None

    def grown(self, growth: Growth) -> "NaiveStatistics":
        return replace(
            self,
            counts=self.counts.grown(growth),
            gaussians=self.gaussians and self.gaussians.grown(growth),
            points=self.points and self.points.grown(growth),
        )

    def merge(self, other: "NaiveStatistics") -> "NaiveStatistics":
        if not (
            np.array_equal(self.gaussian_columns, other.gaussian_columns)
            and np.array_equal(self.kernel_columns, other.kernel_columns)
        ):
            raise ValueError("numeric has changed since the earlier rows were fitted: fit afresh")
        return replace(
            self,
            counts=self.counts.merge(other.counts),
            gaussians=self.gaussians and other.gaussians and self.gaussians.merge(other.gaussians),
            points=self.points and other.points and self.points.merge(other.points),
        )


class NaiveBayes(TableClassifier[NaiveStatistics], IncrementalClassifier[NaiveStatistics]):
    """The columns are independent given the class, and each has a model that suits it.

    Parameters
    ----------
    alpha : float
        The pseudo-count added to every cell of every table, and to the priors.
    categorical : "all", or names or positions of columns, optional
        Columns of numbers to read as categories. Text, booleans and categorical dtypes always are.
    numeric : {"gaussian", "binned", "kernel"}, or a mapping from columns to these
        The model of the other columns of numbers. Those that a mapping leaves out are Gaussian.
    bins : "auto", "mdl", int, or cut points by column
        How the "binned" columns are cut. A number of bins cuts at quantiles.
    priors : "uniform", mapping by label, or array of shape (n_classes,), optional
        The default is each class's smoothed share of the training rows.
    rule : DecisionRule, optional
        The default is minimum error.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        categorical: Any = None,
        numeric: Any = "gaussian",
        bins: Any = "auto",
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.categorical = categorical
        self.numeric = numeric
        self.bins = bins
        self.priors = priors
        self.rule = rule
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for model in self.numeric.values() if isinstance(self.numeric, Mapping) else [self.numeric]:
            require_choice("numeric", model, _NUMERIC)

    def _numeric_columns(self, schema: Schema, model: str) -> list[int]:
        """The columns of numbers to which ``numeric`` gives this model."""
        default, given = self.numeric, {}
        if isinstance(self.numeric, Mapping):
            named = column_positions([*self.numeric], schema, "numeric")
            default, given = "gaussian", dict(zip(named, self.numeric.values(), strict=True))
        if wrong := [schema.name(j) for j in given if schema.categories[j] is not None]:
            raise ValueError(f"numeric lists {wrong}, which are categorical columns")
        numbers = (j for j, categories in enumerate(schema.categories) if categories is None)
        return [j for j in numbers if given.get(j, default) == model]

    def _binnings(self, schema: Schema) -> list[Binning]:
        binnings, chosen = super()._binnings(schema), {*self._numeric_columns(schema, "binned")}
        for j, binning in enumerate(binnings):
            if j not in chosen and isinstance(binning, np.ndarray):
                raise ValueError(
                    f'bins has cuts for column {schema.name(j)!r}: give it numeric="binned" too'
                )
        return [binning if j in chosen else None for j, binning in enumerate(binnings)]

    def _density_columns(self, schema: Schema) -> Collection[int]:
        return self._numeric_columns(schema, "gaussian") + self._numeric_columns(schema, "kernel")

    def _accumulate(self, batch: Batch, previous: NaiveStatistics | None) -> NaiveStatistics:
        gaussian, kernel = (
            np.array(self._numeric_columns(batch.schema, model), np.int64)
            for model in ("gaussian", "kernel")
        )
        return NaiveStatistics(
            FamilyCounts.of(batch, Families.of([j] for j in batch.schema.coded)),
            gaussian,
            _DIAGONAL.accumulate(_narrowed(batch, gaussian), None) if len(gaussian) else None,
            kernel,
            TrainingPoints.of(_narrowed(batch, kernel)) if len(kernel) else None,
        )

    def _terms(self, fitted: Fitted[NaiveStatistics]) -> Sequence[Term]:
        statistics, terms = fitted.statistics, list[Term]()
        if len(columns := coded_columns(fitted.schema)):
            each, logs = np.arange(len(columns)), statistics.counts.log_conditionals(self.alpha)
            terms.append(TableTerm(columns, np.arange(len(fitted.classes)), each, each + 1, logs))
        if statistics.gaussians is not None:
            term = _DIAGONAL.term(statistics.gaussians, fitted.classes)
            term = replace(term, columns=statistics.gaussian_columns[term.columns])
            terms.append(without_empty_classes(term, fitted.class_weights))
        if statistics.points is not None:
            terms += column_terms(statistics.points, statistics.kernel_columns)
        return terms


def _narrowed(batch: Batch, columns: Indices) -> Batch:
    """The batch with these columns of numbers alone."""
    if len(columns) == batch.schema.n_columns:
        return batch
    return replace(batch, rows=batch.rows.select(columns), schema=batch.schema.select(columns))
