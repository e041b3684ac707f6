"""How a classifier's confidence holds up on labelled rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesrule.columns.targets import known_labels
from bayesrule.kernels.types import Floats, Indices
from bayesrule.parameters import require_integer
from bayesrule.plot.style import GREY, INK, axes, colours, literal

_CURVE_POINTS = 500


def cost_coverage(clf: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The mean cost of the rows that are classified, as riskier and riskier ones are let in.

    The dashed line is what the model expects, and a dot marks where ``reject_cost`` stops.
    """
    posteriors, labels, predicted, n_rows = _scored(clf, X, y)
    loss = clf.loss_
    risk = np.einsum("nk,kn->n", posteriors, loss[:, predicted])
    # Rows of equal risk are rejected together.
    levels, level = np.unique(risk, return_inverse=True)
    covered = np.bincount(level).cumsum()
    realised = np.bincount(level, loss[labels, predicted]).cumsum() / covered
    expected = np.bincount(level, risk).cumsum() / covered
    shown = np.unique(np.searchsorted(covered, np.linspace(0, 1, _CURVE_POINTS)[1:] * covered[-1]))

    ax, (first, second) = axes(ax), colours(2)
    coverage, marker = covered / n_rows, "o" if len(shown) < 20 else None
    ax.plot(coverage[shown], realised[shown], color=first, marker=marker, label="realised")
    ax.plot(coverage[shown], expected[shown], color=GREY, linestyle="--", label="predicted")
    reject_cost = clf._model.policy.reject_cost
    if reject_cost is not None and (n := np.searchsorted(levels, reject_cost, "right")):
        label = f"reject cost {reject_cost:g}"
        ax.plot(coverage[n - 1], realised[n - 1], "o", color=second, label=label, clip_on=False)
    ax.set(xlim=(0, 1), xlabel="coverage", ylabel="cost per classified row")
    ax.set_ylim(bottom=min(0, realised[shown].min(), expected[shown].min()))
    ax.legend(frameon=False)
    return ax


def reliability(clf: Any, X: Any, y: Any, *, n_bins: int = 10, ax: Axes | None = None) -> Axes:
    """Observed frequency against predicted probability, with 95% Wilson intervals.

    With two classes the probability is that of the second, and otherwise that of the likeliest.
    The bins have equal widths, and bars along the bottom show their shares of the rows.
    """
    require_integer("n_bins", n_bins)
    posteriors, labels, _, _ = _scored(clf, X, y)
    is_binary = len(clf.classes_) == 2
    asked = np.ones(len(labels), int) if is_binary else posteriors.argmax(axis=1)
    stated = posteriors[np.arange(len(labels)), asked]
    bins, place, counts = np.unique(
        (stated * n_bins).astype(int).clip(max=n_bins - 1), return_inverse=True, return_counts=True
    )
    mean, observed = (np.bincount(place, each) / counts for each in (stated, labels == asked))

    ax, [colour] = axes(ax, (5, 4.6)), colours(1)
    heights = 0.15 * counts / counts.max()
    ax.bar((bins + 0.5) / n_bins, heights, 0.92 / n_bins, color=GREY, alpha=0.3, label="rows")
    ax.plot([0, 1], [0, 1], color=INK, linewidth=0.7, linestyle=":", label="calibrated")
    ax.vlines(mean, *_wilson_interval(observed, counts), color=colour, linewidth=1, alpha=0.5)
    ax.plot(mean, observed, "o-", color=colour, markersize=5, label="observed", clip_on=False)
    what = literal(clf.classes_[1]) if is_binary else "the likeliest class"
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel=f"predicted probability of {what}", ylabel="frequency")
    ax.legend(frameon=False, loc="upper left")
    return ax


def _wilson_interval(share: Floats, n: Indices, z: float = 1.96) -> tuple[Floats, Floats]:
    centre = share + z**2 / (2 * n)
    half = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return (centre - half) / (1 + z**2 / n), (centre + half) / (1 + z**2 / n)


def _scored(clf: Any, X: Any, y: Any) -> tuple[Floats, Indices, Indices, int]:
    """Posteriors, labels and predictions of the rows that can be scored; the number of all rows."""
    _, log_proba, predicted = clf._assess(X)
    labels, known = known_labels(y, clf.classes_, len(predicted)), predicted >= 0
    if not known.any():
        raise ValueError("X has no row that can be scored")
    return np.exp(log_proba[known]), labels[known], predicted[known], len(known)
