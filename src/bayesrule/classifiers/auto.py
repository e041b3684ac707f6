"""The choice of a model by cross-validation."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from bayesrule.classifiers import candidates
from bayesrule.classifiers.base import Classifier, policy_of
from bayesrule.classifiers.naive import NaiveBayes
from bayesrule.classifiers.validation import Entry, Folds, cross_validate, take_rows
from bayesrule.columns.binning import require_no_infinity
from bayesrule.columns.schema import Schema, learn_schema
from bayesrule.columns.sparse import read_sparse_table
from bayesrule.columns.table import Table, read_table
from bayesrule.columns.targets import Targets
from bayesrule.decision.priors import read_priors
from bayesrule.decision.rule import DecisionRule
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.types import Floats
from bayesrule.model.fitted import Fitted
from bayesrule.model.model import Model
from bayesrule.model.progress import reporter
from bayesrule.parameters import require_integer

_LARGER = 25


@dataclass(frozen=True, eq=False)
class Choice:
    leaderboard: tuple[Entry, ...]
    statistics: Any  # those of the first entry, from all the rows


class AutoBayes(Classifier[Choice]):
    """Cross-validates the families that suit the columns, calibrates the best and refits it.

    Each candidate gets the temperature that suits its out-of-fold scores. The best is the one of
    least cost under ``rule``, or of least log loss without a rule.

    Parameters
    ----------
    candidates : list of bayesrule classifiers, optional
        Replaces the default list. Their own ``priors``, ``rule`` and ``n_jobs`` are not used.
    cv : int, splitter, or list of (train, test) positions
        The number of stratified folds, or other folds, as for grouped rows or a time series.
    max_rows : int
        The folds are drawn from about this many rows, unless they are listed. The refit takes all.
    categorical : "all", or names or positions of columns, optional
        Columns of numbers to read as categories. Text, booleans and categorical dtypes always are.
    priors : "uniform", mapping by label, or array of shape (n_classes,), optional
        Held-out rows are weighted to these shares. The default is those of the training rows.
    rule : DecisionRule, optional
        The default is minimum error.
    random_state : int, Generator or None
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    verbose : bool
        Whether to show progress on standard error.
    """

    def __init__(
        self,
        candidates: Sequence[Any] | None = None,
        cv: Any = 5,
        max_rows: int = 20_000,
        categorical: Any = None,
        priors: Any = None,
        rule: DecisionRule | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.candidates = candidates
        self.cv = cv
        self.max_rows = max_rows
        self.categorical = categorical
        self.priors = priors
        self.rule = rule
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def rank(self, X: Any, y: Any, sample_weight: Any = None) -> list[Entry]:
        """The leaderboard alone, without the refit on all the rows."""
        return self._rank(_rows_of(X), y, sample_weight)

    @property
    def best_(self) -> Any:
        """The chosen classifier, fitted on all the rows and calibrated."""
        state = self._state
        best = self._with_own_rule(state.statistics.leaderboard[0])
        best._fitted = replace(state, statistics=state.statistics.statistics)
        return best

    @property
    def leaderboard_(self) -> list[Entry]:
        """The candidates that could be fitted, best first.

        Each is a named tuple of ``name``, ``cost``, ``error``, ``log_loss``, ``rows_per_second``
        (in prediction), ``temperature`` and the unfitted ``estimator``.
        """
        return [*self._state.statistics.leaderboard]

    def _check_parameters(self) -> None:
        if isinstance(self.cv, str) or not (
            hasattr(self.cv, "split") or isinstance(self.cv, list | tuple)
        ):
            require_integer("cv, unless it is a splitter or a list of splits,", self.cv, 2)
        require_integer("max_rows", self.max_rows)
        given = self.candidates
        if given is not None and not (
            isinstance(given, list | tuple)
            and given
            and all(isinstance(each, Classifier) for each in given)
        ):
            raise ValueError(f"candidates must be a list of bayesrule classifiers, not {given!r}")
        for each in given or ():
            each._check_parameters()
            if isinstance(each, AutoBayes) or not getattr(each, "_is_fused", True):
                raise ValueError(f"{each!r} cannot be a candidate: it is not one model of ours")

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        X = _rows_of(X)
        leaderboard = self._rank(X, y, sample_weight)
        while True:
            try:
                best = self._with_own_rule(leaderboard[0]).fit(X, y, sample_weight)
                break
            except ValueError:  # All the rows may have more categories than the subsample had.
                del leaderboard[0]
                if not leaderboard:
                    raise
        model = best._model.deciding(temperature=leaderboard[0].temperature)
        choice = Choice(tuple(leaderboard), best._state.statistics)
        self._fitted = replace(best._state, statistics=choice, model=model)
        return self

    def _rank(self, X: Any, y: Any, sample_weight: Any) -> list[Entry]:
        batch = self._read_batch(X, y, sample_weight)
        if not issparse(X):  # Checked on all the rows, so that the message names the caller's own.
            require_no_infinity(batch.rows, batch.schema, batch.weights, (), batch.threads)
        policy = policy_of(self.rule, batch.classes)
        shares = batch.class_weights()
        priors = read_priors(shares if self.priors is None else self.priors, batch.classes)
        targets = Targets(batch.classes, batch.labels, batch.weights)
        rng = np.random.default_rng(self.random_state)
        folds = Folds.of(targets, self.cv, self.max_rows, rng)
        sample = take_rows(X, folds.rows)

        entries, refusals, report = [], [], reporter(self.verbose)
        tried = self._candidates(sample, folds.targets, batch.rows.n_rows)
        for i, candidate in enumerate(tried):
            name = " ".join(repr(candidate).split())
            report(f"candidate {i + 1} of {len(tried)}: {name}")
            try:
                own = self._configured(candidate)
                entries.append(cross_validate(name, own, sample, folds, priors, policy))
            except ValueError as error:
                refusals.append(f"{name}: {error}")
        if not entries:
            raise ValueError(f"no candidate takes these rows. {refusals[0]}")
        best, *others = sorted(entries, key=self._badness)
        if isinstance(self.cv, Integral) and batch.rows.n_rows > 2 * self.max_rows:
            # More rows make a model less overconfident, so a larger fit sets the temperature.
            larger = Folds.of(targets, 10, _LARGER * self.max_rows, rng)
            trial = take_rows(X, larger.rows), replace(larger, splits=larger.splits[:1])
            with suppress(ValueError):  # The refit deals with a refusal.
                found = cross_validate(best.name, best.estimator, *trial, priors, policy)
                best = best._replace(temperature=found.temperature)
        return [best, *others]

    def _badness(self, entry: Entry) -> list[float]:
        """Rounded, so that noise in the last digits does not decide a tie."""
        figures = [entry.log_loss] if self.rule is None else [entry.cost, entry.log_loss]
        return [math.inf if math.isnan(each) else float(f"{each:.9g}") for each in figures]

    def _candidates(self, sample: Any, targets: Targets, n_rows: int) -> Sequence[Any]:
        if self.candidates is not None:
            return self.candidates
        if issparse(sample):
            return candidates.for_sparse_counts()
        binning = self._configured(NaiveBayes(numeric="binned"))
        y = targets.classes[targets.labels]
        return candidates.for_columns(binning._read_batch(sample, y, targets.weights), n_rows)

    def _configured(self, candidate: Any) -> Any:
        settings = {"priors": None, "rule": None, "n_jobs": self.n_jobs}
        if self.categorical is not None and hasattr(candidate, "categorical"):
            settings["categorical"] = self.categorical
        if self.candidates is None and hasattr(candidate, "random_state"):
            settings["random_state"] = (
                self.random_state if isinstance(self.random_state, int) else 0
            )
        return clone(candidate).set_params(**settings)

    def _with_own_rule(self, entry: Entry) -> Any:
        own = {"priors": self.priors, "rule": self.rule, "n_jobs": self.n_jobs}
        return clone(entry.estimator).set_params(**own)

    def _read_table(self, X: Any) -> Table:
        return read_sparse_table(X, distinct=False)

    def _learn_schema(self, table: Table, targets: Targets, previous: Schema | None) -> Schema:
        if issparse(table.matrix):
            return Schema.of_numbers(table.n_columns)
        return learn_schema(table, self.categorical, targets.weights, self._threads)

    def _rows(self, model: Model, X: Any) -> Rows:
        rows: Rows = self._state.statistics.leaderboard[0].estimator._rows(model, X)
        return rows

    def _default_priors(self, fitted: Fitted[Choice]) -> Floats:
        best, own = fitted.statistics.leaderboard[0], fitted.statistics.statistics
        priors: Floats = best.estimator._default_priors(replace(fitted, statistics=own))
        return priors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = self.candidates is None
        return tags


def _rows_of(X: Any) -> Any:
    """A table that reads each column once for all the candidates, or a CSR matrix."""
    return read_sparse_table(X, distinct=False).matrix if issparse(X) else read_table(X)
