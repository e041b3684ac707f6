"""Structure scores. Higher is better, and a graph's score is the sum over its families."""

from collections.abc import Sequence
from functools import cached_property
from math import log, prod
from numbers import Real
from typing import Any

import numpy as np

from bayesrule.kernels.counts import CodedRows, Families
from bayesrule.kernels.family_scores import score_families
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.networks.declarations import MOST_PARENTS

_BAYESIAN = ("bdeu", "k2")


def cost_per_parameter(criterion: Any, n_rows: float) -> float:
    """The f of the description length f |B| - LL. It is 0 for the Bayesian scores."""
    half_log = max(log(n_rows), 0) / 2
    costs = {"bic": half_log, "mdl": half_log, "aic": 1.0, "bdeu": 0.0, "k2": 0.0}
    if isinstance(criterion, str) and criterion in costs:
        return costs[criterion]
    if isinstance(criterion, Real) and 0 <= float(criterion) < np.inf:
        return float(criterion)
    raise ValueError(
        f"criterion must be one of {[*costs]} or a cost per parameter of at least 0, "
        f"not {criterion!r}"
    )


def n_parameters(cells: Floats | int, levels: Floats | int) -> Floats:
    """The free parameters of tables with these many cells, whose nodes have these many states."""
    return np.asarray(cells - cells / levels)


def is_bayesian(criterion: Any) -> bool:
    return criterion in _BAYESIAN


class Scores:
    """The scores of families on rows without gaps. ``n_rows`` is their total weight."""

    def __init__(
        self, rows: CodedRows, levels: Indices, n_rows: float, criterion: Any, threads: int
    ) -> None:
        self.rows, self.criterion, self.threads = rows, criterion, threads
        self.levels, self.n_rows = np.asarray(levels, np.float64), n_rows
        self.cost = cost_per_parameter(criterion, n_rows)
        self.n_nodes, self._level_list = len(levels), [*map(int, levels)]
        # Smaller differences are rounding, and count as ties.
        self.tolerance = 1e-12 * self.n_nodes * (n_rows + 1) * log(n_rows + 2)

    def of_families(self, families: Sequence[Sequence[int]]) -> Floats:
        """Each lists some parents, then their child."""
        return self._of(Families.of(families))

    def of_changes(self, changes: Sequence[tuple[int, list[int], Array]]) -> Floats:
        """For each (node, its parents, a mask of nodes), a row of its scores with each of those
        nodes added to its parents or removed from them, and its present score in its own place.

        The rest are minus infinity, as are tables too large to be worth counting.
        """
        members: list[Indices | list[int]] = []
        sizes: list[int] = []
        places: list[Indices | list[int]] = []
        for row, (child, parents, mask) in enumerate(changes):
            family, start = [*parents, child], row * self.n_nodes
            removed = [child, *(parent for parent in parents if mask[parent])]
            members.append([v for gone in removed for v in family if v != gone or v == child])
            room = self.most_cells(child, parents) / self.cells(family)
            worthwhile = mask & (self.levels <= room * (len(parents) < MOST_PARENTS))
            worthwhile[family] = False
            [added] = worthwhile.nonzero()
            larger = np.empty((len(added), len(family) + 1), np.int32)
            larger[:], larger[:, -2] = [*parents, 0, child], added
            members.append(larger.ravel())
            sizes += [
                len(family),
                *[len(parents)] * (len(removed) - 1),
                *[len(family) + 1] * len(added),
            ]
            places += [[start + v for v in removed], start + added]
        families = Families(
            np.concatenate(members, dtype=np.int32), np.array(sizes, np.int32).cumsum()
        )
        scores = np.full((len(changes), self.n_nodes), -np.inf)
        scores.put(np.concatenate(places), self._of(families))
        return scores

    def pairwise_gains(self) -> Floats:
        """What each node gains from each other as its only parent, by a symmetric score."""
        gains, nodes = np.zeros((self.n_nodes, self.n_nodes)), np.arange(self.n_nodes)
        for child in nodes[1:].tolist():
            [scores] = self.of_changes([(child, [], nodes < child)])
            gains[child, :child] = scores[:child] - scores[child]
        return np.asarray(gains + gains.T)

    def cells(self, family: Sequence[int]) -> int:
        return prod(self._level_list[node] for node in family)

    def most_cells(self, child: int, parents: Sequence[int]) -> float:
        """The size beyond which a search leaves out the node's tables with more parents."""
        most, levels = min(max(4 * self.n_rows, 2**12), 2**22), self._level_list[child]
        if self.cost == 0 or levels == 1:
            return most
        # More parents cannot gain more likelihood than the node lacks on its own.
        affordable = -self._alone[child] / (self.cost * (1 - 1 / levels))
        return float(min(most, self.cells([*parents, child]) + affordable))

    def pseudo_counts(self, cells: Floats) -> Floats:
        """What the score's Dirichlet prior adds to each cell of tables of these sizes."""
        if self.criterion == "bdeu":
            return 1 / cells
        return np.full(len(cells), float(self.criterion == "k2"))

    def sums(self, members: Indices, pseudo_counts: Floats) -> Floats:
        """The first of the kernel's two sums, for a row of columns each."""
        if members.shape[1] == 0:  # The table of no column is the margin of any one.
            first = Families.of([(0,)])
            return score_families(self.rows, first, pseudo_counts / self.levels[0], 1)[:, 1]
        return score_families(self.rows, _families(members), pseudo_counts, self.threads)[:, 0]

    @cached_property
    def _alone(self) -> Floats:
        return self.of_families([(node,) for node in range(self.n_nodes)])

    def _of(self, families: Families) -> Floats:
        levels, ends = self.levels[families.members], families.ends
        if len(ends) == 0:
            return np.empty(0)
        cells = np.multiply.reduceat(levels, np.concatenate(([0], ends[:-1])))
        sums = score_families(self.rows, families, self.pseudo_counts(cells), self.threads)
        return np.asarray(
            sums[:, 0] - sums[:, 1] - self.cost * n_parameters(cells, levels[ends - 1])
        )


def _families(members: Indices) -> Families:
    count, size = members.shape
    return Families(
        members.astype(np.int32).ravel(), np.arange(1, count + 1, dtype=np.int32) * size
    )
