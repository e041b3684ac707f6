"""The names of a network's nodes and states, and how users' values translate to their codes."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from bayesrule.columns.binning import binned, read_bins
from bayesrule.columns.categories import is_text, positions
from bayesrule.columns.column import Column, Dictionary, as_text, dictionary
from bayesrule.columns.frames import library_of
from bayesrule.columns.schema import Schema, column_positions, learn_schema
from bayesrule.columns.table import Table, read_table
from bayesrule.columns.targets import Targets
from bayesrule.kernels.rows import Coding, Kind, Rows
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.networks.declarations import Node
from bayesrule.networks.joint import JointTables


class Findings(NamedTuple):
    """Evidence as the kernels read it."""

    rows: Rows
    codings: Sequence[Coding]
    nodes: list[int]  # of each column; a lone column of gaps has none
    is_single: bool


def node_schema(table: Table, targets: Targets, bins: Any, threads: int) -> Schema:
    """Columns of fractions are binned, like any that ``bins`` names. The rest are categories."""
    named = column_positions([*bins], table, "bins") if isinstance(bins, Mapping) else []
    if isinstance(bins, list | tuple):
        named = [j for j, own in enumerate(bins) if own is not None]
    whole = [
        j
        for j in range(table.n_columns)
        if j not in named and not _has_fractions(table.column(j), targets.weights)
    ]
    schema = learn_schema(table, whole, targets.weights, threads)
    return binned(schema, read_bins(bins, schema), table, targets, threads)


def with_class_node(schema: Schema, classes: Array, name: str | None) -> Schema:
    names = schema.names or tuple(f"x{j}" for j in range(schema.n_columns))
    name = name or "class"
    while name in names:
        name += "_"
    return Schema((*names, name), (*schema.categories, classes), (*schema.cuts, None))


def node_position(schema: Schema, node: Any) -> int:
    if schema.names is not None and isinstance(node, str) and node in schema.names:
        return schema.names.index(node)
    if isinstance(node, Integral) and 0 <= int(node) < schema.n_columns:
        return int(node)
    raise ValueError(f"{node!r} is not a node. The nodes are {_some(node_names(schema))}")


def node_positions(schema: Schema, nodes: Any) -> set[int]:
    """Of one node, a collection of them, or None."""
    listed = [] if nodes is None else [nodes] if isinstance(nodes, str | Integral) else nodes
    return {node_position(schema, node) for node in listed}


def edge_positions(schema: Schema, edges: Any, parameter: str) -> list[tuple[int, int]]:
    try:
        pairs = [
            () if isinstance(edge, str) else (*edge,) for edge in (() if edges is None else edges)
        ]
    except TypeError:
        pairs = [()]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"{parameter} must be a list of (parent, child) pairs, not {edges!r}")
    return [(node_position(schema, a), node_position(schema, b)) for a, b in pairs]


def node_names(schema: Schema) -> list[str | int]:
    return [schema.name(j) for j in range(schema.n_columns)]


def states_of(schema: Schema, node: int) -> Array:
    """A node's categories, or the intervals of its bins."""
    categories, cuts = schema.categories[node], schema.cuts[node]
    if cuts is None:
        return np.empty(0) if categories is None else categories
    ends = [f"{cut:.6g}" for cut in cuts]
    if len(set(ends)) < len(ends):
        ends = [*map(repr, cuts.tolist())]
    return np.array([f"({a}, {b}]" for a, b in pairwise(["-inf", *ends, "inf"])], object)


def read_findings(schema: Schema, evidence: Any) -> Findings:
    """From None, a mapping by node, or a table with some of the nodes as columns."""
    if evidence is None or isinstance(evidence, Mapping) or _is_labelled_row(evidence):
        given = {} if evidence is None else {**evidence}
        nodes = [node_position(schema, name) for name in given]
        codes = [_code(schema, j, value) for j, value in zip(nodes, given.values(), strict=True)]
        codings = [Coding(Kind.CATEGORY, schema.codings[j].levels) for j in nodes]
        return Findings(Rows(np.array([codes or [-1]])), codings or [Coding()], nodes, True)
    table = read_table(evidence)
    if table.names is None or schema.names is None:
        return Findings(schema.rows(table), schema.codings, [*range(schema.n_columns)], False)
    present = set(table.names)
    nodes = [j for j, name in enumerate(schema.names) if name in present]
    if not nodes:
        raise ValueError(
            f"no column of the evidence is a node. The nodes are {_some(schema.names)}"
        )
    own = schema if len(nodes) == schema.n_columns else schema.select(nodes)
    return Findings(own.rows(table), own.codings, nodes, False)


def decoded(schema: Schema, codes: Indices, bins_as_numbers: bool = False) -> Any:
    """The values of ``codes`` (nodes by rows): a pandas frame where the nodes have names and
    pandas is installed, and otherwise an array."""
    values = [
        _inside_bins(cuts) if bins_as_numbers and cuts is not None else states_of(schema, j)
        for j, cuts in enumerate(schema.cuts)
    ]
    values = [own if len(own) else np.array([np.nan]) for own in values]
    if schema.names is None or not find_spec("pandas"):
        return np.stack([own[row] for own, row in zip(values, codes, strict=True)], axis=1)
    import pandas as pd

    columns = (
        pd.Categorical.from_codes(row, own, validate=False) if is_text(own) else own[row]
        for own, row in zip(values, codes, strict=True)
    )
    return pd.DataFrame(dict(zip(schema.names, columns, strict=True)), copy=False)


def from_nodes(nodes: Sequence[Node]) -> tuple[Schema, JointTables]:
    """Text keeps its order. Numbers and booleans are put in ascending order, as columns need."""
    index = {node.name: j for j, node in enumerate(nodes)}
    states = [_as_values(node.states) for node in nodes]
    for node, own in zip(nodes, states, strict=True):
        if len(set(own.tolist())) < len(node.states):
            raise ValueError(f"the states of {node.name!r} must differ, and not be None or NaN")
    parents = tuple(tuple(index[name] for name in node.parents) for node in nodes)
    joint = JointTables(parents, tuple(node.table for node in nodes))
    for j, own in enumerate(states):
        if not is_text(own) and np.any(own[1:] < own[:-1]):
            states[j], joint = np.sort(own), joint.with_states(j, np.argsort(own))
    return Schema(tuple(index), tuple(states), (None,) * len(nodes)), joint


def to_nodes(schema: Schema, joint: JointTables) -> list[Node]:
    """With every name and state as text. Nodes without states are left out."""
    names = [*map(str, node_names(schema))]
    return [
        Node(
            names[j],
            [*map(as_text, states_of(schema, j).tolist())],
            [names[parent] for parent in joint.parents[j]],
            joint.tables[j],
        )
        for j in sorted(joint.nodes)
    ]


def _has_fractions(column: Column, weights: Floats | None) -> bool:
    if isinstance(column, Dictionary) or column.dtype.kind != "f":
        return False
    return bool(np.any(column > np.floor(column), where=True if weights is None else weights > 0))


def _is_labelled_row(evidence: Any) -> bool:
    """One row of a pandas frame."""
    return library_of(evidence) is not None and hasattr(evidence, "keys") and evidence.ndim == 1


def _as_values(values: Sequence[Any]) -> Array:
    return dictionary(np.empty(0, np.int32), [*values]).values


def _code(schema: Schema, node: int, value: Any) -> int:
    """-1 for a missing value."""
    states, cuts = states_of(schema, node), schema.cuts[node]
    listed = states.tolist()
    if isinstance(value, str) and value in listed:
        return int(listed.index(value))
    if np.ndim(value) == 0:
        if len(values := _as_values([value])) == 0:
            return -1
        if cuts is not None and isinstance(value, Real) and np.isfinite(float(value)):
            return int(np.searchsorted(cuts, float(value)))
        if (code := positions(values, states)[0]) >= 0:
            return int(code)
    raise ValueError(
        f"{value!r} is not a state of {schema.name(node)!r}, whose states are {_some(listed)}"
    )


def _inside_bins(cuts: Floats) -> Floats:
    """A number in each bin: the middle, and half the mean width beyond the outer cuts."""
    if len(cuts) == 0:
        return np.zeros(1)
    width = np.ptp(cuts) / (len(cuts) - 1) if len(cuts) > 1 else max(abs(cuts[0]), 1)
    ends = np.concatenate([[cuts[0] - width], cuts, [cuts[-1] + width]])
    return np.asarray((ends[:-1] + ends[1:]) / 2)


def _some(values: Sequence[Any]) -> str:
    return ", ".join(map(repr, values[:20])) + (", ..." if len(values) > 20 else "")
