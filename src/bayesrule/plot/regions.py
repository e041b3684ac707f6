"""A classifier along one or two of its columns, with the others marginalised out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter

from bayesrule.columns.schema import column_positions
from bayesrule.columns.table import Table
from bayesrule.columns.targets import known_labels
from bayesrule.kernels.types import Array, Floats
from bayesrule.parameters import require_integer
from bayesrule.plot.style import GREY, INK, axes, colours, column_title, literal, tint

_MOST_POINTS = 3000


def decision_regions(
    clf: Any,
    X: Any = None,
    y: Any = None,
    *,
    columns: Sequence[str | int] = (0, 1),
    limits: Any = None,
    resolution: int = 400,
    ax: Axes | None = None,
) -> Axes:
    """The action that ``decide`` takes across a plane, with the reject band hatched.

    Parameters
    ----------
    clf : fitted classifier
    X, y : rows and their labels, optional
        Drawn as points; a sample of them, if there are many.
    columns : two names or positions
        Numeric columns. Any others are taken as missing.
    limits : ((left, right), (bottom, top)), optional
        The default is the range of X, or of a sample from the model.
    resolution : int
        Grid points along each side.
    """
    require_integer("resolution", resolution, 2)
    chosen = _numeric_columns(clf, columns, 2)
    across, up = _grids(clf, X, chosen, limits, resolution)
    grid = _rows_with(clf, chosen, [each.ravel() for each in np.meshgrid(across, up)])
    actions = clf.decide(grid).action.reshape(resolution, resolution)

    ax, styles, handles = axes(ax), _action_styles(clf), []
    for action in np.unique(actions):
        style = styles[action]
        # Blurring the mask by a cell puts the outline between grid points, without steps.
        inside = gaussian_filter((actions == action) * 1.0, 1.0, mode="nearest")
        fill: dict[str, Any] = {"colors": [style["facecolor"]], "hatches": [style.get("hatch")]}
        ax.contourf(across, up, inside, [0.45, 2], **fill).set(edgecolor="white", linewidth=0)
        if inside.min() < 0.5 < inside.max():
            ax.contour(across, up, inside, [0.5], colors=GREY, linewidths=0.7)
        handles.append(Patch(label=literal(clf.actions_[action]), **style))
    if X is not None:
        points = _cells(clf, X, chosen)
        shown = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
        colour: Any = INK
        if y is not None:
            colour = colours(len(clf.classes_))[known_labels(y, clf.classes_, len(points))[shown]]
        x0, x1 = points[shown].T
        ax.scatter(x0, x1, s=16, c=colour, edgecolors="white", linewidths=0.4, zorder=3)
    first, second = (column_title(clf._model.schema.name(j)) for j in chosen)
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]], xlabel=first, ylabel=second)
    _legend_beside(ax, handles)
    return ax


def class_densities(
    clf: Any, X: Any = None, *, column: str | int = 0, limits: Any = None, ax: Axes | None = None
) -> Axes:
    """p(x, class) along one column. The shaded areas, where another class is chosen, are the error.

    Parameters
    ----------
    clf : fitted classifier
    X : rows, optional
        They set the range.
    column : name or position
        A numeric column. Any others are taken as missing.
    limits : (left, right), optional
        The default is the range of X, or of a sample from the model.
    """
    chosen, n_classes = _numeric_columns(clf, [column], 1), len(clf.classes_)
    [x] = _grids(clf, X, chosen, None if limits is None else [limits], 2001)
    grid = _rows_with(clf, chosen, [x])
    actions = clf.decide(grid).action
    known = actions < len(clf.actions_) - 1
    joint = np.zeros((len(x), n_classes))
    joint[known] = np.exp(clf.predict_joint_log_proba(_rows_with(clf, chosen, [x[known]])))
    if (cuts := clf._model.schema.cuts[chosen[0]]) is not None:
        # A bin has a probability, which is spread over the part of it that is shown.
        bins = np.searchsorted(cuts, x)
        joint /= (np.bincount(bins)[bins] * (x[1] - x[0]))[:, None]

    ax, styles, handles = axes(ax), _action_styles(clf), list[Any]()
    wrong = (actions[:, None] != np.arange(n_classes)) & (actions[:, None] < n_classes)
    for k, colour in enumerate(colours(n_classes)):
        handles += ax.plot(x, joint[:, k], color=colour, label=literal(clf.classes_[k]))
        ax.fill_between(x, joint[:, k], where=wrong[:, k], color=colour, alpha=0.35, linewidth=0)
    error = np.trapezoid((joint * wrong).sum(axis=1), x)
    handles.append(Patch(color=GREY, alpha=0.6, linewidth=0, label=f"error area {error:.3g}"))
    for action in np.unique(actions[known & (actions >= n_classes)]):
        band = {"where": actions == action, "transform": ax.get_xaxis_transform(), "zorder": 0}
        ax.fill_between(x, 0, 1, **band, **styles[action])
        handles.append(Patch(label=literal(clf.actions_[action]), **styles[action]))
    for step in np.flatnonzero(np.diff(actions)):
        ax.axvline(x[step : step + 2].mean(), color=GREY, linewidth=0.7)
    title = column_title(clf._model.schema.name(chosen[0]))
    ax.set(xlim=x[[0, -1]], ylim=(0, None), xlabel=title, ylabel="p(x, class)")
    _legend_beside(ax, handles)
    return ax


def _legend_beside(ax: Axes, handles: list[Any]) -> None:
    labels, n_columns = [each.get_label() for each in handles], 1 + len(handles) // 16
    ax.legend(
        handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=n_columns
    )


def _action_styles(clf: Any) -> list[dict[str, Any]]:
    """Classes and extra actions are tinted, rejection is hatched grey, and unknown is white."""
    rejects = clf._model.policy.reject_cost is not None
    n_tinted, n_classes = len(clf.actions_) - 1 - rejects, len(clf.classes_)
    palette = [*colours(n_classes), *colours(n_tinted)[n_classes:]]
    styles: list[dict[str, Any]] = [{"facecolor": tint(colour, 0.22)} for colour in palette]
    styles += [{"facecolor": tint(GREY, 0.38), "hatch": "////"}] * rejects
    unknown = {"facecolor": "white", "edgecolor": GREY, "linewidth": 0.7}
    return [*(style | {"edgecolor": "white", "linewidth": 0} for style in styles), unknown]


def _numeric_columns(clf: Any, columns: Sequence[str | int], n: int) -> list[int]:
    schema = clf._model.schema
    chosen = column_positions(columns, schema, "columns")
    if len(set(chosen)) != n or len(chosen) != n:
        raise ValueError(f"columns must be {n} different columns, not {columns!r}")
    if wrong := [schema.name(j) for j in chosen if schema.categories[j] is not None]:
        raise ValueError(f"only numeric columns can be drawn, but {wrong[0]!r} is categorical")
    return chosen


def _cells(clf: Any, X: Any, columns: list[int]) -> Floats:
    return np.asarray(clf._model.schema.rows(X).select(columns).to_matrix())


def _grids(clf: Any, X: Any, columns: list[int], limits: Any, n_points: int) -> list[Floats]:
    if limits is None:
        if X is None and not hasattr(clf, "sample"):
            raise ValueError("give X or limits, to say which range to draw")
        cells = _cells(clf, clf.sample(2000, 0)[0] if X is None else X, columns)
        known = np.isfinite(cells)
        low, high = (
            cells.min(0, where=known, initial=np.inf),
            cells.max(0, where=known, initial=-np.inf),
        )
        margin = np.where(high > low, 0.08 * (high - low), 1)
        limits = np.c_[low - margin, high + margin]
    limits = np.asarray(limits, np.float64)
    if limits.shape != (len(columns), 2) or not (
        np.isfinite(limits).all() and np.all(limits[:, 0] < limits[:, 1])
    ):
        raise ValueError(f"each column needs finite limits, low then high, not {limits.tolist()}")
    return [np.linspace(low, high, n_points) for low, high in limits]


def _rows_with(clf: Any, columns: list[int], cells: Sequence[Array]) -> Table:
    """Rows in which every other column is missing."""
    schema, given = clf._model.schema, dict(zip(columns, cells, strict=True))
    missing = np.full(len(cells[0]), np.nan)
    return Table(len(missing), schema.n_columns, schema.names, lambda j: given.get(j, missing))
