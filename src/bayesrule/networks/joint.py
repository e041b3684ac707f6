"""A joint distribution as a product of conditional tables, and the terms that score it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.kernels.counts import Families
from bayesrule.kernels.elimination import Network
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.counts import smoothed
from bayesrule.model.terms.elimination import EliminationTerm
from bayesrule.model.terms.table import TableTerm
from bayesrule.networks.graph import Parents, topological_order
from bayesrule.networks.planning import Plan, plan_elimination


@dataclass(frozen=True, eq=False)
class JointTables:
    """Each table has an axis for each parent, then the node's own.

    A node without states, from a column without values, has no edges and an empty table.
    """

    parents: Parents
    tables: tuple[Floats, ...]

    @classmethod
    def of_counts(cls, parents: Parents, counts: Sequence[Floats], alpha: float) -> "JointTables":
        return cls(parents, tuple(smoothed(own, alpha) for own in counts))

    @cached_property
    def levels(self) -> Indices:
        return np.array([table.shape[-1] for table in self.tables], np.int32)

    @cached_property
    def nodes(self) -> list[int]:
        """Those that have states, parents first."""
        return [v for v in topological_order(self.parents) if self.levels[v]]

    @cached_property
    def log_tables(self) -> list[Floats]:
        with np.errstate(divide="ignore"):
            return [np.log(table, order="C") for table in self.tables]

    @cached_property
    def plan(self) -> Plan:
        return plan_elimination(tuple(map(self.family, self.nodes)), tuple(self.levels.tolist()))

    @cached_property
    def network(self) -> Network:
        """For the kernels, with node j in column j and the tables in the order of ``nodes``."""
        return Network(
            np.maximum(self.levels, 1),
            np.where(self.levels > 0, np.arange(len(self.levels), dtype=np.int32), -1),
            Families.of(map(self.family, self.nodes)),
            len(self.nodes),
            np.concatenate([[], *(self.log_tables[v].ravel() for v in self.nodes)]),
            1,
            np.array(self.plan.order, np.int32),
        )

    def family(self, node: int) -> tuple[int, ...]:
        return (*self.parents[node], node)

    def with_nodes(self, order: Sequence[int]) -> "JointTables":
        """The same distribution, with the nodes in this order."""
        place = {node: j for j, node in enumerate(order)}
        parents = tuple(tuple(place[parent] for parent in self.parents[node]) for node in order)
        return JointTables(parents, tuple(self.tables[node] for node in order))

    def with_states(self, node: int, order: Indices) -> "JointTables":
        """The same distribution, with one node's states in this order."""
        tables = (
            table.take(order, self.family(v).index(node)) if node in self.family(v) else table
            for v, table in enumerate(self.tables)
        )
        return JointTables(self.parents, tuple(tables))

    def density_terms(self, k: int) -> list[EliminationTerm]:
        """The terms of log p(x), as the likelihood of class k."""
        log_tables = [self.log_tables[v][None] for v in self.nodes]
        return _terms([*map(self.family, self.nodes)], log_tables, len(log_tables), np.array([k]))

    def class_terms(self, priors: Floats) -> list[EliminationTerm]:
        """The terms of log p(the other nodes | the last), whose marginal is ``priors``."""
        target, n_classes = len(self.tables) - 1, len(priors)

        def by_class(node: int) -> Floats:
            family, logs = self.family(node), self.log_tables[node]
            if target in family:
                return np.moveaxis(logs, family.index(target), 0)
            return np.broadcast_to(logs, (n_classes, *logs.shape))

        others = [v for v in self.nodes if v != target]
        families = [tuple(v for v in self.family(node) if v != target) for node in others]
        log_tables = [*map(by_class, others)]
        if self.parents[target]:
            log_priors = np.log(np.where(priors > 0, priors, 1))
            families.append(self.parents[target])
            log_tables.append(np.moveaxis(self.log_tables[target] - log_priors, -1, 0))
        return _terms(families, log_tables, len(others), np.arange(n_classes))


def _terms(
    families: Sequence[tuple[int, ...]],
    log_tables: list[Floats],
    n_conditional: int,
    classes: Indices,
) -> list[EliminationTerm]:
    if not families:
        return []
    table = TableTerm.of(families, log_tables)
    scopes = Families(table.members, table.member_ends).lists()
    levels = np.zeros(len(table.columns), np.int64)
    for scope, logs in zip(scopes, log_tables, strict=True):
        levels[scope] = logs.shape[1:]
    order = plan_elimination(tuple(map(tuple, scopes)), tuple(levels.tolist())).order
    fields = table.members, table.member_ends, table.log_probabilities
    return [EliminationTerm(table.columns, classes, *fields, n_conditional, np.array(order))]
