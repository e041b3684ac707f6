"""The models and the synthetic tables that the benchmarks without targets share."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import discriminant_analysis, naive_bayes, neighbors
from sklearn.base import clone

import bayesrule as br

OURS, THEIRS = "bayesrule", "scikit-learn"


class Pair(NamedTuple):
    ours: Any
    theirs: Any = None
    on_counts: bool = False
    is_pairwise: bool = False


MODELS = {
    "QDA": Pair(
        br.GaussianClassifier(),
        discriminant_analysis.QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
    ),
    "LDA": Pair(
        br.GaussianClassifier("tied"),
        discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr"),
    ),
    "Diagonal": Pair(br.GaussianClassifier("diagonal"), naive_bayes.GaussianNB()),
    "Categorical": Pair(br.NaiveBayes(categorical="all"), naive_bayes.CategoricalNB(), True),
    "Multinomial": Pair(br.MultinomialNB(), naive_bayes.MultinomialNB(), True),
    "Bernoulli": Pair(br.BernoulliNB(binarize=3), naive_bayes.BernoulliNB(binarize=3), True),
    "5-NN": Pair(br.KNNClassifier(alpha=1e-3), neighbors.KNeighborsClassifier(), is_pairwise=True),
    "Binned": Pair(br.NaiveBayes(numeric="binned")),
    "AODE": Pair(br.AODE(categorical="all"), on_counts=True),
    "SPODE": Pair(br.SPODE(categorical="all"), on_counts=True),
    "TAN": Pair(br.TAN(categorical="all"), on_counts=True),
    "KDB": Pair(br.KDB(categorical="all"), on_counts=True),
    "Network": Pair(br.BayesianNetworkClassifier(categorical="all"), on_counts=True),
    "Mixtures": Pair(br.MixtureClassifier(2, tol=0, max_iter=10)),
    "Parzen": Pair(br.ParzenClassifier(), is_pairwise=True),
}
CONTAINERS = {
    "float64": np.asarray,
    "float32": np.float32,
    "uint8": lambda X: np.uint8(X if X.min() >= 0 else X * 10 + 128),
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("c"),
}


@cache
def table(n, d, k, on_counts=False, container="float64"):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n) % k)
    X = rng.normal(size=(n, d)) + rng.normal(size=(k, d))[y] * 4 / d**0.5
    return CONTAINERS[container](np.clip(X + 4, 0, 7).astype(int) if on_counts else X), y


@cache
def fitted(model, shape, contender=OURS, container="float64"):
    pair = MODELS[model]
    estimator = clone(pair.ours if contender == OURS else pair.theirs)
    return estimator.fit(*table(*shape, pair.on_counts, container))


def with_gaps(X, share=0.05):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)
