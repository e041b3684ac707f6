"""The best of all graphs, by dynamic programming over sets of nodes (Silander and Myllymaki, 2006).

A set of nodes is an integer with a bit for each, and arrays are indexed by such sets.
"""

from collections.abc import Callable

import numpy as np

from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.networks.constraints import Constraints
from bayesrule.networks.graph import Parents
from bayesrule.networks.scores import Scores, n_parameters

MOST_NODES = 20
_SETS_AT_ONCE = 4096


def exact_search(
    scores: Scores, constraints: Constraints, report: Callable[[str], None]
) -> Parents:
    d = scores.n_nodes
    if d > MOST_NODES:
        raise ValueError(
            f"search='exact' takes at most {MOST_NODES} columns, not {d}: use search='tabu'"
        )
    families = _FamilyScores(scores, constraints, report)
    best_within = [_subset_maxima(families.of(child)) for child in range(d)]

    # The best graph on a set ends in some sink, which takes its best parents from the rest.
    best, sinks = np.full(2**d, -np.inf), np.zeros(2**d, np.int8)
    best[0] = 0
    for size in range(1, d + 1):
        sets = np.flatnonzero(families.sizes == size)
        for sink in reversed(range(d)):
            own = sets[sets >> sink & 1 == 1]
            rest = own ^ 1 << sink
            total = best[rest] + best_within[sink][rest]
            better = total > best[own] + scores.tolerance
            best[own[better]], sinks[own[better]] = total[better], sink

    parents: list[tuple[int, ...]] = [()] * d
    left = 2**d - 1
    while left:
        sink = int(sinks[left])
        left ^= 1 << sink
        chosen, goal = left, best_within[sink][left] - scores.tolerance
        for node in reversed(range(d)):
            if best_within[sink][chosen & ~(1 << node)] >= goal:
                chosen &= ~(1 << node)
        parents[sink] = tuple(node for node in range(d) if chosen >> node & 1)
    return tuple(parents)


class _FamilyScores:
    """A family's score is a sum over the table of all its nodes, less one over that of its parents.
    So each set is counted once, whichever of its nodes is the child."""

    def __init__(
        self, scores: Scores, constraints: Constraints, report: Callable[[str], None]
    ) -> None:
        self.scores, self.constraints, self.report = scores, constraints, report
        self.sets = np.arange(2**scores.n_nodes)
        self.sizes = np.bitwise_count(self.sets)
        self.cells = np.ones(1)
        for levels in scores.levels:
            self.cells = np.concatenate([self.cells, self.cells * levels])
        self._sums: dict[float, Floats] = {}

    def of(self, child: int) -> Floats:
        """The child's score under each set of parents: minus infinity where that is not allowed."""
        scores, levels = self.scores, self.scores.levels[child]
        parents = np.flatnonzero(self._allowed(child))
        whole, cells = parents | 1 << child, self.cells[parents] * levels
        pseudo_counts = scores.pseudo_counts(cells)
        # Only under K2 does the sum over a set depend on the child, through its levels.
        margins = self._sum(
            parents, pseudo_counts * levels, levels if scores.criterion == "k2" else 1
        )
        own = np.full(len(self.sets), -np.inf)
        own[parents] = self._sum(whole, pseudo_counts, 1) - margins
        own[parents] -= scores.cost * n_parameters(cells, levels)
        return own

    def _allowed(self, child: int) -> Array:
        bits = 1 << np.arange(self.scores.n_nodes)
        required = bits[self.constraints.required[:, child]].sum()
        optional = bits[self.constraints.optional[:, child]].sum()
        most_cells = self.scores.most_cells(child, np.flatnonzero(bits & required).tolist())
        return np.asarray(
            (self.sets & ~optional == required)
            & (self.sizes <= self.constraints.max_parents)
            & ((self.cells * self.scores.levels[child] <= most_cells) | (self.sets == required))
        )

    def _sum(self, sets: Indices, pseudo_counts: Floats, kind: float) -> Floats:
        if kind not in self._sums:
            self._sums[kind] = np.full(len(self.sets), np.nan)
        sums, nodes = self._sums[kind], np.arange(self.scores.n_nodes)
        new = np.isnan(sums[sets])
        for size in np.unique(self.sizes[sets[new]]):
            alike = np.flatnonzero(new & (self.sizes[sets] == size))
            for some in np.split(alike, range(_SETS_AT_ONCE, len(alike), _SETS_AT_ONCE)):
                members = np.nonzero(sets[some, None] >> nodes & 1)[1].reshape(len(some), size)
                sums[sets[some]] = self.scores.sums(members, pseudo_counts[some])
                self.report(f"exact search: {np.count_nonzero(~np.isnan(sums))} tables counted")
        return sums[sets]


def _subset_maxima(values: Floats) -> Floats:
    """Replaces the value of each set by the greatest among its subsets."""
    for node in range(len(values).bit_length() - 1):
        halves = values.reshape(-1, 2, 1 << node)
        np.maximum(halves[:, 0], halves[:, 1], out=halves[:, 1])
    return values
