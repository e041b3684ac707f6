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
        self._ancestors = np.eye(d, dtype=bool)  # A row for each node, which counts as its own.
        self._own = np.zeros(d)
        self._gains = np.zeros((d, d))  # From adding the edge, or from removing it.
        self._stale = set(range(d))
        self._cache: dict[tuple[int, ...], Floats] = {}  # By a node and its parents.
        self.go_to(constraints.required)

    def go_to(self, edges: Array) -> None:
        self._stale.update(np.flatnonzero((edges != self.edges).any(axis=0)).tolist())
        self.edges = edges.copy()
        self._retrace(topological_order(parents_in(edges)))

    def score(self) -> float:
        self._refresh()
        return float(self._own.sum())

    def best_move(self, tabu: deque[Move] | None = None, to_beat: float = 0) -> Move | None:
        """Ties go to the earliest columns. A move on the edge of a tabu one must gain more than
        ``to_beat``."""
        self._refresh()
        tolerance, gains, d = self.scores.tolerance, self._gains, len(self.edges)
        toggles = np.where(self._ancestors, -np.inf, gains)
        reversible = self.edges.copy()
        for parent, child, _, _ in tabu or ():
            for cell in (parent, child), (child, parent):
                if toggles[cell] <= to_beat + tolerance:
                    toggles[cell] = -np.inf
            if gains[parent, child] + gains[child, parent] <= to_beat + tolerance:
                reversible[parent, child] = reversible[child, parent] = False
        top = toggles.max()

        parents, children = np.divmod(reversible.ravel().nonzero()[0], d)
        reversals = gains[parents, children] + gains[children, parents]
        [better] = (reversals > top + tolerance).nonzero()
        if len(better) and len(
            legal := better[self._is_only_path(parents[better], children[better])]
        ):
            best = legal[(reversals[legal] >= reversals[legal].max() - tolerance).argmax()]
            return Move(int(parents[best]), int(children[best]), True, reversals[best])
        parent, child = divmod(int((toggles >= top - tolerance).argmax()), d)
        return None if top == -np.inf else Move(parent, child, False, top)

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
        return np.asarray((self.edges[parents] & self._ancestors[children]).sum(axis=1) == 1)

    def _toggle(self, parent: int, child: int) -> None:
        self.edges[parent, child] ^= True
        self._stale.add(child)
        [below] = self._ancestors[:, child].nonzero()
        if self.edges[parent, child]:
            self._ancestors[below] |= self._ancestors[parent]
        else:  # A node has fewer ancestors than any of its descendants.
            self._retrace(below[self._ancestors[below].sum(axis=1).argsort()].tolist())

    def _retrace(self, parents_first: list[int]) -> None:
        for node in parents_first:
            self._ancestors[node] = np.logical_or.reduce(self._ancestors[self.edges[:, node]])
            self._ancestors[node, node] = True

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
