"""A classifier that is an unrestricted Bayesian network over the columns and the class."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from bayesrule.classifiers.structured import StructuredClassifier
from bayesrule.decision.rule import DecisionRule
from bayesrule.kernels.rows import Recoding, Rows
from bayesrule.kernels.types import Floats
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.networks.estimation import TableEstimate
from bayesrule.networks.inference import exact_posteriors
from bayesrule.networks.joint import JointTables
from bayesrule.networks.network import BayesianNetwork
from bayesrule.networks.nodes import (
    node_position,
    read_findings,
    states_of,
    with_class_node,
)
from bayesrule.networks.options import NetworkOptions
from bayesrule.networks.training import TrainingRows


class BayesianNetworkClassifier(NetworkOptions, StructuredClassifier[TableEstimate]):
    """The class is a node like any other, and the search decides where it stands.

    In ``edges``, ``required`` and ``forbidden``, nodes go by position or by their name in
    ``network_``. The default priors are the network's marginal of the class.

    Parameters
    ----------
    edges, criterion, search, n_restarts, max_parents, required, forbidden
        As in :class:`BayesianNetwork`.
    alpha, categorical, bins
        As in :class:`TAN`.
    max_iter, tol, random_state, verbose
        As in :class:`BayesianNetwork`.
    priors, rule, n_jobs
        As in :class:`TAN`.
    """

    def __init__(
        self,
        edges: Any = None,
        *,
        criterion: str | float = "bic",
        search: str = "tabu",
        n_restarts: int = 10,
        max_parents: int | None = None,
        required: Any = None,
        forbidden: Any = None,
        alpha: float = 1.0,
        categorical: Any = None,
        bins: Any = "auto",
        max_iter: int = 100,
        tol: float = 1e-6,
        random_state: Any = 0,
        verbose: bool = False,
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.edges, self.criterion, self.search = edges, criterion, search
        self.n_restarts, self.max_parents = n_restarts, max_parents
        self.required, self.forbidden = required, forbidden
        self.alpha, self.categorical, self.bins = alpha, categorical, bins
        self.max_iter, self.tol = max_iter, tol
        self.random_state, self.verbose = random_state, verbose
        self.priors, self.rule, self.n_jobs = priors, rule, n_jobs

    @classmethod
    def from_network(
        cls,
        network: BayesianNetwork,
        target: str | int,
        *,
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """A classifier for one node of a network, whose columns are all the other nodes."""
        schema, joint = network._parts
        node = node_position(schema, target)
        others, states = [j for j in range(schema.n_columns) if j != node], states_of(schema, node)
        if not others or len(states) == 0:
            raise ValueError(f"{target!r} must have states, and the network another node")
        order = np.argsort(states)
        joint = joint.with_states(node, order).with_nodes([*others, node])
        fitted = Fitted(
            schema.select(others),
            states[order],
            np.zeros(len(states)),
            TableEstimate.exact(joint),
        )
        named = None if schema.names is None else schema.names[node]
        classifier = cls(priors=priors, rule=rule, n_jobs=n_jobs)
        classifier._fitted = classifier._finalise(replace(fitted, target=named))
        classifier.edges = classifier.network_.edges_
        return classifier

    @property
    def n_iter_(self) -> int:
        """The steps of exact EM, or 1 where it was not used."""
        return self._state.statistics.n_steps

    def _check_parameters(self) -> None:
        self._check_network_options()

    def _accumulate(self, batch: Batch, previous: TableEstimate | None) -> TableEstimate:
        rows, d = batch.rows, batch.schema.n_columns
        recodings = [*(rows.recodings or [Recoding()] * d), Recoding()]
        labelled = Rows((*map(rows.column, range(d)), batch.labels), recodings)
        schema = with_class_node(batch.schema, batch.classes, batch.target)
        return self._learn_network(TrainingRows(labelled, schema, batch.weights, batch.threads))

    def _joint(self, fitted: Fitted[TableEstimate]) -> JointTables:
        return fitted.statistics.joint

    def _default_priors(self, fitted: Fitted[TableEstimate]) -> Floats:
        nothing, target = read_findings(fitted.schema, None), fitted.schema.n_columns
        return np.asarray(exact_posteriors(self._joint(fitted), nothing, target, 1)[0])
