"""The learning parameters that BayesianNetwork and BayesianNetworkClassifier share."""

from typing import Any

import numpy as np

from bayesrule.model.progress import reporter
from bayesrule.networks.constraints import Constraints
from bayesrule.networks.estimation import TableEstimate, learn_tables
from bayesrule.networks.graph import parents_from, topological_order
from bayesrule.networks.nodes import edge_positions, node_names
from bayesrule.networks.scores import cost_per_parameter
from bayesrule.networks.structure import SEARCHES, Search, learn_structure
from bayesrule.networks.training import TrainingRows
from bayesrule.parameters import require_choice, require_integer, require_number


class NetworkOptions:
    edges: Any
    criterion: str | float
    search: str
    n_restarts: int
    max_parents: int | None
    required: Any
    forbidden: Any
    alpha: float
    max_iter: int
    tol: float
    random_state: Any
    verbose: bool

    def _check_network_options(self) -> None:
        cost_per_parameter(self.criterion, 1)
        require_choice("search", self.search, SEARCHES)
        require_integer("n_restarts", self.n_restarts, 0)
        if self.max_parents is not None:
            require_integer("max_parents", self.max_parents, 0)
        require_number("alpha", self.alpha)
        require_integer("max_iter", self.max_iter)
        require_number("tol", self.tol)

    def _learn_network(self, data: TrainingRows) -> TableEstimate:
        names, report = node_names(data.schema), reporter(self.verbose)
        given, required, forbidden = (
            edge_positions(data.schema, getattr(self, name), name)
            for name in ("edges", "required", "forbidden")
        )
        for node in sorted({node for edge in (*given, *required) for node in edge}):
            if data.levels[node] == 0:
                raise ValueError(f"column {names[node]!r} has no values, so it can have no edges")
        random = np.random.default_rng(self.random_state)
        if self.edges is None:
            constraints = Constraints.of(required, forbidden, self.max_parents, names)
            search = Search(
                self.search, self.criterion, constraints, self.n_restarts, random, report
            )
            parents = learn_structure(data, search)
        else:
            parents = parents_from(given, len(names))
            topological_order(parents, names)
        return learn_tables(data, parents, self.alpha, self.max_iter, self.tol, random, report)
