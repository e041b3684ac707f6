"""A rule matched to a model's classes, and the decisions that it gives."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesrule.columns.column import as_text
from bayesrule.columns.targets import require_class
from bayesrule.decision.loss import loss_matrix
from bayesrule.decision.rule import DecisionRule
from bayesrule.kernels.fields import text_fields
from bayesrule.kernels.types import Array, Floats, Indices


@dataclass(frozen=True, eq=False)
class Policy:
    actions: tuple[Any, ...]  # the classes, the extra actions, reject if priced, unknown
    loss: Floats | None = None  # classes by the actions before those last two; None is 0-1 loss
    reject_cost: float | None = None
    min_log_density: float | None = None
    ratio_threshold: float | None = None  # Choose the second class above this log ratio.

    @classmethod
    def of(cls, rule: DecisionRule | None, classes: Array) -> "Policy":
        rule = DecisionRule() if rule is None else rule
        loss, extras = (None, []) if rule.loss is None else loss_matrix(rule.loss, classes)
        rejection = [] if rule.reject_cost is None else [rule.reject_label]
        threshold = None
        if rule.ratio_test is not None:
            if len(classes) != 2:
                raise ValueError(f"a ratio_test needs two classes, not {classes.tolist()}")
            positive, threshold = rule.ratio_test
            threshold = threshold if require_class(positive, classes) == 1 else -threshold
        actions = (*classes.tolist(), *extras, *rejection, rule.unknown_label)
        return cls(actions, loss, rule.reject_cost, rule.min_log_density, threshold)

    def costs(self, n_classes: int) -> Floats:
        """Classes by priced actions."""
        loss = 1 - np.eye(n_classes) if self.loss is None else self.loss
        if self.reject_cost is None:
            return loss
        return np.column_stack([loss, np.full(n_classes, self.reject_cost)])

    def require_distinct_labels(self) -> None:
        if len(set(self.actions)) < len(self.actions):
            is_unknown = self.actions[-1] in self.actions[:-1]
            parameter, label = (
                ("unknown", self.actions[-1]) if is_unknown else ("reject", self.actions[-2])
            )
            raise ValueError(
                f"{label!r} is already a class or an action: "
                f"choose another with DecisionRule({parameter}_label=...)"
            )

    def to_arrays(self) -> dict[str, Array]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        labels = text_fields("actions", map(as_text, given.pop("actions")))
        return labels | {
            name: np.array(value, np.float64, order="C") for name, value in given.items()
        }


@dataclass(frozen=True, eq=False)
class Decisions:
    """What ``decide`` returns.

    Attributes
    ----------
    action : ndarray of shape (n_rows,)
        Indices into ``actions``.
    risk : ndarray of shape (n_rows,)
        The conditional risk of that action; NaN where it is unknown.
    actions : ndarray of objects
        The classifier's ``actions_``.
    """

    action: Indices
    risk: Floats
    actions: Array

    @property
    def labels(self) -> Array:
        """The action of each row, as objects."""
        return self.actions[self.action]

    def __len__(self) -> int:
        return len(self.action)


class Assessment(NamedTuple):
    """All that one pass says of some rows."""

    decisions: Decisions
    posteriors: Floats  # or their logs; NaN for a row that cannot be scored
    predicted: Indices  # -1 for such a row
