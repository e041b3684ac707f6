"""Lazy prediction, one task for each partition."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute

from bayesrule.dask.partitions import shared, whole_rows
from bayesrule.decision.policy import Decisions
from bayesrule.kernels.types import Array

_DECISION = np.dtype([("action", np.int64), ("risk", np.float64)])


@dataclass(frozen=True, eq=False)
class LazyDecisions:
    """The decisions on an array, whose ``action``, ``risk`` and ``labels`` are Dask arrays."""

    action: Any
    risk: Any
    actions: Array

    @property
    def labels(self) -> Any:
        return self.action.map_blocks(self.actions.take, meta=np.zeros(0, object))

    def compute(self, **options: Any) -> Decisions:
        """The decisions in memory, from one pass."""
        action, risk = compute(self.action, self.risk, **options)
        return Decisions(action, risk, self.actions)


def predict_proba(model: Any, X: Any) -> Any:
    """P(class | x): a Dask array (n_rows, n_classes), or a frame with a column per class."""
    if isinstance(X, da.Array):
        return _map_array(_posteriors, model, X)
    return _map_frame(_posterior_frame, model, X)


def predict(model: Any, X: Any) -> Any:
    """The class of least risk: a Dask array (n_rows,), or for a frame a series."""
    if isinstance(X, da.Array):
        return _map_array(_classes, model, X)
    return _map_frame(_class_series, model, X)


def decide(model: Any, X: Any) -> Any:
    """The action of least risk, with ``.action``, ``.labels``, ``.risk`` and ``.compute()``.

    For an array it is a :class:`LazyDecisions`, and for a frame a frame of those three columns.
    """
    if not isinstance(X, da.Array):
        return _map_frame(_decision_frame, model, X)
    both = _map_array(_decision_records, model, X)
    return LazyDecisions(both["action"], both["risk"], model.actions_)


def _map_array(function: Callable[[Any, Any], Array], model: Any, X: Any) -> Any:
    """A trial on no rows gives the result's type, and finds a wrong X at once."""
    X = whole_rows(X)
    meta = function(np.zeros((0, X.shape[1]), X.dtype), model)
    index, new_axes = ("nk", {"k": meta.shape[1]}) if meta.ndim == 2 else ("n", {})
    arguments = X, "nd", _for_workers(model), None
    return da.blockwise(function, index, *arguments, new_axes=new_axes, concatenate=True, meta=meta)


def _map_frame(function: Callable[[Any, Any], Any], model: Any, X: Any) -> Any:
    meta = function(whole_rows(X)._meta, model)
    return X.map_partitions(function, _for_workers(model), meta=meta)


def _for_workers(model: Any) -> Any:
    """Dask runs a task on each core, so each task takes one thread unless ``n_jobs`` is set."""
    return shared(copy.copy(model).set_params(n_jobs=model.n_jobs or 1))


def _posteriors(X: Any, model: Any) -> Any:
    return model.predict_proba(X)


def _classes(X: Any, model: Any) -> Any:
    return model.predict(X)


def _decision_records(X: Any, model: Any) -> Array:
    decisions = model.decide(X)
    records = np.empty(len(decisions), _DECISION)
    records["action"], records["risk"] = decisions.action, decisions.risk
    return records


def _posterior_frame(X: Any, model: Any) -> Any:
    return type(X)(model.predict_proba(X), X.index, getattr(model, "classes_", None))


def _class_series(X: Any, model: Any) -> Any:
    import pandas as pd

    classes = model.predict(X)
    return pd.Series(classes, X.index, classes.dtype, "prediction")


def _decision_frame(X: Any, model: Any) -> Any:
    import pandas as pd

    decisions = model.decide(X)
    labels = pd.Categorical.from_codes(decisions.action, pd.Index(decisions.actions, object))
    columns = {"action": decisions.action, "labels": labels, "risk": decisions.risk}
    return pd.DataFrame(columns, X.index)
