"""Every call that scikit-learn has too, on shapes and containers that have no target."""

from functools import partial

import numpy as np
import pytest
from sklearn import mixture
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter
from sweep import MODELS, OURS, THEIRS, fitted, table

import bayesrule as br

SHAPES = [
    (100, 4, 3, "float64"),
    (300, 50, 2, "pandas"),
    (10_000, 13, 7, "float32"),
    (1_000_000, 2, 2, "float64"),
    (3_000, 1_000, 2, "float64"),
    (10_000, 12, 500, "float64"),
    (50_000, 37, 5, "Fortran"),
    (50_000, 37, 5, "uint8"),
]
SCORING = ["predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba", "kneighbors"]
CASES = [
    (model, method)
    for model, pair in MODELS.items()
    for method in ["fit", "weighted fit", "partial_fit", "score", "one row", *SCORING]
    if pair.theirs is not None
    and (method != "weighted fit" or has_fit_parameter(pair.theirs, "sample_weight"))
    and (" " in method or hasattr(pair.theirs, method))
]
MOST_PAIRWISE_QUERIES = 2_000

each_contender = pytest.mark.parametrize("contender", [OURS, THEIRS])
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: "-".join(map(str, shape)))


def call_of(method, estimator, X, y, n_queries):
    if method in SCORING:
        return partial(getattr(estimator, method), X[:n_queries])
    return {
        "fit": partial(clone(estimator).fit, X, y),
        "weighted fit": partial(clone(estimator).fit, X, y, 1 + y % 3 / 2),
        "partial_fit": partial(getattr(clone(estimator), "partial_fit", id), X, y, np.unique(y)),
        "score": partial(estimator.score, X[:n_queries], y[:n_queries]),
        "one row": partial(estimator.predict_proba, X[:1]),
    }[method]


@each_contender
@pytest.mark.parametrize(("model", "method"), CASES)
@each_shape
def test_classifier(race, shape, model, method, contender):
    n, d, k, container = shape
    X, y = table(n, d, k, MODELS[model].on_counts, container)
    both = {each: fitted(model, (n, d, k), each, container) for each in (OURS, THEIRS)}
    n_queries = MOST_PAIRWISE_QUERIES if MODELS[model].is_pairwise else n
    call = call_of(method, both[contender], X, y, n_queries)
    race(f"{model} {method}, {n:,} x {d}, {k} classes, {container}", contender, call, seconds=0.05)
    # The defaults differ in their smoothing, so the check is that ours fits the rows as well.
    some = X[:500].astype(np.float64), y[:500]  # The peer's densities are off on uint8 rows.
    assert both[OURS].score(*some) > both[THEIRS].score(*some) - 0.1


@each_contender
@pytest.mark.parametrize("method", ["fit", "predict_proba", "score_samples", "sample"])
@pytest.mark.parametrize("form", ["full", "diagonal"])
@each_shape
def test_mixture(race, shape, form, method, contender):
    n, d, _, container = shape
    if form == "full" and d * 10 > n:
        pytest.skip("too few rows for three full covariances")
    X, _ = table(n, d, 3, False, container)  # Three clusters give one optimum to compare at.
    ours = br.GaussianMixture(3, form).fit(X)
    theirs = mixture.GaussianMixture(3, covariance_type=form[:4], random_state=0)
    estimator = ours if contender == OURS else theirs.fit(X)
    call = partial(getattr(estimator, method), n if method == "sample" else X)
    race(f"Mixture ({form}) {method}, {n:,} x {d}, {container}", contender, call, seconds=0.05)
    some = X[:1000].astype(np.float64)
    assert ours.score(some) > estimator.score(some) - 0.1
