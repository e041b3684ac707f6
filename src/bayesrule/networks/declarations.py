"""A network as a file or a caller declares it, by names, and the checks that it must pass."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from bayesrule.kernels.types import Floats, Indices
from bayesrule.networks.graph import CycleError, topological_order

MOST_CELLS = 2**24
MOST_PARENTS = 30


class Node(NamedTuple):
    name: str
    states: Sequence[Any]
    parents: Sequence[str]
    table: Floats  # An axis for each parent, then the node's own.


class Declarations:
    """Collects variables, then their tables. Errors name the source and line, if there are any."""

    def __init__(self, source: str = "") -> None:
        self.source = source
        self.states: dict[str, Sequence[Any]] = {}
        self._nodes: dict[str, Node] = {}
        self._lines: dict[str, int] = {}
        self._n_cells = 0

    def error(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.source}, line {line}: {problem}" if self.source else problem)

    def add_variable(self, name: str, states: Sequence[Any], line: int = 0) -> None:
        if name in self.states:
            raise self.error(line, f"the variable {name!r} is declared twice")
        if len(states) == 0:
            raise self.error(line, f"the variable {name!r} has no states")
        if len(set(states)) < len(states):
            [(state, _)] = Counter(states).most_common(1)
            raise self.error(line, f"the variable {name!r} lists the state {state!r} twice")
        self.states[name], self._lines[name] = states, line

    def shape(self, name: str, parents: Sequence[str], line: int = 0) -> tuple[int, ...]:
        """The shape of a table that is about to be added."""
        family = [*parents, name]
        if unknown := [each for each in family if each not in self.states]:
            raise self.error(line, f"{unknown[0]!r} is not a declared variable")
        if name in self._nodes:
            raise self.error(line, f"{name!r} has a second table")
        if len(set(parents)) < len(parents):
            raise self.error(line, f"{name!r} has the same parent twice")
        shape = tuple(len(self.states[each]) for each in family)
        if len(parents) > MOST_PARENTS or self._n_cells + prod(shape) > MOST_CELLS:
            raise self.error(
                line,
                f"the table of {name!r} is too large: a node may have {MOST_PARENTS} parents, "
                f"and a network {MOST_CELLS} probabilities",
            )
        return shape

    def numbers(self, words: Sequence[str], count: int, name: str, line: int) -> list[float]:
        """Reads ``count`` of a table's probabilities."""
        try:
            values = [*map(float, words)]
        except ValueError as error:
            raise self.error(line, f"in the table of {name!r}, {error}") from None
        if len(values) != count:
            problem = f"expected {count} probabilities for {name!r}, but found {len(values)}"
            raise self.error(line, problem)
        return values

    def add_table(
        self,
        name: str,
        parents: Sequence[str],
        table: Floats,
        line: int = 0,
        row_lines: Indices | None = None,
    ) -> None:
        """Rows that miss 1 by rounding are scaled to it."""
        with np.errstate(all="ignore"):
            sums = table.sum(axis=-1, keepdims=True)
        errors = abs(sums - 1)
        is_close = table.min() >= 0 and errors.max() < 0.001
        if not is_close and not (fine := _sums_to_one(table)).all():
            row = np.unravel_index(fine.argmin(), fine.shape)
            pairs = (f"{p} = {self.states[p][int(i)]}" for p, i in zip(parents, row, strict=True))
            given = f" given {', '.join(pairs)}" if parents else ""
            raise self.error(
                line if row_lines is None else row_lines[row],
                f"the probabilities of {name!r}{given} must be at least 0 and sum to 1, but are "
                f"{np.array2string(table[row], separator=', ', threshold=12)}",
            )
        table = table / np.where(errors > 1e-14, sums, 1)
        self._nodes[name], self._lines[name] = Node(name, self.states[name], parents, table), line
        self._n_cells += table.size

    def finish(self) -> list[Node]:
        """The nodes, in the order of their variables."""
        if not self.states:
            raise self.error(1, "no variable is declared")
        if bare := [name for name in self.states if name not in self._nodes]:
            raise self.error(self._lines[bare[0]], f"the variable {bare[0]!r} has no table")
        index = {name: j for j, name in enumerate(self.states)}
        nodes = [self._nodes[name] for name in index]
        try:
            topological_order(tuple(tuple(index[p] for p in n.parents) for n in nodes), [*index])
        except CycleError as error:
            raise self.error(self._lines[nodes[error.node].name], str(error)) from None
        return nodes


def declare(
    states: Mapping[str, Sequence[Any]],
    tables: Mapping[str, Any],
    parents: Mapping[str, Sequence[str]],
) -> list[Node]:
    """The nodes that a caller's mappings describe."""
    declared = Declarations()
    for name, own in states.items():
        if not isinstance(name, str) or isinstance(own, str) or np.ndim(own) != 1:
            raise ValueError(f"states must map names to lists of states, not {name!r} to {own!r}")
        declared.add_variable(name, [*own])
    if strangers := [name for name in parents if name not in states]:
        raise ValueError(f"{strangers[0]!r} is not a declared variable")
    for name, values in tables.items():
        given = parents.get(name, ())
        given = [given] if isinstance(given, str) else [*given]
        shape, table = declared.shape(name, given), np.array(values, np.float64)
        if table.shape != shape:
            raise ValueError(
                f"the table of {name!r} has shape {table.shape}, but needs {shape}: an axis for "
                f"each of {[*given, name]}"
            )
        declared.add_table(name, given, table)
    return declared.finish()


def _sums_to_one(table: Floats) -> Indices:
    """For each row: to within the rounding of its entries to two decimals, or else three."""
    in_range = (table >= 0) & (table <= 1.001)
    table = np.where(in_range, table, 0)
    half_unit = np.where((np.round(table, 2) == table).all(axis=-1), 0.005, 0.0005)
    tolerance = np.clip(half_unit * table.shape[-1] - 1e-9, 0.0011, 0.05)
    return np.asarray(in_range.all(axis=-1) & (abs(table.sum(axis=-1) - 1) <= tolerance))
