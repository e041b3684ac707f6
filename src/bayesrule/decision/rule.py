"""What each action costs, and when to reject a row or call it unknown."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrule.columns.targets import known_labels, require_class
from bayesrule.decision.loss import read_loss


@dataclass(frozen=True)
class DecisionRule:
    """Takes the action of least conditional risk. Equal risks go to the earlier action.

    Parameters
    ----------
    loss : mapping, data frame or array of shape (n_classes, n_classes), optional
        ``loss[true][action]``: rows are the truth and columns the action. An array is in the order
        of ``classes_``. A right class left out costs 0, and every other cell must be given. An
        action that is no class is an extra one. The default charges 1 for each error.
    reject_cost : float, optional
        The cost of declining to classify a row.
    min_log_density : float, optional
        Rows whose log p(x) is lower are unknown.
    reject_label, unknown_label : str
        What ``decide`` calls those two outcomes.
    ratio_test : (label, float), optional
        For two classes: choose this one where its log-likelihood ratio to the other passes the
        threshold, whatever the risks. :meth:`neyman_pearson` sets it.
    """

    loss: Any = None
    reject_cost: float | None = None
    min_log_density: float | None = None
    reject_label: Any = "reject"
    unknown_label: Any = "unknown"
    ratio_test: tuple[Any, float] | None = None

    def __post_init__(self) -> None:
        if self.loss is not None:
            object.__setattr__(self, "loss", read_loss(self.loss))
        threshold = None if self.ratio_test is None else self.ratio_test[1]
        for name, value in [
            ("reject_cost", self.reject_cost),
            ("min_log_density", self.min_log_density),
            ("the threshold of ratio_test", threshold),
        ]:
            if value is not None and not (isinstance(value, numbers.Real) and math.isfinite(value)):
                raise ValueError(f"{name} must be a finite number or None, not {value!r}")
        if self.reject_label == self.unknown_label:
            raise ValueError(f"reject_label and unknown_label are both {self.reject_label!r}")
        if self.ratio_test is not None and self.reject_cost is not None:
            raise ValueError("a ratio_test always chooses a class, so it takes no reject_cost")

    @classmethod
    def neyman_pearson(
        cls, clf: Any, X: Any, y: Any, positive: Any, max_false_alarm: float
    ) -> "DecisionRule":
        """The likelihood-ratio test that finds the most positives for a given false-alarm rate.

        Parameters
        ----------
        clf : fitted classifier of two classes
        X, y : labelled rows, best held out from the fit
        positive : the label to detect
        max_false_alarm : float in [0, 1]
            At most this share of the other class's rows in X are called positive.
        """
        if not 0 <= max_false_alarm <= 1:
            raise ValueError(f"max_false_alarm must be between 0 and 1, not {max_false_alarm!r}")
        labels = clf.classes_.tolist()
        if len(labels) != 2:
            raise ValueError(f"a Neyman-Pearson test needs two classes, not {labels}")
        k = require_class(positive, clf.classes_)
        ratios = clf.log_likelihood_ratio(X, labels[k], labels[1 - k])
        alarms = np.sort(ratios[known_labels(y, clf.classes_, len(ratios)) != k])[::-1]
        if len(alarms) == 0:
            raise ValueError(f"y has no row of class {labels[1 - k]!r}, to count false alarms on")
        allowed = math.floor(max_false_alarm * len(alarms) + 1e-9)
        highest_refused = alarms[allowed] if allowed < len(alarms) else -np.inf
        if highest_refused == np.inf:
            raise ValueError(
                f"more than {max_false_alarm:.3g} of the rows of class {labels[1 - k]!r} are "
                "impossible under it, so no threshold keeps to max_false_alarm"
            )
        # Halfway to the next ratio, where rounding moves no row across.
        above = ratios[ratios > highest_refused].min(initial=np.inf)
        if highest_refused == -np.inf:
            return cls(ratio_test=(labels[k], float(above - 1) if above < np.inf else 0.0))
        threshold = (
            highest_refused + min(above - highest_refused, 1e-6 * (1 + abs(highest_refused))) / 2
        )
        return cls(ratio_test=(labels[k], float(threshold)))
