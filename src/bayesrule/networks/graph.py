"""Directed acyclic graphs over the nodes 0 to d - 1, given as each node's parents."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

Parents: TypeAlias = tuple[tuple[int, ...], ...]


class CycleError(ValueError):
    """The edges hold a cycle. ``node`` is on it."""

    def __init__(self, message: str, node: int = 0) -> None:
        super().__init__(message)
        self.node = node


def parents_from(edges: Iterable[tuple[int, int]], n_nodes: int) -> Parents:
    """Each node's parents, in the order of the edges."""
    parents: list[dict[int, None]] = [{} for _ in range(n_nodes)]
    for parent, child in edges:
        parents[child][parent] = None
    return tuple(map(tuple, parents))


def edges_of(parents: Parents) -> list[tuple[int, int]]:
    return [(parent, child) for child, own in enumerate(parents) for parent in own]


def children_of(parents: Parents) -> Parents:
    return parents_from(((child, parent) for parent, child in edges_of(parents)), len(parents))


def topological_order(parents: Parents, names: Sequence[object] | None = None) -> list[int]:
    """Parents before children. Raises a CycleError that spells out a cycle, if there is one."""
    children, waiting = children_of(parents), [len(own) for own in parents]
    order = [node for node, count in enumerate(waiting) if count == 0]
    for node in order:
        for child in children[node]:
            waiting[child] -= 1
            if waiting[child] == 0:
                order.append(child)
    if len(order) == len(parents):
        return order
    # Every node that is left has a parent that is left, so a walk upwards must come round.
    node, place = next(v for v, count in enumerate(waiting) if count), dict[int, int]()
    while node not in place:
        place[node] = len(place)
        node = next(parent for parent in parents[node] if waiting[parent])
    cycle = [node, *reversed([*place][place[node] :])]
    path = " -> ".join(repr(v if names is None else names[v]) for v in cycle)
    raise CycleError(f"the edges form a cycle: {path}. Remove one of them", node)


def with_ancestors(parents: Parents, nodes: Iterable[int]) -> set[int]:
    found, pending = set(), [*nodes]
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += parents[node]
    return found


def markov_blanket(parents: Parents, node: int) -> list[int]:
    """The node's parents, its children and their other parents."""
    families = [(*own, child) for child, own in enumerate(parents)]
    return sorted({v for family in families if node in family for v in family} - {node})


def d_separated(parents: Parents, first: set[int], second: set[int], given: set[int]) -> bool:
    """Whether ``given`` cuts the two sets apart in the moral graph of all their ancestors."""
    families: dict[int, list[tuple[int, ...]]] = {}  # Those that each node is in.
    for child in with_ancestors(parents, first | second | given):
        for node in (family := (child, *parents[child])):
            families.setdefault(node, []).append(family)
    reached, pending = set(given), [*first]
    while pending and pending[-1] not in second:
        if (node := pending.pop()) not in reached:
            reached.add(node)
            for family in families[node]:
                pending += family
    return not pending
