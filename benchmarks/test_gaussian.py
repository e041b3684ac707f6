"""Gaussian classifiers, beside scikit-learn, ONNX Runtime and blocked NumPy."""

from functools import cache

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

import bayesrule as br

SHAPES = [(1_000_000, 6, 8), (500_000, 16, 26), (100_000, 64, 10), (20_000, 256, 10)]
TARGETS = {"QDA": [8, 8, 5, 3], "LDA": [5, 5, 4, 3], "Diagonal": [15] * 4, "fit": [8, 8, 5, 5]}
COVARIANCES = {"QDA": "full", "LDA": "tied", "Diagonal": "diagonal"}
PEERS = {
    "QDA": lambda: QuadraticDiscriminantAnalysis(solver="eigen"),
    "LDA": lambda: LinearDiscriminantAnalysis(solver="lsqr"),
    "Diagonal": lambda: GaussianNB(var_smoothing=0),
}


@cache
def table(n, d, k):
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=n)
    mixing = np.eye(d) + rng.normal(size=(d, d)) / (3 * d**0.5)
    return rng.normal(size=(n, d)) @ mixing + rng.normal(size=(k, d))[y] * 2 / d**0.5, y


def onnx_runtime(fitted, d):
    import onnxruntime
    from skl2onnx import to_onnx

    graph = to_onnx(fitted, np.zeros((1, d)), options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return lambda X: session.run(["probabilities"], {"X": X})[0]


def blocked_numpy(qda):
    whiteners = [r / np.sqrt(s) for r, s in zip(qda.rotations_, qda.scalings_, strict=True)]
    constants = np.log(qda.priors_) - np.log(qda.scalings_).sum(axis=1) / 2

    def block(X):
        whitened = ((X - mean) @ w for mean, w in zip(qda.means_, whiteners, strict=True))
        distances = np.array([np.einsum("ij,ij->i", z, z) for z in whitened])
        return softmax(constants - distances.T / 2, axis=1)

    return lambda X: np.vstack([block(X[i : i + 4096]) for i in range(0, len(X), 4096)])


def scorer(contender, model, X, y):
    """The contender's predict_proba, and the reference model."""
    peer = PEERS[model]().fit(X, y)
    if contender == "bayesrule":
        return br.GaussianClassifier(COVARIANCES[model], "ml").fit(X, y).predict_proba, peer
    if contender == "ONNX Runtime":
        return onnx_runtime(peer, X.shape[1]), peer
    return blocked_numpy(peer) if contender == "blocked NumPy" else peer.predict_proba, peer


def title(work, n, d, k):
    return f"{work}, {n:,} x {d}, {k} classes"


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(
    ("model", "contender"),
    [(model, each) for model in PEERS for each in ("bayesrule", "scikit-learn", "ONNX Runtime")]
    + [("QDA", "blocked NumPy")],
)
def test_predict_proba(race, model, contender, shape):
    (n, d, k), (X, y) = shape, table(*shape)
    predict, reference = scorer(contender, model, X[:20_000], y[:20_000])
    proba = race(
        title(f"{model} `predict_proba`", *shape),
        contender,
        lambda: predict(X),
        target=TARGETS[model][SHAPES.index(shape)],
        flops=n * k * d * {"QDA": d + 4, "LDA": 2, "Diagonal": 4}[model],
        traffic=8 * n * (d + k),
    )
    tolerance = 1e-9 if contender == "bayesrule" else 1e-4
    np.testing.assert_allclose(proba[-500:], reference.predict_proba(X[-500:]), atol=tolerance)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("contender", ["bayesrule", "scikit-learn"])
def test_fit(race, contender, shape):
    (n, d, _), (X, y) = shape, table(*shape)
    estimator = br.GaussianClassifier() if contender == "bayesrule" else PEERS["QDA"]()
    fitted = race(
        title("QDA `fit`", *shape),
        contender,
        lambda: estimator.fit(X, y),
        target=TARGETS["fit"][SHAPES.index(shape)],
        flops=n * d * (d + 3),
        traffic=8 * n * (d + 1),
    )
    np.testing.assert_allclose(fitted.means_[0], X[y == 0].mean(axis=0), atol=1e-12)


@pytest.mark.parametrize("contender", ["bayesrule", "scikit-learn", "ONNX Runtime"])
def test_one_row(race, contender):
    X, y = table(5_000, 16, 10)
    (predict, reference), row = scorer(contender, "QDA", X, y), X[:1]
    proba = race(title("QDA `predict_proba`", 1, 16, 10), contender, lambda: predict(row), target=3)
    np.testing.assert_allclose(proba, reference.predict_proba(row), atol=1e-4)
