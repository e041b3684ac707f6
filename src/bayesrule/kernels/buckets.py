"""Bucket elimination in NumPy, on logs, for rows that share their observed variables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

import numpy as np

from bayesrule.kernels.types import Array, Floats, Indices


class Table(NamedTuple):
    scope: tuple[int, ...]
    cells: Indices  # Where its values are among all the tables': an axis a variable, then copies.


@dataclass(eq=False)
class Factor:
    """``logs`` has an axis for each variable of the scope, then copies, then rows."""

    scope: tuple[int, ...]
    logs: Floats
    cells: Indices | None = None  # Of a table: where its values came from.
    # Of a message: the bucket, evidence first.
    inputs: list["Factor"] = field(default_factory=list)

    def over(self, scope: Sequence[int]) -> Floats:
        """A view that broadcasts against a wider scope, which is ascending like this one."""
        return np.expand_dims(self.logs, [i for i, v in enumerate(scope) if v not in self.scope])


def bucket_cells(
    scopes: Sequence[Sequence[int]], levels: Sequence[int], order: Sequence[int]
) -> int:
    """The cells of all the tables that eliminating in this order sums over."""
    rank = {variable: place for place, variable in enumerate(order)}
    buckets: dict[int, set[int]] = {variable: set() for variable in order}

    def put(scope: set[int]) -> None:
        if waiting := scope & rank.keys():
            buckets[min(waiting, key=rank.__getitem__)] |= scope

    for scope in scopes:
        put(set(scope))
    total = 0
    for variable, joint in buckets.items():
        total += prod(levels[v] for v in joint) if joint else 0
        put(joint - {variable})
    return total


def read_table(table: Table, logs: Floats, codes: Indices, observed: Array) -> Factor:
    """The table at each row's observed states."""
    known = [i for i, v in enumerate(table.scope) if observed[v]]
    free = sorted((v, i) for i, v in enumerate(table.scope) if not observed[v])
    cells = table.cells.transpose(*(i for _, i in free), -1, *known)
    states: list[Indices | None] = [codes[:, table.scope[i]] for i in known]
    cells = cells[(..., *(states or [None]))]
    return Factor(tuple(v for v, _ in free), logs[cells], cells)


def eliminate(
    factors: list[Factor],
    codes: Indices,
    levels: Sequence[int],
    order: Sequence[int],
    target: int,
    maximise: bool,
) -> Factor:
    """Remove the variables of ``order`` in turn. The result's scope is the target, or nothing."""
    rank = {variable: place for place, variable in enumerate(order)}
    buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

    def put(factor: Factor) -> None:
        places = (rank[v] for v in factor.scope if v != target)
        buckets[min(places, default=len(order))].append(factor)

    def evidence(variable: int) -> Factor:
        own, states = codes[:, variable], np.arange(levels[variable])[:, None, None]
        return Factor((variable,), np.where((own == states) | (own == len(states)), 0, -np.inf))

    for factor in factors:
        put(factor)
    for variable, bucket in zip(order, buckets, strict=False):
        if bucket:
            inputs = [evidence(variable), *bucket]
            joint = _product(inputs)
            axis = joint.scope.index(variable)
            logs = joint.logs.max(axis) if maximise else _log_sum(joint.logs, axis)
            put(Factor(tuple(v for v in joint.scope if v != variable), logs, inputs=inputs))
    one = Factor((), np.zeros((1, len(codes))))
    return _product([one if target < 0 else evidence(target), *buckets[-1]])


def distribute(result: Factor, mass: Floats, maximise: bool) -> Iterator[tuple[Factor, Floats]]:
    """Split each row's mass over the cells of the evidence and the tables behind a scalar result:
    by their posterior, or all to the most probable."""
    pending = [(factor, mass) for factor in result.inputs[1:]]
    while pending:
        factor, mass = pending.pop()
        if not factor.inputs:
            yield factor, mass
            continue
        joint = _product(factor.inputs)
        axis = joint.scope.index(factor.inputs[0].scope[0])
        if maximise:
            shares = np.zeros(joint.logs.shape)
            np.put_along_axis(shares, joint.logs.argmax(axis, keepdims=True), 1, axis)
        else:
            shares = np.exp(joint.logs - np.maximum(factor.over(joint.scope), -1e300))
        shares *= np.expand_dims(mass, axis)
        for each in factor.inputs:
            others = tuple(i for i, v in enumerate(joint.scope) if v not in each.scope)
            pending.append((each, shares.sum(others)))


def _product(factors: list[Factor]) -> Factor:
    scope = tuple(sorted({v for factor in factors for v in factor.scope}))
    views = sorted((factor.over(scope) for factor in factors), key=np.size)
    return Factor(scope, sum(views[1:], views[0]), inputs=factors)


def _log_sum(logs: Floats, axis: int) -> Floats:
    top = np.maximum(logs.max(axis, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.exp(logs - top).sum(axis)) + top.squeeze(axis))
