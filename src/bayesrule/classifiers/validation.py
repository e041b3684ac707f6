"""Cross-validation of one candidate: its out-of-fold scores, their temperature and their cost."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from bayesrule.columns.column import Column, Dictionary
from bayesrule.columns.schema import Schema
from bayesrule.columns.table import Table
from bayesrule.columns.targets import Targets
from bayesrule.decision.calibration import fit_temperature
from bayesrule.decision.evaluation import evaluation_of
from bayesrule.decision.policy import Policy
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.types import Floats, Indices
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
    """Rows of positive weight, and their splits. Each held-out row's class is trained on."""

    rows: Indices  # of X, ascending
    splits: list[tuple[Indices, Indices]]  # training and held-out positions among those rows
    targets: Targets  # of those rows

    @classmethod
    def of(cls, targets: Targets, cv: Any, max_rows: int, rng: np.random.Generator) -> "Folds":
        classes, labels, weights = targets
        rows = np.arange(len(labels)) if weights is None else np.flatnonzero(weights > 0)
        if isinstance(cv, list | tuple):
            splits = [tuple(_places(rows, each, len(labels)) for each in split) for split in cv]
        else:
            drawn = rows[_stratified_sample(labels[rows], max_rows, rng)]
            rows, fold = np.sort(drawn), np.argsort(drawn)
            if hasattr(cv, "split"):
                splits = [*cv.split(rows[:, None], labels[rows])]
            else:
                tests = (fold % cv == k for k in range(min(cv, len(rows))))
                splits = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]
        labels = labels[rows]
        fair = [(train, test[np.isin(labels[test], labels[train])]) for train, test in splits]
        own = Targets(classes, labels, None if weights is None else weights[rows])
        return cls(rows, [split for split in fair if len(split[1])], own)


def _stratified_sample(labels: Indices, size: int, rng: np.random.Generator) -> Indices:
    """Grouped by class, and shuffled within each."""
    counts = np.bincount(labels)
    sizes = np.minimum(counts, np.maximum(counts * size // len(labels), _LEAST_ROWS))
    members = np.split(np.argsort(labels, kind="stable"), counts.cumsum()[:-1])
    return np.concatenate([*map(partial(rng.choice, replace=False), members, sizes)])


def _places(rows: Indices, given: Any, n_rows: int) -> Indices:
    chosen = np.zeros(n_rows, bool)
    try:
        chosen[np.asarray(given)] = True
    except IndexError as error:
        raise ValueError(f"cv must list pairs of training and test positions: {error}") from None
    return np.flatnonzero(chosen[rows])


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
    classes, labels, given = folds.targets
    parts, seconds = [np.zeros((0, len(classes)))], 0.0
    for train, test in folds.splits:
        own = None if given is None else given[train]
        clf = clone(candidate).fit(take_rows(X, train), classes[labels[train]], own)
        parts.append(np.full((len(test), len(classes)), -np.inf))
        held_out, start = take_rows(X, test), time.perf_counter()
        parts[-1][:, np.unique(labels[train])] = clf.log_likelihood(held_out)
        seconds += time.perf_counter() - start
    # The weights give each class its prior share, whatever the subsample did to it.
    weights = np.ones(len(labels)) if given is None else given
    weights = weights * (priors / np.bincount(labels, weights))[labels]
    tested = np.concatenate([labels[:0], *(test for _, test in folds.splits)])
    scores, labels, weights = np.vstack(parts), labels[tested], weights[tested]
    if not weights.any():
        return Entry(name, np.nan, np.nan, np.nan, np.nan, 1.0, candidate)

    with np.errstate(divide="ignore"):
        log_priors = np.log(priors)
    temperature = _temperature(scores, log_priors, labels, weights)
    term = Given(np.arange(len(classes)), np.arange(len(classes)))
    schema = Schema.of_numbers(len(classes))
    model = Model(schema, classes, (term,), log_priors, temperature, policy)
    rows = Rows(np.where(scores == -np.inf, np.nan, scores))
    assessment = model.assess(rows, candidate._threads, in_logs=True)
    found = evaluation_of(assessment, classes, policy, classes[labels], weights)
    speed = len(tested) / seconds
    return Entry(name, found.cost, found.error, found.log_loss, speed, temperature, candidate)


def _temperature(scores: Floats, log_priors: Floats, labels: Indices, weights: Floats) -> float:
    """Only mistakes limit how sharp the best fit is, so with few of them it sharpens less."""
    temperature = fit_temperature(scores, log_priors, labels, weights)
    errors = int(np.count_nonzero((scores + log_priors).argmax(axis=1) != labels))
    return max(temperature, float(min(temperature, 1) ** (errors / (errors + _TRUSTED_ERRORS))))
