"""How a classifier and its rule do on labelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrule.columns.targets import known_labels, read_weights
from bayesrule.decision.policy import Assessment, Decisions, Policy
from bayesrule.kernels.scorer import first_least
from bayesrule.kernels.types import Array, Floats, Indices


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What :func:`evaluate` returns. Costs are means over the rows.

    Attributes
    ----------
    error : float
        The share of rows for which ``predict`` is wrong, or which cannot be scored.
    log_loss : float
        The mean of -log P(true class | x), unclipped, over the rows that are not unknown.
    cost : float
        The realised cost of ``decide``. Unknown rows are charged the best constant action.
    predicted_cost : float
        The mean conditional risk of the same actions; ``baseline_cost`` for unknown rows.
    baseline_cost : float
        The cost of the best constant action, ``baseline_action``.
    coverage : float
        The share of rows that ``decide`` gives a class.
    confusion : ndarray of shape (n_classes, n_actions)
        Rows by true class (``classes``) and action (``actions``).
    """

    error: float
    log_loss: float
    cost: float
    predicted_cost: float
    baseline_cost: float
    baseline_action: Any
    coverage: float
    confusion: Array
    classes: Array
    actions: Array

    def __str__(self) -> str:
        figures = ["error", "log_loss", "cost", "predicted_cost", "baseline_cost", "coverage"]
        lines = [f"{name.replace('_', ' '):<16}{getattr(self, name):.4g}" for name in figures]
        cells = [["true \\ action", *map(str, self.actions)]]
        for label, counts in zip(self.classes, self.confusion, strict=True):
            cells.append([str(label), *(f"{count:.10g}" for count in counts)])
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join([*lines, "", *("  ".join(map(str.rjust, row, widths)) for row in cells)])


@dataclass(frozen=True, eq=False)
class Tally:
    """The weighted sums behind an :class:`Evaluation`. Those of several batches add up."""

    confusion: Floats
    sums: Floats  # Of all rows and the wrong ones; then of the known ones, their surprise and risk.

    @classmethod
    def of(cls, assessment: Assessment, labels: Indices, weights: Floats) -> "Tally":
        """The assessment's posteriors are in logs."""
        decisions, log_proba, predicted = assessment
        known = np.where(decisions.action == len(decisions.actions) - 1, 0, weights)
        sums = [weights.sum(), (weights * (predicted != labels)).sum(), known.sum()]
        for values in (-log_proba[np.arange(len(labels)), labels], decisions.risk):
            sums.append((np.where(known > 0, values, 0) * known).sum())
        return cls(_confusion(log_proba.shape[1], labels, decisions, weights), np.array(sums))

    def merge(self, other: "Tally") -> "Tally":
        return Tally(self.confusion + other.confusion, self.sums + other.sums)

    def evaluation(self, classes: Array, policy: Policy, *, is_weighted: bool) -> Evaluation:
        policy.require_distinct_labels()
        confusion, actions = self.confusion, np.array(policy.actions, object)
        total, wrong, known, surprise, risk = self.sums.tolist()
        cost, baseline_cost, baseline = _costs(confusion, policy.costs(len(classes)))
        return Evaluation(
            error=wrong / total,
            log_loss=surprise / known if known else np.nan,
            cost=cost,
            predicted_cost=float(risk + confusion[:, -1].sum() * baseline_cost) / total,
            baseline_cost=baseline_cost,
            baseline_action=actions[baseline],
            coverage=float(confusion[:, : len(classes)].sum() / confusion.sum()),
            confusion=confusion if is_weighted else confusion.astype(np.int64),
            classes=classes,
            actions=actions,
        )


def evaluate(clf: Any, X: Any, y: Any, sample_weight: Any = None) -> Evaluation:
    """Measure a fitted classifier, or a pipeline that ends in one, under its own rule."""
    clf, X = _last_step(clf, X)
    model = clf._model
    return evaluation_of(clf._assess(X), model.classes, model.policy, y, sample_weight)


def evaluation_of(
    assessment: Assessment, classes: Array, policy: Policy, y: Any, sample_weight: Any = None
) -> Evaluation:
    labels, weights = _labels_and_weights(classes, y, sample_weight, len(assessment.decisions))
    tally = Tally.of(assessment, labels, weights)
    return tally.evaluation(classes, policy, is_weighted=sample_weight is not None)


def cost_scorer(clf: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Minus the realised cost. Pass it as ``scoring=``, and a search minimises that cost."""
    clf, X = _last_step(clf, X)
    decisions, classes = clf.decide(X), clf.classes_
    labels, weights = _labels_and_weights(classes, y, sample_weight, len(decisions))
    return -_costs(_confusion(len(classes), labels, decisions, weights), clf.loss_)[0]


def _last_step(clf: Any, X: Any) -> tuple[Any, Any]:
    while not hasattr(clf, "decide"):
        if hasattr(clf, "best_estimator_"):
            clf = clf.best_estimator_
        elif hasattr(clf, "steps"):
            clf, X = clf[-1], clf[:-1].transform(X) if len(clf) > 1 else X
        else:
            raise ValueError(f"{type(clf).__name__} is not a bayesrule classifier")
    return clf, X


def _labels_and_weights(
    classes: Array, y: Any, sample_weight: Any, n_rows: int
) -> tuple[Indices, Floats]:
    weights = read_weights(1 if sample_weight is None else sample_weight, n_rows)
    if weights is None or not weights.any():
        raise ValueError("there is no row of positive weight to evaluate on")
    return known_labels(y, classes, n_rows), weights


def _confusion(n_classes: int, labels: Indices, decisions: Decisions, weights: Floats) -> Floats:
    shape = n_classes, len(decisions.actions)
    cells = labels * np.int64(shape[1]) + decisions.action
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)


def _costs(confusion: Floats, loss: Floats) -> tuple[float, float, int]:
    """The realised cost, and the cost and index of the best constant action."""
    shares = confusion / confusion.sum()
    constant = shares.sum(axis=1) @ loss
    best = int(first_least(constant))
    charged = np.column_stack([loss, loss[:, best]])
    return float((shares * charged).sum()), float(constant[best]), best
