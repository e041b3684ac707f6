"""Why one row got its class."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesrule.columns.column import Column, Dictionary
from bayesrule.columns.table import read_table
from bayesrule.columns.targets import require_class
from bayesrule.parameters import require_integer
from bayesrule.plot.style import GREY, INK, axes, colours, column_title, literal


def evidence(
    clf: Any, row: Any, a: Any = None, b: Any = None, *, top: int = 12, ax: Axes | None = None
) -> Axes:
    """What each column adds to the log odds of class ``a`` against ``b``, for one row.

    The bars sum to the log posterior odds. The model must be one that has ``explain``.

    Parameters
    ----------
    clf : fitted classifier
    row : a frame of one row, or an array of shape (n_features,) or (1, n_features)
    a, b : labels, optional
        By default the row's likeliest class and the next.
    top : int
        The columns with the most evidence get a bar each, and the rest share one.
    """
    require_integer("top", top)
    schema, classes = clf._model.schema, clf.classes_
    if np.ndim(row) == 1:
        row = row.to_frame().T.infer_objects() if hasattr(row, "to_frame") else [[*row]]
    table = schema.match(read_table(row))
    if table.n_rows != 1 or len(classes) < 2:
        raise ValueError(
            f"evidence needs one row and two classes, not {table.n_rows} and {len(classes)}"
        )
    given = [None if label is None else require_class(label, classes) for label in (a, b)]
    likeliest = (k for k in np.argsort(-clf.predict_log_proba(table)[0]) if k not in given)
    first, second = (next(likeliest) if k is None else k for k in given)

    parts = clf.explain(table)[0] / clf.temperature_
    with np.errstate(invalid="ignore"):
        weights = parts[:, first] - parts[:, second]
        prior = clf._model.log_priors[first] - clf._model.log_priors[second]
    if not np.isfinite([*weights, prior]).all():
        raise ValueError(
            "one of the two classes is impossible for this row, so its odds have no bars"
        )
    order = np.argsort(-np.abs(weights), kind="stable")
    bars = [
        (f"{column_title(schema.name(j))} = {_cell(table.column(j))}", weights[j])
        for j in order[:top]
    ]
    if len(order) > top:
        bars.append((f"{len(order) - top} more", weights[order[top:]].sum()))
    names, values = zip(*bars, ("prior", prior), strict=True)

    ax, palette = axes(ax, (6.4, 1.2 + 0.28 * len(values))), colours(len(classes))
    fills = [palette[first if value > 0 else second] for value in values[:-1]]
    drawn = ax.barh(range(len(values)), values, 0.7, color=[*fills, GREY], tick_label=names)
    ax.bar_label(drawn, fmt="%+.2f", padding=3, fontsize="small")
    ax.axvline(0, color=INK, linewidth=0.7)
    ax.use_sticky_edges = False
    ax.margins(x=0.15)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    odds = f"log odds of {literal(classes[first])} against {literal(classes[second])}"
    ax.set(ylim=(len(values) - 0.4, -0.6), xlabel=f"{odds}: {sum(values):+.2f} in all")
    return ax


def _cell(column: Column) -> str:
    if isinstance(column, Dictionary):
        return "?" if column.codes[0] < 0 else literal(column.values[column.codes[0]])
    return "?" if np.isnan(column[0]) else f"{column[0]:.6g}"
