"""Cross-validation of one candidate: its out-of-fold scores, their temperature and their cost."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from bayesrule.classifiers.base import Classifier
from bayesrule.columns.column import Column, Dictionary
from bayesrule.columns.schema import Schema
from bayesrule.columns.table import Table
from bayesrule.columns.targets import Targets
from bayesrule.decision.calibration import fit_temperature
from bayesrule.decision.evaluation import evaluate
from bayesrule.decision.policy import Policy
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.fitted import Fitted
from bayesrule.model.model import Model
from bayesrule.model.terms.given import Given

_LEAST_ROWS = 20  # of each class in a subsample
_TRUSTED_ERRORS = 5


class Entry(NamedTuple):
    """A candidate's line in a leaderboard. The figures are out of fold, and after calibration."""

    name: str
    cost: float
    error: float
    log_loss: float
    rows_per_second: float
    temperature: float
    estimator: Any  # unfitted


@dataclass(frozen=True, eq=False)
class Folds:
    """A stratified subsample. A class's only row is never held out, so no fold lacks a class."""

    rows: Indices  # of X, ascending
    fold: Indices  # of each of those; -1 is in every training set
    targets: Targets  # of those
    scoring_weights: Floats  # which give the held-out rows the classes' prior shares

    @classmethod
    def of(
        cls, targets: Targets, priors: Floats, n_folds: int, max_rows: int, rng: np.random.Generator
    ) -> "Folds":
        classes, labels, weights = targets
        usable = np.arange(len(labels)) if weights is None else np.flatnonzero(weights > 0)
        counts = np.bincount(labels[usable], minlength=len(classes))
        sizes = np.minimum(counts, np.maximum(counts * max_rows // len(usable), _LEAST_ROWS))
        members = np.split(usable[np.argsort(labels[usable], kind="stable")], counts.cumsum()[:-1])
        drawn = np.concatenate(
            [rng.choice(own, size, replace=False) for own, size in zip(members, sizes, strict=True)]
        )
        fold = np.where(np.repeat(sizes, sizes) > 1, np.arange(len(drawn)) % n_folds, -1)
        order = np.argsort(drawn)
        rows, fold = drawn[order], fold[order]
        own = Targets(classes, labels[rows], None if weights is None else weights[rows])
        given = np.ones(len(rows)) if own.weights is None else own.weights
        return cls(rows, fold, own, given * (priors / np.bincount(own.labels, given))[own.labels])


def take_rows(X: Any, rows: Indices) -> Any:
    """Of a table or a SciPy CSR matrix."""
    if not isinstance(X, Table):
        return X[rows]
    if X.matrix is not None:
        matrix = X.matrix[rows]
        return Table(len(rows), X.n_columns, X.names, lambda j: matrix[:, j], matrix)
    columns: list[Column] = [
        Dictionary(each.codes[rows], each.values) if isinstance(each, Dictionary) else each[rows]
        for each in map(X.column, range(X.n_columns))
    ]
    return Table(len(rows), X.n_columns, X.names, columns.__getitem__)


def cross_validate(
    name: str, candidate: Any, X: Any, folds: Folds, priors: Floats, policy: Policy
) -> Entry:
    """X holds the rows of ``folds``. Raises ValueError where the candidate refuses them."""
    classes, labels, weights = folds.targets
    scores, seconds = np.zeros((len(labels), len(classes))), 0.0
    for fold in range(folds.fold.max() + 1):
        test, train = np.flatnonzero(folds.fold == fold), np.flatnonzero(folds.fold != fold)
        if len(test):
            own = None if weights is None else weights[train]
            clf = clone(candidate).fit(take_rows(X, train), classes[labels[train]], own)
            held_out, start = take_rows(X, test), time.perf_counter()
            scores[test] = clf.log_likelihood(held_out)
            seconds += time.perf_counter() - start
    tested = (folds.fold >= 0) & (folds.scoring_weights > 0)
    if not tested.any():
        return Entry(name, np.nan, np.nan, np.nan, np.nan, 1.0, candidate)

    scores, labels, weights = scores[tested], labels[tested], folds.scoring_weights[tested]
    with np.errstate(divide="ignore"):
        log_priors = np.log(priors)
    temperature = _temperature(scores, log_priors, labels, weights)
    term = Given(np.arange(len(classes)), np.arange(len(classes)))
    model = Model(Schema.of_numbers(len(classes)), classes, (term,), log_priors, temperature, policy)
    judge = Classifier[None]()
    judge.n_jobs, judge._fitted = candidate.n_jobs, Fitted(model.schema, classes, priors, None, model)
    found = evaluate(judge, np.where(scores == -np.inf, np.nan, scores), classes[labels], weights)
    speed = float((folds.fold >= 0).sum() / seconds)
    return Entry(name, found.cost, found.error, found.log_loss, speed, temperature, candidate)


def _temperature(scores: Floats, log_priors: Floats, labels: Indices, weights: Floats) -> float:
    """Only mistakes limit how sharp the best fit is, so with few of them it sharpens less."""
    temperature = fit_temperature(scores, log_priors, labels, weights)
    errors = int(np.count_nonzero((scores + log_priors).argmax(axis=1) != labels))
    return max(temperature, float(min(temperature, 1) ** (errors / (errors + _TRUSTED_ERRORS))))
