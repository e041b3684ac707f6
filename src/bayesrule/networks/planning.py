"""The order in which variables are summed out."""

import heapq
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from bayesrule.kernels.buckets import bucket_cells
from bayesrule.kernels.elimination import MOST_CELLS

# A plan this small is not worth a second attempt.
SMALL_PLAN = 2**14


class Plan(NamedTuple):
    order: tuple[int, ...]  # of all the variables
    cells: int  # in all the tables that it sums over


@lru_cache(maxsize=64)
def plan_elimination(
    scopes: tuple[tuple[int, ...], ...], levels: tuple[int, ...], kept: int = -1
) -> Plan:
    """The better of two greedy orders: smallest table first, and least weighted fill-in first."""

    def size(graph: list[set[int]], node: int) -> int:
        return prod(levels[v] for v in graph[node])

    def fill_in(graph: list[set[int]], node: int) -> int:
        around = graph[node]
        return sum(levels[a] * levels[b] for a in around for b in around - graph[a])

    def plan_by(cost: Callable[[list[set[int]], int], int]) -> Plan:
        order = _greedy_order(scopes, len(levels), kept, cost)
        return Plan((*order, *[kept] * (kept >= 0)), bucket_cells(scopes, levels, order))

    plan = plan_by(size)
    if SMALL_PLAN < plan.cells < 1000 * MOST_CELLS:
        return min(plan, plan_by(fill_in), key=lambda each: each.cells)
    return plan


def _greedy_order(
    scopes: Sequence[Sequence[int]], n: int, kept: int, cost: Callable[[list[set[int]], int], int]
) -> list[int]:
    # A node counts as its own neighbour. One with very many is not priced until few are left.
    graph = [{node} for node in range(n)]
    for scope in scopes:
        for node in scope:
            graph[node].update(scope)

    def price(node: int) -> tuple[int, int]:
        return (len(graph[node]), 0) if len(graph[node]) > 32 else (0, cost(graph, node))

    prices = {node: price(node) for node in range(n) if node != kept}
    heap = sorted((own, node) for node, own in prices.items())
    order = []
    while heap:
        own, node = heapq.heappop(heap)
        if prices.get(node) != own:
            continue
        order.append(node)
        del prices[node]
        around = graph[node] - {node}
        for other in around:
            graph[other] |= around
            graph[other].remove(node)
        for other in around - {kept}:
            prices[other] = price(other)
            heapq.heappush(heap, (prices[other], other))
    return order
