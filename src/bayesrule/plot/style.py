"""What the plots share: axes, colours and the handling of users' text."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from bayesrule.columns.column import as_text
from bayesrule.kernels.types import Floats

INK, GREY = "#2b2f36", "#8a9099"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#b8ab00")


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def colours(n: int) -> Floats:
    """Of shape (n, 3)."""
    if n <= len(_PALETTE):
        return np.array([to_rgb(each) for each in _PALETTE[:n]])
    return np.asarray(colormaps["turbo"](np.linspace(0.05, 0.95, n))[:, :3])


def tint(colour: Any, strength: float) -> Floats:
    return np.asarray(1 - strength * (1 - np.array(to_rgb(colour))))


def literal(value: Any) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return as_text(value).replace("$", r"\$")


def column_title(name: str | int) -> str:
    return literal(name) if isinstance(name, str) else f"column {name}"
