"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997)."""

from typing import Any

import numpy as np

from bayesrule.classifiers.structured import StructuredClassifier
from bayesrule.classifiers.tables import PairClassifier
from bayesrule.decision.rule import DecisionRule
from bayesrule.model.counts import PairCounts, coded_columns
from bayesrule.model.fitted import Fitted
from bayesrule.networks.joint import JointTables
from bayesrule.networks.trees import spanning_tree


class TAN(StructuredClassifier[PairCounts], PairClassifier):
    """Each column depends on the class and on its parent in a tree over the columns.

    The tree has the greatest total I(x_i; x_j | class), and is rooted at the first column.

    Parameters
    ----------
    alpha : float
        The pseudo-count of every cell.
    categorical : "all" or list, optional
        The columns of numbers that are categories. The others are binned.
    bins : "auto", "mdl", int, or cut points by column
    priors : "uniform", mapping or array of shape (n_classes,), optional
    rule : DecisionRule, optional
    n_jobs : int, optional
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        categorical: Any = None,
        bins: Any = "auto",
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha, self.categorical, self.bins = alpha, categorical, bins
        self.priors, self.rule, self.n_jobs = priors, rule, n_jobs

    def _joint(self, fitted: Fitted[PairCounts]) -> JointTables:
        counts, columns = fitted.statistics, coded_columns(fitted.schema)
        tree = spanning_tree(counts.conditional_information()[np.ix_(columns, columns)])
        families = [columns[[*own, child]].tolist() for child, own in enumerate(tree)]
        tables = [
            counts.pair(*each) if len(each) == 2 else counts.single(*each) for each in families
        ]
        return self._augmented(fitted, families, tables)
