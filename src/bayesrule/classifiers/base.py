"""The interface of every classifier: all that comes before and after log p(x | class)."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from bayesrule.columns.targets import (
    Targets,
    known_labels,
    label_positions,
    read_targets,
    read_weights,
    require_class,
)
from bayesrule.decision.calibration import fit_temperature
from bayesrule.decision.policy import Assessment, Decisions, Policy
from bayesrule.decision.priors import check_priors, likeliest_priors, log_shares, read_priors
from bayesrule.decision.rule import DecisionRule
from bayesrule.estimator import Estimator
from bayesrule.kernels.backend import threads_for
from bayesrule.kernels.scorer import Stage
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.model.fitted import Fitted, Statistics
from bayesrule.model.model import Model
from bayesrule.model.term import Term


class Classifier(ClassifierMixin, Estimator[Statistics]):  # type: ignore[misc]
    """X is an array, nested lists, or a pandas, Polars or Arrow frame, (n_rows, n_features).

    Missing cells are marginalised out. A row that cannot be scored raises ValueError, except in
    :meth:`decide`.
    """

    priors: Any
    rule: DecisionRule | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labelled rows. A weight of w is w copies of the row."""
        return self._fit(X, y, sample_weight)

    def log_likelihood(self, X: Any) -> Floats:
        """log p(x | class), of shape (n_rows, n_classes)."""
        return self._run(X, Stage.LOG_LIKELIHOOD)[0]

    def log_likelihood_ratio(self, X: Any, a: Any, b: Any) -> Floats:
        """log p(x | a) - log p(x | b), of shape (n_rows,); 0 where both are impossible."""
        model = self._model
        scores = model.run(self._rows(model, X), Stage.LOG_LIKELIHOOD, self._threads)[0]
        first, second = (scores[:, require_class(label, model.classes)] for label in (a, b))
        return np.subtract(first, second, out=np.zeros(len(scores)), where=first != second)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log p(x, class), of shape (n_rows, n_classes)."""
        return self._run(X, Stage.JOINT)[0]

    def predict_log_proba(self, X: Any) -> Floats:
        """log P(class | x), never clipped, of shape (n_rows, n_classes)."""
        return self._run(X, Stage.LOG_PROBA)[0]

    def predict_proba(self, X: Any) -> Floats:
        """P(class | x), of shape (n_rows, n_classes)."""
        return self._run(X, Stage.PROBA)[0]

    def conditional_risk(self, X: Any) -> Floats:
        """The expected loss of each action but "unknown", of shape (n_rows, n_actions - 1)."""
        return self._run(X, Stage.RISK)[0]

    def predict(self, X: Any) -> Array:
        """The class of least risk under ``rule``, of shape (n_rows,)."""
        model = self._model
        chosen = model.run(self._rows(model, X), Stage.PREDICT, threads_for(self.n_jobs))[1]
        return _look_up(model.classes, chosen)

    def decide(self, X: Any) -> Decisions:
        """The action of least risk for each row, with ``.action``, ``.labels`` and ``.risk``.

        It is "unknown" for a row that cannot be scored, has no observed cell, or lies below the
        rule's ``min_log_density``.
        """
        model = self._model
        return model.decide(self._rows(model, X), threads_for(self.n_jobs))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows for which ``predict`` is right."""
        model = self._model
        chosen = model.run(self._rows(model, X), Stage.PREDICT, self._threads)[1]
        is_right = chosen == label_positions(y, model.classes, len(chosen))
        weights = read_weights(sample_weight, len(chosen))
        total = len(chosen) if weights is None else weights.sum()
        if total == 0:
            raise ValueError("there is no row of positive weight to score")
        right = np.count_nonzero(is_right) if weights is None else (weights * is_right).sum()
        return float(right / total)

    def explain(self, X: Any) -> Floats:
        """Each column's part of ``log_likelihood``, of shape (n_rows, n_features, n_classes).

        Only models whose columns are independent given the class have such parts.
        """
        model = self._model
        return model.explain(self._rows(model, X), self._threads)

    def with_rule(self, rule: DecisionRule | None) -> Self:
        """A copy that decides by another rule, without a refit."""
        state = self._state
        policy = policy_of(rule, state.classes)
        return self._changed(state, {"rule": rule}, policy=policy)

    def with_priors(self, priors: Any) -> Self:
        """A copy with other priors and the same p(x | class), without a refit."""
        state = self._state
        return self._changed(state, {"priors": priors}, log_priors=self._log_priors(priors, state))

    def calibrated(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A copy whose temperature gives these rows, best held out, their least log loss."""
        state, model = self._state, self._model
        scores = model.run(self._rows(model, X), Stage.LOG_LIKELIHOOD, self._threads)[0]
        if len(scores) == 0:
            raise ValueError("X has no rows to calibrate on")
        labels = known_labels(y, model.classes, len(scores))
        weights = read_weights(sample_weight, len(scores))
        temperature = fit_temperature(scores, model.log_priors, labels, weights)
        return self._changed(state, {}, temperature=temperature)

    def estimate_priors(self, X: Any) -> Floats:
        """The likeliest class shares of an unlabelled batch, of shape (n_classes,)."""
        model = self._model
        even = model.deciding(log_priors=np.zeros(len(model.classes)))
        likelihoods = even.run(self._rows(model, X), Stage.PROBA, self._threads)[0]
        if len(likelihoods) == 0:
            raise ValueError("X has no rows to estimate priors from")
        return likeliest_priors(likelihoods)

    @property
    def classes_(self) -> Array:
        return self._state.classes

    @property
    def class_count_(self) -> Floats:
        """The weighted rows of each class."""
        return self._state.class_weights.copy()

    @property
    def priors_(self) -> Floats:
        return np.asarray(np.exp(self._model.log_priors))

    @property
    def temperature_(self) -> float:
        return self._model.temperature

    @property
    def actions_(self) -> Array:
        """The classes, the extra actions, "reject" if it has a cost, then "unknown"."""
        return np.array(self._model.policy.actions, object)

    @property
    def loss_(self) -> Floats:
        """True classes by the actions but "unknown"."""
        model = self._model
        return model.policy.costs(len(model.classes)).copy()

    def _default_priors(self, fitted: Fitted[Statistics]) -> Floats:
        """A hook: the priors where none are given, up to a factor."""
        return fitted.class_weights if fitted.class_weights.any() else np.ones(len(fitted.classes))

    def _log_priors(self, priors: Any, fitted: Fitted[Statistics]) -> Floats:
        if priors is None:
            return log_shares(self._default_priors(fitted))
        return log_shares(read_priors(priors, fitted.classes))

    def _read_targets(
        self, y: Any, weights: Floats | None, n_rows: int, known: Array | None
    ) -> Targets:
        check_priors(self.priors)
        _check_rule(self.rule)
        return read_targets(y, weights, n_rows, known, self._threads)

    def _make_model(self, fitted: Fitted[Statistics], terms: tuple[Term, ...]) -> Model:
        log_priors = self._log_priors(self.priors, fitted)
        policy = policy_of(self.rule, fitted.classes)
        return Model(fitted.schema, fitted.classes, terms, log_priors, 1.0, policy, self._threads)

    def _changed(self, state: Fitted[Statistics], parameters: dict[str, Any], **parts: Any) -> Self:
        """A copy with other parameters, and other ``parts`` in its model."""
        other = copy.copy(self)
        other.set_params(**parameters)
        if state.model is None:
            other._fitted = other._finalise(state)
        else:
            other._fitted = replace(state, model=state.model.deciding(**parts))
        return other

    def _assess(self, X: Any) -> Assessment:
        model = self._model
        return model.assess(self._rows(model, X), self._threads, in_logs=True)


def policy_of(rule: Any, classes: Array) -> Policy:
    _check_rule(rule)
    return Policy.of(rule, classes)


def _check_rule(rule: Any) -> None:
    if not isinstance(rule, DecisionRule | None):
        raise ValueError(f"rule must be a DecisionRule or None, not {rule!r}")


def _look_up(classes: Array, chosen: Indices) -> Array:
    """In place where the types agree, so that a large batch needs only its output."""
    if classes.dtype != chosen.dtype or len(chosen) < 4096:
        return classes[chosen]
    if np.array_equal(classes, np.arange(len(classes))):
        return chosen
    return classes.take(chosen, out=chosen, mode="clip")
