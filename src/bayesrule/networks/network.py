"""The discrete Bayesian network."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from bayesrule.columns.binning import require_no_infinity
from bayesrule.columns.schema import Schema
from bayesrule.columns.table import Table
from bayesrule.columns.targets import Targets, read_weights
from bayesrule.densities.base import Density
from bayesrule.kernels.types import Array, Floats
from bayesrule.model.fitted import Batch, Fitted
from bayesrule.model.term import Term
from bayesrule.networks import dot, graph, inference
from bayesrule.networks.declarations import declare
from bayesrule.networks.estimation import TableEstimate
from bayesrule.networks.files import read_nodes, write_nodes
from bayesrule.networks.joint import JointTables
from bayesrule.networks.nodes import (
    decoded,
    from_nodes,
    node_names,
    node_position,
    node_positions,
    node_schema,
    read_findings,
    states_of,
    to_nodes,
)
from bayesrule.networks.options import NetworkOptions
from bayesrule.networks.sampling import draw_rows
from bayesrule.networks.structure import score_structure
from bayesrule.networks.training import TrainingRows
from bayesrule.parameters import require_choice, require_integer

Estimates = tuple[TableEstimate, ...]  # One for each class.


class BayesianNetwork(NetworkOptions, Density[Estimates]):
    """A product of tables P(node | parents), with a node for each column.

    Nodes go by their column's name, or its position where it has none. *Evidence* is a mapping
    from nodes to states, or a table with a row for each case and any of the nodes as columns.

    Parameters
    ----------
    edges : list of (parent, child), optional
        The graph. By default it is learned, as the next six parameters say.
    criterion : {"bic", "mdl", "aic", "bdeu", "k2"} or float
        The structure score. A number is the cost of each free parameter, in nats.
    search : {"tabu", "hill-climbing", "chow-liu", "exact"}
    n_restarts : int
        How often tabu search starts again from a shaken copy of its best graph.
    max_parents : int, optional
    required, forbidden : list of (parent, child), optional
    alpha : float
        The pseudo-count of every cell. 0 is maximum likelihood.
    bins : "auto", int or mapping
        How columns of fractions are cut. Whole numbers are categories unless it names them.
    max_iter, tol : int, float
        With gaps, EM stops after this many steps, or at this gain in log-likelihood per row.
    random_state : int or Generator
    n_jobs : int, optional
    verbose : bool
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
        bins: Any = "auto",
        max_iter: int = 100,
        tol: float = 1e-6,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.edges, self.criterion, self.search = edges, criterion, search
        self.n_restarts, self.max_parents = n_restarts, max_parents
        self.required, self.forbidden = required, forbidden
        self.alpha, self.bins, self.max_iter, self.tol = alpha, bins, max_iter, tol
        self.random_state, self.n_jobs, self.verbose = random_state, n_jobs, verbose

    @classmethod
    def from_tables(
        cls,
        states: Mapping[str, Sequence[Any]],
        tables: Mapping[str, Any],
        parents: Mapping[str, Sequence[str]] | None = None,
    ) -> Self:
        """A network from each node's states and table, and the parents of those that have any.

        A table has an axis for each parent in the order given, then one for the node's states.
        """
        return cls._of(*from_nodes(declare(states, tables, parents or {})))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """A network from a BIF or XMLBIF file."""
        return cls._of(*from_nodes(read_nodes(path)))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write BIF to a ``.bif`` file, or XMLBIF to ``.xmlbif``, ``.bifxml`` or ``.xml``."""
        write_nodes(to_nodes(*self._parts), path)

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        schema, joint = self._parts
        return dot.render([*map(str, node_names(schema))], joint.parents)

    def query(
        self,
        target: str | int,
        evidence: Any = None,
        *,
        method: str = "exact",
        n_samples: int = 10_000,
        random_state: Any = 0,
    ) -> Floats:
        """P(target | evidence) over ``states_[target]``: (n_states,), or (n_rows, n_states).

        ``method`` may be "gibbs" or "likelihood-weighting", with ``n_samples`` for each row.
        Impossible evidence raises ValueError.
        """
        schema, joint = self._parts
        require_choice("method", method, inference.METHODS)
        node, findings = node_position(schema, target), read_findings(schema, evidence)
        if joint.levels[node] == 0:
            raise ValueError(f"{target!r} has no states: its column held no values")
        if method == "exact":
            out = inference.exact_posteriors(joint, findings, node, self._threads)
        else:
            require_integer("n_samples", n_samples)
            random = np.random.default_rng(random_state)
            out = inference.sampled_posteriors(joint, findings, node, method, n_samples, random)
        return out[0] if findings.is_single else out

    def log_probability(self, evidence: Any) -> float | Floats:
        """log P(evidence): a number, or (n_rows,). Minus infinity where it is impossible."""
        schema, joint = self._parts
        findings = read_findings(schema, evidence)
        out = inference.log_probabilities(joint, findings, self._threads)
        return float(out[0]) if findings.is_single else out

    def most_probable(self, evidence: Any = None) -> Any:
        """The likeliest state of all the nodes together: a dict, or a table like :meth:`sample`."""
        schema, joint = self._parts
        findings = read_findings(schema, evidence)
        codes = inference.explanations(joint, findings, self._threads)
        if not findings.is_single:
            return decoded(schema, codes.T)
        return {schema.name(j): states_of(schema, j).item(codes[0, j]) for j in sorted(joint.nodes)}

    def sample(self, n: int = 1, random_state: Any = None) -> Any:
        """Draw (n, n_nodes): a pandas frame if the nodes have names and pandas is installed, and
        otherwise an array. A binned node gives a number from the middle of its bin."""
        require_integer("n", n, 0)
        schema, joint = self._parts
        codes = draw_rows(joint, n, np.random.default_rng(random_state))
        return decoded(schema, codes, bins_as_numbers=True)

    def structure_score(self, X: Any, sample_weight: Any = None) -> float:
        """The graph's ``criterion`` on these rows, from unsmoothed counts. Higher is better."""
        schema, joint = self._parts
        rows = schema.rows(X)
        weights = read_weights(sample_weight, rows.n_rows)
        require_no_infinity(rows, schema, weights, (), self._threads)
        data = TrainingRows(rows, schema, weights, self._threads)
        return score_structure(data, joint.parents, self.criterion, self.max_iter, self.tol)

    def cpt(self, node: str | int) -> Floats:
        """P(node | parents), with an axis for each of ``parents_[node]``, then the node's own."""
        schema, joint = self._parts
        return joint.tables[node_position(schema, node)].copy()

    def d_separated(self, a: Any, b: Any, given: Any = None) -> bool:
        """Whether the graph makes a and b independent. Each argument is a node or several."""
        schema, joint = self._parts
        first, second, known = (node_positions(schema, each) for each in (a, b, given))
        if known & (first | second):
            raise ValueError("a node cannot be both given and one of those compared")
        return graph.d_separated(joint.parents, first, second, known)

    def markov_blanket(self, node: str | int) -> list[str | int]:
        """The node's parents, its children and their other parents, in column order."""
        schema, joint = self._parts
        return [*map(schema.name, graph.markov_blanket(joint.parents, node_position(schema, node)))]

    @property
    def nodes_(self) -> list[str | int]:
        return node_names(self._state.schema)

    @property
    def edges_(self) -> list[tuple[str | int, str | int]]:
        """Pairs of (parent, child)."""
        return [(parent, child) for child, own in self.parents_.items() for parent in own]

    @property
    def parents_(self) -> dict[str | int, list[str | int]]:
        schema, joint = self._parts
        return {schema.name(j): [*map(schema.name, own)] for j, own in enumerate(joint.parents)}

    @property
    def states_(self) -> dict[str | int, list[Any]]:
        """Each node's states: in a file's own order, and otherwise sorted."""
        schema = self._state.schema
        return {schema.name(j): states_of(schema, j).tolist() for j in range(schema.n_columns)}

    @property
    def history_(self) -> Array:
        """EM's penalised log-likelihood per row, (n_steps,). Empty without exact EM."""
        return self._state.statistics[0].history.copy()

    @property
    def n_iter_(self) -> int:
        return self._state.statistics[0].n_steps

    @property
    def converged_(self) -> bool:
        return self._state.statistics[0].converged

    @property
    def _parts(self) -> tuple[Schema, JointTables]:
        state = self._state
        return state.schema, state.statistics[0].joint

    @classmethod
    def _of(cls, schema: Schema, joint: JointTables) -> Self:
        edges = [(schema.name(a), schema.name(b)) for a, b in graph.edges_of(joint.parents)]
        network, estimates = cls(edges), (TableEstimate.exact(joint),)
        network._fitted = network._finalise(
            Fitted(schema, np.zeros(1, int), np.zeros(1), estimates)
        )
        return network

    def _check_parameters(self) -> None:
        self._check_network_options()

    def _learn_schema(self, table: Table, targets: Targets, previous: Schema | None) -> Schema:
        return node_schema(table, targets, self.bins, self._threads)

    def _accumulate(self, batch: Batch, previous: Estimates | None) -> Estimates:
        def of_class(k: int) -> TrainingRows:
            own = slice(None) if batch.n_classes == 1 else batch.labels == k
            weights = None if batch.weights is None else batch.weights[own]
            return TrainingRows(batch.rows.take(own), batch.schema, weights, batch.threads)

        require_no_infinity(batch.rows, batch.schema, batch.weights, (), batch.threads)
        return tuple(self._learn_network(of_class(k)) for k in range(batch.n_classes))

    def _terms(self, fitted: Fitted[Estimates]) -> Sequence[Term]:
        return [
            term for k, own in enumerate(fitted.statistics) for term in own.joint.density_terms(k)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags
