"""A Bayesian network's graph, in layers from causes down to effects (after Sugiyama)."""

from collections import defaultdict
from collections.abc import Hashable
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from matplotlib.transforms import offset_copy
from scipy.optimize import isotonic_regression

from bayesrule.columns.column import as_text
from bayesrule.plot.style import GREY, INK, axes, colours, literal, tint

Edge = tuple[Hashable, Hashable]

_SWEEPS = 12
_FONT_SIZE = 9.0
_LETTER, _LAYER = 0.075, 0.62  # The width of a letter and the height of a layer, in inches.


class _Bend(NamedTuple):
    """Where an edge passes through a layer."""

    edge: Edge
    layer: int


def network(model: Any, *, ax: Axes | None = None) -> Axes:
    """The graph of a ``BayesianNetwork``, or of a classifier's ``network_``.

    A classifier's class node is coloured, and where it is a parent of every column, its edges are
    faint, so that those among the columns stand out.
    """
    model = getattr(model, "best_", model)
    graph = getattr(model, "network_", model)
    if not hasattr(graph, "edges_"):
        raise ValueError(f"{type(model).__name__} has no graph, or is not fitted")
    nodes, edges = [*graph.nodes_], [*graph.edges_]
    target = None if graph is model else nodes[-1]
    faint = [edge for edge in edges if edge[0] == target]
    faint = faint if len(faint) == len(nodes) - 1 < len(edges) else []
    places, routes = _layout(nodes, edges, straight=faint)

    corners = np.array([*places.values()])
    half_widths = np.array([_width(node) / 2 for node in places])
    left, right = (corners[:, 0] - half_widths).min(), (corners[:, 0] + half_widths).max()
    bottom, top = corners[:, 1].min() - _LAYER / 2, _LAYER / 2
    ax = axes(ax, (max(right - left, 2) + 0.1, top - bottom + 0.1))
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_axis_off()
    figure: Any = ax.figure
    room = np.array(ax.bbox.size) / figure.dpi / (right - left, top - bottom)
    scale = min(1.0, 1.25 * room.min())

    [accent] = colours(1)
    for node in nodes:
        face, ink = (accent, "white") if node == target else (tint(accent, 0.1), INK)
        box = {"boxstyle": "round,pad=0.35", "facecolor": face, "edgecolor": accent, "lw": 0.8}
        font: dict[str, Any] = {"fontsize": _FONT_SIZE * scale, "color": ink}
        ax.text(*places[node], literal(node), bbox=box, ha="center", va="center", zorder=3, **font)
    # Edges are raised by half a label, which is set in points, so that their heads meet its top.
    raised = offset_copy(ax.transData, figure, y=0.85 * _FONT_SIZE * scale, units="points")
    for edge, route in routes.items():
        points = np.array([places[stop] for stop in route])
        points[0, 1] -= 1.5 * _FONT_SIZE * scale / 72 / room[1]
        colour, order = (tint(GREY, 0.35), 1) if edge in faint else (tint(INK, 0.75), 2)
        arrow = FancyArrowPatch(path=_curve(points), arrowstyle="-|>", mutation_scale=9 * scale)
        ax.add_patch(arrow).set(transform=raised, color=colour, zorder=order, linewidth=0.9 * scale)
    return ax


def _curve(points: Any) -> Path:
    vertices = [points[0]]
    for start, end in pairwise(points):
        pull = np.array([0, 0.45 * (end[1] - start[1])])
        vertices += [start + pull, end - pull, end]
    return Path(vertices, [Path.MOVETO] + [Path.CURVE4] * (len(vertices) - 1))


def _layout(
    nodes: list[Hashable], edges: list[Edge], straight: list[Edge]
) -> tuple[dict[Hashable, tuple[float, float]], dict[Edge, list[Hashable]]]:
    """The place of each node and bend in inches, and the stops along each edge."""
    depth = _depths(nodes, edges)
    routes: dict[Edge, list[Hashable]] = {}
    for edge in edges:
        between = () if edge in straight else range(depth[edge[0]] + 1, depth[edge[1]])
        bends = [_Bend(edge, layer) for layer in between]
        depth |= {bend: bend.layer for bend in bends}
        routes[edge] = [edge[0], *bends, edge[1]]
    above, below = defaultdict[Hashable, list[Hashable]](list), defaultdict(list)
    for route in routes.values():
        for upper, lower in pairwise(route):
            if depth[lower] == depth[upper] + 1:
                above[lower].append(upper)
                below[upper].append(lower)

    layers = [[stop for stop in depth if depth[stop] == d] for d in range(max(depth.values()) + 1)]
    x = dict.fromkeys(depth, 0.0)
    for sweep in range(_SWEEPS):
        # Each layer moves under its parents, or over its children, and at last between both.
        pulls = [above, below] if sweep >= _SWEEPS - 3 else [below if sweep % 2 else above]
        for layer in layers[:: -1 if sweep % 2 else 1]:
            wanted = {
                stop: float(
                    np.mean([x[other] for pull in pulls for other in pull[stop]] or x[stop])
                )
                for stop in layer
            }
            layer.sort(key=wanted.__getitem__)
            x |= _spread(layer, wanted)
    return {stop: (x[stop], -depth[stop] * _LAYER) for stop in depth}, routes


def _depths(nodes: list[Hashable], edges: list[Edge]) -> dict[Hashable, int]:
    """The longest path from a root; but a root stands just above its first child."""
    parents: dict[Hashable, list[Hashable]] = {node: [] for node in nodes}
    for parent, child in edges:
        parents[child].append(parent)
    depth: dict[Hashable, int] = {}
    for node in TopologicalSorter(parents).static_order():
        depth[node] = max((depth[parent] + 1 for parent in parents[node]), default=0)
    for node in nodes:
        if not parents[node]:
            depth[node] = min((depth[c] - 1 for parent, c in edges if parent == node), default=0)
    return depth


def _spread(layer: list[Hashable], wanted: dict[Hashable, float]) -> dict[Hashable, float]:
    """The places nearest to those wanted at which the stops, in this order, do not overlap."""
    widths = np.array([*map(_width, layer)])
    packed = widths.cumsum() - widths / 2
    shifts = isotonic_regression(np.array([wanted[stop] for stop in layer]) - packed).x
    return dict(zip(layer, packed + shifts, strict=True))


def _width(stop: Hashable) -> float:
    return 0.1 if isinstance(stop, _Bend) else _LETTER * len(as_text(stop)) + 0.3
