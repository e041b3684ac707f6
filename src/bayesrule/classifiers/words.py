"""Naive Bayes for word counts and for the presence of words, on dense or sparse rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from bayesrule.classifiers.incremental import IncrementalClassifier
from bayesrule.columns.sparse import read_sparse_table
from bayesrule.columns.table import Table
from bayesrule.decision.rule import DecisionRule
from bayesrule.kernels.rows import Rows, blocks
from bayesrule.kernels.scorer import Stage
from bayesrule.kernels.sparse import count_in_rows, dense
from bayesrule.kernels.totals import column_totals, features_and_gaps
from bayesrule.kernels.types import Array, Floats
from bayesrule.model.counts import log_smoothed
from bayesrule.model.fitted import Batch, Fitted, Growth
from bayesrule.model.limits import require_memory
from bayesrule.model.model import Model
from bayesrule.model.term import Term
from bayesrule.model.terms.linear import Linear
from bayesrule.parameters import require_number


@dataclass(frozen=True, eq=False)
class WordCounts:
    totals: Floats  # (K, d): the weighted sum of each column's features
    gaps: Floats | None  # (K, d): the weight of its missing cells, where those matter and occur

    def grown(self, growth: Growth) -> "WordCounts":
        def placed(table: Floats) -> Floats:
            larger = np.zeros((growth.n_classes, table.shape[1]))
            larger[growth.classes] = table
            return larger

        return WordCounts(placed(self.totals), None if self.gaps is None else placed(self.gaps))

    def merge(self, other: "WordCounts") -> "WordCounts":
        gaps = [each for each in (self.gaps, other.gaps) if each is not None]
        return WordCounts(self.totals + other.totals, np.sum(gaps, axis=0) if gaps else None)


class _WordClassifier(IncrementalClassifier[WordCounts]):
    alpha: float

    @property
    def _threshold(self) -> float | None:
        """A hook: above this a cell counts as 1, and otherwise as 0. With None, as itself."""
        return None

    def explain(self, X: Any) -> Floats:
        """Each column's part of ``log_likelihood``, of shape (n_rows, n_features, n_classes)."""
        model = self._model
        rows, term = self._rows(model, X), _linear_term(model)
        model.run(rows, Stage.LOG_LIKELIHOOD, self._threads)  # It names rows that cannot be scored.
        cells = dense(rows.to_matrix())
        features, gaps = features_and_gaps(cells, term.threshold)
        # Flat rows keep NumPy's inner loops long where the classes are few.
        flat: Floats = features.repeat(len(term.classes), axis=1)
        flat *= term.weights.T.ravel()
        if term.constants is not None:
            flat += term.constants.T.ravel()
        parts = flat.reshape(*cells.shape, len(term.classes))
        if gaps is not None:
            parts[gaps > 0] = 0
        return parts

    @property
    def feature_count_(self) -> Floats:
        """The weighted total of each word in each class, of shape (n_classes, n_features)."""
        return self._state.statistics.totals.copy()

    @property
    def feature_log_prob_(self) -> Floats:
        """log P(word | class), of shape (n_classes, n_features)."""
        term = _linear_term(self._model)
        return term.weights + (0 if term.constants is None else term.constants)

    def _check_parameters(self) -> None:
        require_number("alpha", self.alpha, strictly=True)

    def _read_table(self, X: Any) -> Table:
        if issparse(X) and (self._threshold or 0) < 0:
            raise ValueError("sparse input needs binarize >= 0, or every empty cell would count")
        return read_sparse_table(X, distinct=self._threshold is not None)

    def _rows(self, model: Model, X: Any) -> Rows:
        return model.schema.rows(X if type(X) is np.ndarray else self._read_table(X))

    def _accumulate(self, batch: Batch, previous: WordCounts | None) -> WordCounts:
        n_classes, d = batch.n_classes, batch.rows.n_columns
        what = f"the counts of {d:,} columns in {n_classes:,} classes"
        require_memory(32.0 * n_classes * d, what, "Use a smaller vocabulary")
        totals, gaps, is_valid = column_totals(
            batch.rows, batch.labels, n_classes, batch.weights, self._threshold, batch.threads
        )
        if not is_valid:
            raise self._bad_cell(batch)
        with np.errstate(over="ignore"):
            if not np.isfinite(totals.sum()):
                raise ValueError("the weighted totals of X overflow: rescale X or sample_weight")
        return WordCounts(totals, gaps if self._threshold is not None and gaps.any() else None)

    def _bad_cell(self, batch: Batch) -> ValueError:
        def is_bad(x: Array) -> Array:
            return np.asarray(np.isinf(x) | ((x < 0) & (self._threshold is None)))

        counts = np.concatenate([count_in_rows(is_bad, each.cells) for each in blocks(batch.rows)])
        row = int(np.argmax(counts * (1 if batch.weights is None else batch.weights) > 0))
        cells = dense(batch.rows.take(slice(row, row + 1)).to_matrix())[0]
        j = int(is_bad(cells).argmax())
        cause = "Infinity" if np.isinf(cells[j]) else "Negative values in data"
        return ValueError(
            f"{cause} cannot be fitted by {type(self).__name__}: X holds {cells[j]} in row {row}, "
            f"column {batch.schema.name(j)!r}"
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._threshold is None
        tags.classifier_tags.poor_score = True  # On scikit-learn's blobs, which are not words.
        return tags


class MultinomialNB(_WordClassifier):
    """Each class draws words independently from its own distribution. Cells count the words.

    The log-likelihood is that of one sequence of the row's words, with no multinomial coefficient.
    SciPy sparse input stays sparse.

    Parameters
    ----------
    alpha : float
        The pseudo-count added to every word of every class. It must be positive.
    priors : "uniform", mapping by label, or array of shape (n_classes,), optional
        The default is each class's share of the training rows.
    rule : DecisionRule, optional
        The default is minimum error.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.priors = priors
        self.rule = rule
        self.n_jobs = n_jobs

    def _terms(self, fitted: Fitted[WordCounts]) -> Sequence[Term]:
        return [_over_all(log_smoothed(fitted.statistics.totals, self.alpha))]


class BernoulliNB(_WordClassifier):
    """In each class, each word is present or absent independently. Sparse input stays sparse.

    Parameters
    ----------
    alpha : float
        The pseudo-count added to every word's presence and to its absence. It must be positive.
    binarize : float or None
        A word is present where its cell is above this. None is 0, which suits cells of 0 and 1.
    priors : "uniform", mapping by label, or array of shape (n_classes,), optional
        The default is each class's share of the training rows.
    rule : DecisionRule, optional
        The default is minimum error.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        binarize: float | None = 0.0,
        priors: Any = None,
        rule: DecisionRule | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.binarize = binarize
        self.priors = priors
        self.rule = rule
        self.n_jobs = n_jobs

    @property
    def _threshold(self) -> float:
        return float(self.binarize or 0)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.binarize is not None:
            require_number("binarize", self.binarize, -np.inf)

    def _terms(self, fitted: Fitted[WordCounts]) -> Sequence[Term]:
        present, gaps = fitted.statistics.totals, fitted.statistics.gaps
        known = fitted.class_weights[:, None] - (0 if gaps is None else gaps)
        # In place, since a hashed vocabulary makes each table tens of megabytes.
        absent, weights = known - present, present + self.alpha
        np.maximum(absent, 0, out=absent)  # Rounding can leave weighted sums just below 0.
        absent += self.alpha
        np.log(absent, out=absent)
        np.log(weights, out=weights)
        weights -= absent
        absent -= np.log(np.maximum(known, 0) + 2 * self.alpha)
        return [_over_all(weights, absent, self._threshold)]


def _over_all(
    weights: Floats, constants: Floats | None = None, threshold: float | None = None
) -> Linear:
    n_classes, d = weights.shape
    return Linear(np.arange(d), np.arange(n_classes), weights, constants, threshold)


def _linear_term(model: Model) -> Linear:
    [term] = model.terms
    assert isinstance(term, Linear)
    return term
