"""What the classifiers that are Bayesian networks share."""

from collections.abc import Sequence

import numpy as np

from bayesrule.classifiers.tables import TableClassifier
from bayesrule.kernels.types import Floats
from bayesrule.model.counts import smoothed
from bayesrule.model.fitted import Fitted, Statistics
from bayesrule.model.term import Term
from bayesrule.networks.joint import JointTables
from bayesrule.networks.network import BayesianNetwork
from bayesrule.networks.nodes import with_class_node


class StructuredClassifier(TableClassifier[Statistics]):
    """A family supplies ``_accumulate`` and ``_joint``."""

    def _joint(self, fitted: Fitted[Statistics]) -> JointTables:
        """A hook: the network over the columns, with the class as one more node."""
        raise NotImplementedError

    def _terms(self, fitted: Fitted[Statistics]) -> Sequence[Term]:
        priors = smoothed(self._default_priors(fitted), 0)
        return self._joint(fitted).class_terms(priors)

    def _augmented(
        self,
        fitted: Fitted[Statistics],
        families: Sequence[Sequence[int]],
        counts: Sequence[Floats],
    ) -> JointTables:
        """Naive Bayes with more edges. Each family lists a column's parents, then the column, and
        its counts have the class first."""
        d = fitted.schema.n_columns
        parents: list[tuple[int, ...]] = [()] * (d + 1)
        tables = [*[np.empty(0)] * d, smoothed(self._default_priors(fitted), 0)]
        for (*own, child), table in zip(families, counts, strict=True):
            if table.size:
                parents[child], tables[child] = (d, *own), smoothed(table, self.alpha)
        return JointTables(tuple(parents), tuple(tables))

    @property
    def network_(self) -> BayesianNetwork:
        """The model under its default priors, with the class as the last node.

        That node is named after y, or else "class". Columns without names are "x0", "x1", ...
        """
        state = self._state
        schema = with_class_node(state.schema, state.classes, state.target)
        return BayesianNetwork._of(schema, self._joint(state))
