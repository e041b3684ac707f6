"""What a structure search may do: required and forbidden edges, and a limit on parents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesrule.kernels.types import Array
from bayesrule.networks.graph import Parents, parents_from, topological_order

Edges = Sequence[tuple[int, int]]


class Constraints(NamedTuple):
    """Both matrices are parents by children."""

    required: Array
    optional: Array  # The edges that a search may add and remove.
    max_parents: int

    @classmethod
    def of(
        cls, required: Edges, forbidden: Edges, max_parents: int | None, names: Sequence[object]
    ) -> "Constraints":
        """Raises ValueError unless some graph satisfies them."""
        d = len(names)
        limit = d if max_parents is None else max_parents
        topological_order(parents_from(required, d), names)
        must, must_not = np.zeros((2, d, d), bool)
        for matrix, edges in (must, required), (must_not, forbidden):
            matrix[tuple(np.array(edges, np.intp).reshape(-1, 2).T)] = True
        for parent, child in np.argwhere(must & must_not):
            raise ValueError(
                f"the edge {names[parent]!r} -> {names[child]!r} is both required and forbidden"
            )
        for child in np.flatnonzero(must.sum(axis=0) > limit).tolist():
            raise ValueError(
                f"{names[child]!r} has {must[:, child].sum()} required parents, but max_parents "
                f"is {limit}"
            )
        return cls(must, ~(must | must_not | np.eye(d, dtype=bool)), limit)

    def among(self, nodes: Sequence[int]) -> "Constraints":
        index = np.ix_(nodes, nodes)
        return Constraints(self.required[index], self.optional[index], self.max_parents)


def parents_in(edges: Array) -> Parents:
    """From a matrix of parents by children."""
    return tuple(tuple(np.flatnonzero(column).tolist()) for column in edges.T)
