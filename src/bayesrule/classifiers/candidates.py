"""The models that AutoBayes tries, by the kinds and sizes of the columns."""

from typing import Any

import numpy as np

from bayesrule.classifiers.aode import AODE
from bayesrule.classifiers.base import Classifier
from bayesrule.classifiers.gaussian import GaussianClassifier
from bayesrule.classifiers.kdb import KDB
from bayesrule.classifiers.knn import KNNClassifier
from bayesrule.classifiers.mixture import MixtureClassifier
from bayesrule.classifiers.naive import NaiveBayes
from bayesrule.classifiers.network import BayesianNetworkClassifier
from bayesrule.classifiers.parzen import ParzenClassifier
from bayesrule.classifiers.tan import TAN
from bayesrule.classifiers.words import BernoulliNB, MultinomialNB
from bayesrule.kernels.rows import blocks
from bayesrule.model.fitted import Batch

_MOST_CELLS = 2**23  # in a model's tables or covariances
_MOST_SEARCHED_COLUMNS = 100  # Graphs, mixtures and windows gain little beyond this, and cost much.
_MOST_KEPT_ROWS = 200_000  # A model that keeps more rows is slow to ask.


def for_sparse_counts() -> list[Classifier[Any]]:
    return [family(alpha=alpha) for family in (MultinomialNB, BernoulliNB) for alpha in (1.0, 0.1)]


def for_columns(sample: Batch, n_rows: int) -> list[Classifier[Any]]:
    """Simpler ones first, since they win ties. The sample has bins, and stands for ``n_rows``."""
    categories = sample.schema.categories
    found: list[Classifier[Any]] = [NaiveBayes()]
    if any(each is None for each in categories):
        found.append(NaiveBayes(numeric="binned"))
    if all(each is None or each.dtype == bool for each in categories):
        found += _for_numbers(sample, n_rows)
    return found + _for_tables(sample)


def _for_numbers(sample: Batch, n_rows: int) -> list[Classifier[Any]]:
    d, n_classes = sample.schema.n_columns, sample.n_classes
    found: list[Classifier[Any]] = []
    if d * d <= _MOST_CELLS:
        found.append(GaussianClassifier("tied"))
    if n_classes * d * d <= _MOST_CELLS:
        found.append(GaussianClassifier())
    if d > _MOST_SEARCHED_COLUMNS and _are_counts(sample):
        found += for_sparse_counts()
    if d <= _MOST_SEARCHED_COLUMNS:
        # BIC suits the density, but boundaries often gain from more components than it allows.
        sizes: list[int | str] = [k for k in (4, 16) if len(sample.labels) >= 10 * k * n_classes]
        found += [MixtureClassifier(k, tol=1e-2) for k in ["bic", *sizes]]
    if n_rows <= _MOST_KEPT_ROWS:
        found += [ParzenClassifier()] if d <= _MOST_SEARCHED_COLUMNS else []
        # Without pseudo-votes, one confident mistake would make the log loss infinite.
        found += [KNNClassifier("cv", scale=each, alpha=1 / n_classes) for each in (False, True)]
    return found


def _for_tables(sample: Batch) -> list[Classifier[Any]]:
    levels = np.sort(sample.schema.levels[sample.schema.coded])[::-1].astype(np.float64)
    if len(levels) < 2 or sample.n_classes * levels.sum() ** 2 > _MOST_CELLS:
        return []
    found: list[Classifier[Any]] = [
        AODE(),
        AODE(alpha=0.2),
        AODE(alpha=0.2, weighting="mutual-information"),
        TAN(alpha=0.5),
    ]
    for k in (2, 3):
        if k < len(levels) and sample.n_classes * levels.sum() * levels[:k].prod() <= _MOST_CELLS:
            found.append(KDB(k, alpha=0.25))
    if len(levels) <= _MOST_SEARCHED_COLUMNS:
        found.append(BayesianNetworkClassifier(criterion="aic", n_restarts=0, alpha=0.25))
    return found


def _are_counts(sample: Batch) -> bool:
    return not any(np.any((b.cells < 0) | (b.cells % 1 > 0)) for b in blocks(sample.rows))
