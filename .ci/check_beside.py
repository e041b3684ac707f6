"""Use libraries that each bring an OpenMP runtime, in one process and in the order given.

Usage: python .ci/check_beside.py faiss sklearn bayesrule
"""

import sys

import numpy as np

y = np.arange(100_000) % 2
X = (np.random.default_rng(0).normal(size=(len(y), 8)) + 20 * y[:, None]).astype(np.float32)


def with_bayesrule():
    import bayesrule as br

    return br.GaussianClassifier().fit(X, y).predict(X)


def with_sklearn():
    from sklearn.cluster import KMeans

    return KMeans(2, init=X[:2]).fit_predict(X)


def with_faiss():
    import faiss

    return faiss.knn(X, X[:2], 1)[1][:, 0]


USES = {"bayesrule": with_bayesrule, "sklearn": with_sklearn, "faiss": with_faiss}
for name in 2 * sys.argv[1:]:
    assert np.array_equal(USES[name](), y), name
