"""The k-dependence Bayesian classifier (Sahami, 1996)."""

from typing import Any

import numpy as np

from bayesrule.classifiers.structured import StructuredClassifier
from bayesrule.columns.schema import Schema
from bayesrule.decision.rule import DecisionRule
from bayesrule.kernels.counts import Families
from bayesrule.model.counts import FamilyCounts, PairCounts, coded_columns
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.networks.joint import JointTables
from bayesrule.networks.trees import k_dependence
from bayesrule.parameters import require_integer


class KDB(StructuredClassifier[FamilyCounts]):
    """Each column depends on the class and on up to k other columns.

    Columns enter in falling order of I(x_i; class), and each takes the k earlier ones of greatest
    I(x_i; x_j | class) as its parents.

    Parameters
    ----------
    k : int
        0 is naive Bayes.
    alpha, categorical, bins, priors, rule, n_jobs
        As in :class:`TAN`.
    """

    def __init__(
        self,
        k: int = 2,
        *,
        alpha: float = 1.0,
        categorical: Any = None,
        bins: Any = "auto",
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.k, self.alpha, self.categorical, self.bins = k, alpha, categorical, bins
        self.priors, self.rule, self.n_jobs = priors, rule, n_jobs

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_integer("k", self.k, 0)

    def _accumulate(self, batch: Batch, previous: FamilyCounts | None) -> FamilyCounts:
        return FamilyCounts.of(batch, kdb_families(PairCounts.of(batch), batch.schema, self.k))

    def _joint(self, fitted: Fitted[FamilyCounts]) -> JointTables:
        counts = fitted.statistics
        return self._augmented(fitted, counts.families.lists(), counts.tables())


def kdb_families(pairs: PairCounts, schema: Schema, k: int) -> Families:
    """Each column after its k parents."""
    columns = coded_columns(schema)
    information = pairs.conditional_information()[np.ix_(columns, columns)]
    parents = k_dependence(pairs.class_information()[columns], information, k)
    return Families.of(columns[[*own, child]].tolist() for child, own in enumerate(parents))
