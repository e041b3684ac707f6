"""The super-parent one-dependence estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesrule.classifiers.incremental import IncrementalClassifier
from bayesrule.classifiers.structured import StructuredClassifier
from bayesrule.columns.schema import column_positions
from bayesrule.decision.rule import DecisionRule
from bayesrule.kernels.counts import Families
from bayesrule.kernels.rows import Kind
from bayesrule.model.counts import FamilyCounts, smoothed
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.model.term import Term
from bayesrule.networks.joint import JointTables


class SPODE(StructuredClassifier[FamilyCounts], IncrementalClassifier[FamilyCounts]):
    """Each column depends on the class and on one column, the parent: one member of an AODE.

    Parameters
    ----------
    parent : str or int
        A column's name or position. Where its cell is missing it is summed out.
    alpha, categorical, bins, priors, rule, n_jobs
        As in :class:`TAN`.
    """

    def __init__(
        self,
        parent: str | int = 0,
        *,
        alpha: float = 1.0,
        categorical: Any = None,
        bins: Any = "auto",
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.parent, self.alpha, self.categorical, self.bins = parent, alpha, categorical, bins
        self.priors, self.rule, self.n_jobs = priors, rule, n_jobs

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not isinstance(self.parent, str | int | np.integer):
            raise ValueError(f"parent must be one column's name or position, not {self.parent!r}")

    def _accumulate(self, batch: Batch, previous: FamilyCounts | None) -> FamilyCounts:
        [parent] = column_positions([self.parent], batch.schema, "parent")
        coded = batch.schema.coded
        # A parent that was left out as constant leaves naive Bayes.
        is_coded = parent in coded
        families = [(parent, j) if is_coded and j != parent else (j,) for j in coded]
        return FamilyCounts.of(batch, Families.of(families))

    def _joint(self, fitted: Fitted[FamilyCounts]) -> JointTables:
        counts, parent = fitted.statistics, self._parent_of(fitted)
        families, tables = counts.families.lists(), counts.tables()
        joint = self._augmented(fitted, families, tables)
        if [parent] not in families:
            return joint
        # AODE smooths P(class, parent) as one table, which sets the class's marginal.
        shares = smoothed(tables[families.index([parent])].ravel(), self.alpha)
        marginal = shares.reshape(counts.n_classes, -1).sum(axis=1)
        return JointTables(joint.parents, (*joint.tables[:-1], marginal))

    def _terms(self, fitted: Fitted[FamilyCounts]) -> Sequence[Term]:
        joint, parent = self._joint(fitted), self._parent_of(fitted)
        if joint.levels[parent]:
            # With the class under the parent, its table carries the ratio of marginal to prior.
            both, target = joint.tables[parent].T * joint.tables[-1], fitted.schema.n_columns
            parents, tables = [*joint.parents], [*joint.tables]
            parents[parent], tables[parent] = (), both.sum(axis=1)
            parents[target], tables[target] = (parent,), smoothed(both, 0)
            joint = JointTables(tuple(parents), tuple(tables))
        return joint.class_terms(smoothed(self._default_priors(fitted), 0))

    def _parent_of(self, fitted: Fitted[FamilyCounts]) -> int:
        [parent] = column_positions([self.parent], fitted.schema, "parent")
        if fitted.schema.codings[parent][:2] == (Kind.CATEGORY, 0):
            raise ValueError(f"the parent column {self.parent!r} has no values: choose another")
        return parent
