"""Shapes and containers that have no target, beside scikit-learn: a search for slow corners."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from sklearn import discriminant_analysis, mixture, naive_bayes, neighbors
from sklearn.base import clone

import bayesrule as br

MODELS = {
    "QDA": (
        br.GaussianClassifier(),
        discriminant_analysis.QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
    ),
    "LDA": (
        br.GaussianClassifier("tied"),
        discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr"),
    ),
    "Diagonal": (br.GaussianClassifier("diagonal"), naive_bayes.GaussianNB()),
    "Categorical": (br.NaiveBayes(categorical="all"), naive_bayes.CategoricalNB()),
    "Multinomial": (br.MultinomialNB(), naive_bayes.MultinomialNB()),
    "Bernoulli": (br.BernoulliNB(binarize=3), naive_bayes.BernoulliNB(binarize=3)),
    "5-NN": (br.KNNClassifier(), neighbors.KNeighborsClassifier()),
    "Mixture": (br.GaussianMixture(3), mixture.GaussianMixture(3, random_state=0)),
}
ON_COUNTS = {"Categorical", "Multinomial", "Bernoulli"}
CONTAINERS = {
    "float64": np.asarray,
    "float32": np.float32,
    "uint8": lambda X: np.uint8(X if X.min() >= 0 else X * 10 + 128),
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("c"),
}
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
MOST_NEIGHBOUR_QUERIES = 2_000


@cache
def table(n, d, k, container, counts):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n) % k)
    X = rng.normal(size=(n, d)) + rng.normal(size=(k, d))[y] * 4 / d**0.5
    return CONTAINERS[container](np.clip(X + 4, 0, 7).astype(int) if counts else X), y


@cache
def fitted(model, shape, contender):
    return clone(MODELS[model][contender != "bayesrule"]).fit(*table(*shape, model in ON_COUNTS))


@pytest.mark.parametrize("contender", ["bayesrule", "scikit-learn"])
@pytest.mark.parametrize("method", ["fit", "predict_proba"])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: "-".join(map(str, shape)))
def test_corner(race, shape, model, method, contender):
    n, d, k, container = shape
    if model == "Mixture":
        if d * 10 > n:
            pytest.skip("too few rows for three full covariances")
        k = 3  # As many clusters as components, so that there is one optimum to compare at.
    shape = n, d, k, container
    X, y = table(*shape, model in ON_COUNTS)
    estimator = fitted(model, shape, contender)
    queries = X[:MOST_NEIGHBOUR_QUERIES] if model == "5-NN" else X
    call = (
        partial(estimator.fit, X, y)
        if method == "fit"
        else partial(estimator.predict_proba, queries)
    )
    race(f"{model} `{method}`, {n:,} x {d}, {k} classes, {container}", contender, call, seconds=0.1)
    # The defaults differ in their smoothing, so the check is that ours fits the rows as well.
    ours, theirs = (fitted(model, shape, each) for each in ("bayesrule", "scikit-learn"))
    some = X[:1000].astype(np.float64), y[:1000]  # The peer's densities are off on uint8 rows.
    assert ours.score(*some) > theirs.score(*some) - 0.1
