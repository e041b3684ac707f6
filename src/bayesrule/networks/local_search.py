"""Hill climbing and tabu search, by adding, removing and reversing one edge at a time."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesrule.kernels.types import Array, Floats
from bayesrule.networks.constraints import Constraints, parents_in
from bayesrule.networks.graph import Parents, topological_order
from bayesrule.networks.scores import Scores

# How many steps a changed edge stays as it is, and how many may pass without a better graph.
_TENURE, _PATIENCE = 10, 20

_FAMILIES_AT_ONCE = 2**14


class Move(NamedTuple):
    parent: int
    child: int
    reverses: bool  # Otherwise it adds the edge, or removes it.
    gain: float


def hill_climbing(
    scores: Scores, constraints: Constraints, report: Callable[[str], None]
) -> Parents:
    """Take the best move until none improves the score."""
    walk = Walk(scores, constraints)
    while (move := walk.best_move()) and move.gain > scores.tolerance:
        walk.make(move)
        report(f"hill climbing: {np.count_nonzero(walk.edges)} edges")
    return parents_in(walk.edges)


def tabu_search(
    scores: Scores,
    constraints: Constraints,
    n_restarts: int,
    random: np.random.Generator,
    report: Callable[[str], None],
) -> Parents:
    """Walk on past local optima, then start again from a shaken copy of the best graph."""
    walk = Walk(scores, constraints)
    best_score, best = walk.score(), walk.edges.copy()
    for restart in range(n_restarts + 1):
        if restart:
            walk.go_to(best)
            walk.shake(scores.n_nodes // 2, random)
        recent: deque[Move] = deque(maxlen=_TENURE)
        peak, patience = walk.score(), _PATIENCE
        while patience and (move := walk.best_move(recent, peak - walk.score())):
            walk.make(move)
            recent.append(move)
            score, patience = walk.score(), patience - 1
            if score > peak + scores.tolerance:
                peak, patience = score, _PATIENCE
            if score > best_score + scores.tolerance:
                best_score, best = score, walk.edges.copy()
            report(f"tabu search, run {restart + 1} of {n_restarts + 1}: score {best_score:.1f}")
    return parents_in(best)


class Walk:
    """A graph, and what each move from it would gain. Matrices are parents by children."""

    def __init__(self, scores: Scores, constraints: Constraints) -> None:
        self.scores, self.constraints = scores, constraints
        d = scores.n_nodes
        self.edges = np.zeros((d, d), bool)
        self._reaches = np.eye(d, dtype=bool)  # Whether a path, if only an empty one, leads there.
        self._own = np.zeros(d)
        self._gains = np.zeros((d, d))  # From adding the edge, or from removing it.
        self._stale = set(range(d))
        self._cache: dict[tuple[int, ...], Floats] = {}  # By a node and its parents.
        self.go_to(constraints.required)

    def go_to(self, edges: Array) -> None:
        self._stale.update(np.flatnonzero((edges != self.edges).any(axis=0)).tolist())
        self.edges = edges.copy()
        self._retrace(topological_order(parents_in(edges))[::-1])

    def score(self) -> float:
        self._refresh()
        return float(self._own.sum())

    def best_move(self, tabu: deque[Move] | None = None, to_beat: float = 0) -> Move | None:
        """Ties go to the earliest columns. A move on the edge of a tabu one must gain more than
        ``to_beat``."""
        self._refresh()
        tolerance = self.scores.tolerance
        toggles = np.where(self._reaches.T, -np.inf, self._gains)
        parents, children = np.divmod(self.edges.ravel().nonzero()[0], len(self.edges))
        # A reversal's gain takes the place of the opposite edge, which cannot be added.
        reversals = self._gains[parents, children] + self._gains[children, parents]
        toggles[children, parents] = np.where(
            self._is_only_path(parents, children), reversals, -np.inf
        )
        for move in tabu or ():
            for cell in (move.parent, move.child), (move.child, move.parent):
                if toggles[cell] <= to_beat + tolerance:
                    toggles[cell] = -np.inf
        if (top := toggles.max()) == -np.inf:
            return None
        i, j = divmod(int((toggles >= top - tolerance).argmax()), len(toggles))
        return Move(j, i, True, top) if self.edges[j, i] else Move(i, j, False, top)

    def make(self, move: Move) -> None:
        self._toggle(move.parent, move.child)
        if move.reverses:
            self._toggle(move.child, move.parent)

    def shake(self, n_moves: int, random: np.random.Generator) -> None:
        """Remove or reverse some edges at random."""
        free = np.argwhere(self.edges & self.constraints.optional)
        for parent, child in random.permutation(free)[:n_moves].tolist():
            others = self.edges[:, parent].nonzero()[0].tolist()
            can_reverse = (
                self.constraints.optional[child, parent]
                and len(others) < self.constraints.max_parents
                and self.scores.cells([*others, child, parent])
                <= self.scores.most_cells(parent, ())
                and self._is_only_path([parent], [child])[0]
            )
            self.make(Move(parent, child, random.random() < 0.5 and can_reverse, 0))

    def _is_only_path(self, parents: Array | list[int], children: Array | list[int]) -> Array:
        return np.asarray((self.edges[parents] & self._reaches.T[children]).sum(axis=1) == 1)

    def _toggle(self, parent: int, child: int) -> None:
        self.edges[parent, child] ^= True
        self._stale.add(child)
        above = self._reaches[:, parent].nonzero()[0]
        if self.edges[parent, child]:
            self._reaches[above] |= self._reaches[child]
        else:  # A node reaches fewer nodes than any of its ancestors does.
            self._retrace(above[np.argsort(self._reaches[above].sum(axis=1))].tolist())

    def _retrace(self, children_first: list[int]) -> None:
        for node in children_first:
            self._reaches[node] = np.logical_or.reduce(self._reaches[self.edges[node]])
            self._reaches[node, node] = True

    def _refresh(self) -> None:
        if not self._stale:
            return
        keys = [(child, *self.edges[:, child].nonzero()[0].tolist()) for child in self._stale]
        new = [key for key in keys if key not in self._cache]
        step = _FAMILIES_AT_ONCE // len(self.edges) + 1
        for first in range(0, len(new), step):
            some = new[first : first + step]
            changes = [
                (child, parents, self._changeable(child, parents)) for child, *parents in some
            ]
            self._cache.update(zip(some, self.scores.of_changes(changes), strict=True))
        for key in keys:
            child, after = key[0], self._cache[key]
            self._own[child], self._gains[:, child] = after[child], after - after[child]
        self._stale.clear()

    def _changeable(self, child: int, parents: list[int]) -> Array:
        optional = self.constraints.optional[:, child]
        has_room = len(parents) < self.constraints.max_parents
        return optional if has_room else optional & self.edges[:, child]
