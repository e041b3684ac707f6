"""Averaged one-dependence estimators (Webb, Boughton and Wang, 2005)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesrule.classifiers.tables import PairClassifier
from bayesrule.decision.rule import DecisionRule
from bayesrule.kernels.moments import ratio
from bayesrule.kernels.types import Floats
from bayesrule.model.counts import PairCounts, coded_columns, smoothed
from bayesrule.model.fitted import Fitted
from bayesrule.model.term import Term
from bayesrule.model.terms.one_dependence import OneDependence
from bayesrule.parameters import require_choice, require_number

# Information below this is rounding noise. Such columns share equally, as they must for XOR.
_LEAST_INFORMATION = 1e-12


class AODE(PairClassifier):
    """The mean of the models in which every column depends on the class and on one other column.

    Parameters
    ----------
    alpha : float
        The pseudo-count added to every cell of every table, and to the priors.
    min_count : float
        A value is a parent only if at least this many training rows have it. A row with no such
        value is scored by naive Bayes.
    weighting : {None, "mutual-information"}
        Whether the parents' shares are equal, or follow their information about the class.
    categorical : "all", or names or positions of columns, optional
        Columns of numbers to read as categories. Text, booleans and categorical dtypes always are.
    bins : "auto", "mdl", int, or cut points by column
        How the other columns of numbers are binned. A number of bins cuts at quantiles.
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
        min_count: float = 1,
        weighting: str | None = None,
        categorical: Any = None,
        bins: Any = "auto",
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.min_count = min_count
        self.weighting = weighting
        self.categorical = categorical
        self.bins = bins
        self.priors = priors
        self.rule = rule
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_number("min_count", self.min_count)
        require_choice("weighting", self.weighting, (None, "mutual-information"))

    def _terms(self, fitted: Fitted[PairCounts]) -> Sequence[Term]:
        counts, columns = fitted.statistics, coded_columns(fitted.schema)
        if len(columns) == 0:
            return []
        conditionals = counts.conditionals(self.alpha)
        priors = smoothed(fitted.class_weights, self.alpha)
        each = np.arange(conditionals.shape[1])
        conditionals[:, each, each] = ratio(counts.joint(self.alpha), priors[:, None])
        weights, naive = self._parent_weights(counts), counts.naive(self.alpha)
        return [OneDependence(columns, np.arange(len(priors)), conditionals, weights, naive)]

    def _parent_weights(self, counts: PairCounts) -> Floats:
        is_frequent = counts.singles().sum(axis=0) >= self.min_count
        if self.weighting is None:
            return np.asarray(is_frequent, np.float64)
        information = np.maximum(counts.class_information(), _LEAST_INFORMATION)
        return np.asarray(is_frequent * (information / information.max()).repeat(counts.levels))
