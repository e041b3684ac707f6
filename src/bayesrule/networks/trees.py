"""Structures that follow from the mutual information between pairs of columns."""

import numpy as np

from bayesrule.kernels.types import Floats
from bayesrule.networks.constraints import Constraints, parents_in
from bayesrule.networks.graph import Parents

_MOST_ROOTS = 32


def spanning_tree(information: Floats, constraints: Constraints | None = None) -> Parents:
    """The maximum spanning tree, rooted at the first column.

    Required and forbidden edges have a direction, so with any of them the tree is grown greedily
    from several roots, and the best is kept. A node with required parents has just those.
    """
    if (d := len(information)) == 0:
        return ()
    required, optional, limit = constraints or Constraints.of((), (), None, range(d))
    weights = np.where(optional & ~required.any(axis=0) & (limit > 0), _rounded(information), -1)
    weights[required] = np.inf
    is_free = np.count_nonzero(optional) == d * (d - 1)
    roots = np.flatnonzero(~required.any(axis=0))
    if not is_free:  # A good root has few ways in, or edges that must lead out.
        roots = roots[np.lexsort((optional.sum(axis=0)[roots], ~required[roots].any(axis=1)))]
    trees = [_grow(weights, root) for root in roots[: 1 if is_free else _MOST_ROOTS]]
    return parents_in(max(trees, key=lambda edges: round(information[edges].sum(), 10)))


def k_dependence(class_information: Floats, information: Floats, k: int) -> Parents:
    """Columns by falling information on the class, each under its best k earlier ones."""
    order = np.argsort(-_rounded(class_information), kind="stable")
    parents: list[tuple[int, ...]] = [()] * len(order)
    for place, child in enumerate(order):
        earlier = np.sort(order[:place])
        best = np.argsort(-_rounded(information[child, earlier]), kind="stable")[:k]
        parents[child] = tuple(np.sort(earlier[best]).tolist())
    return tuple(parents)


def _grow(weights: Floats, root: int) -> Floats:
    """Prim's algorithm. An infinite weight is a required edge, and a negative one is forbidden."""
    d = len(weights)
    edges = np.isinf(weights)
    waiting = edges.sum(axis=0)
    best, source, placed = np.full(d, -1.0), np.zeros(d, np.intp), np.zeros(d, bool)
    node = root
    for _ in range(d):
        placed[node] = True
        if best[node] >= 0:
            edges[source[node], node] = True
        waiting -= np.isinf(weights[node])
        better = weights[node] > best
        best[better], source[better] = weights[node, better], node
        node = int(np.argmax(np.where(placed | (waiting > 0), -2, best)))
    return edges


def _rounded(information: Floats) -> Floats:
    """So that ties fall to column order, however the counts were summed."""
    return np.round(np.maximum(information, 0), 12)
