"""Naive Bayes, AODE and the word-count models, beside scikit-learn, ONNX Runtime and Weka."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix
from sklearn import naive_bayes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import bayesrule as br

N, D, LEVELS = 200_000, 32, 8
AODE_QUERIES = {2: N, 4: N, 26: N // 20}  # By classes. Weka is slow with many.
WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
each_class_count = pytest.mark.parametrize("k", [2, 4, 26])


@cache
def table(k):
    """Each column follows the one before and the class three times in ten."""
    rng = np.random.default_rng(0)
    X, y = rng.integers(LEVELS, size=(N, D)), rng.integers(k, size=N)
    for j in range(1, D):
        X[:, j] = np.where(rng.random(N) < 0.3, (X[:, j - 1] + y + j) % LEVELS, X[:, j])
    return X, y


@cache
def documents(n, d, k, length=100):
    """Words by Zipf's law, with ranks that shift with the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=n)
    ranks = (d ** rng.random((n, length))).astype(np.int32) + y[:, None]
    words = rng.permutation(d)[ranks % d]
    X = csr_matrix((np.ones(words.size), words.ravel(), np.arange(n + 1) * length), (n, d))
    X.sum_duplicates()
    return X, y


def finds_the_shift(predicted, y):
    """Classes that are equal modulo LEVELS have the same distribution."""
    return np.mean((predicted - y[: len(predicted)]) % LEVELS == 0) > 0.9


def title(work, k, n=N):
    return f"{work}, {n:,} x {D}, {k} classes"


def categorical_nb(y):
    return naive_bayes.CategoricalNB(class_prior=(np.bincount(y) + 1) / (len(y) + y.max() + 1))


@cache
def reference(k):
    X, y = table(k)
    return categorical_nb(y).fit(X, y)


def naive_posteriors(k):
    return reference(k).predict_proba(table(k)[0][:100])


def onnx_runtime(fitted, X):
    import onnxruntime
    from skl2onnx import to_onnx

    graph = to_onnx(fitted, X[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return lambda rows: session.run(["probabilities"], {"X": rows})[0]


@contextmanager
def weka(k, folder):
    """Gives a function from "fit", or a number of rows to predict, to one row's posterior."""
    if not (WEKA.exists() and shutil.which("javac")):
        pytest.skip("needs a Java compiler, and Weka 3.6 at WEKA_JAR")
    np.column_stack(table(k)).astype(np.uint8).tofile(folder / "rows")
    source = Path(__file__).with_name("WekaAode.java")
    command = map(str, ["java", "-cp", WEKA, source, folder / "rows", D, LEVELS, k])
    with subprocess.Popen(
        [*command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as java:

        def ask(request):
            print(request, file=java.stdin, flush=True)
            return json.loads(java.stdout.readline())

        ask("fit")
        yield ask


@each_class_count
@pytest.mark.parametrize("contender", ["bayesrule", "scikit-learn"])
def test_naive_fit(race, contender, k):
    X, y = table(k)
    model = br.NaiveBayes(categorical="all") if contender == "bayesrule" else categorical_nb(y)
    work = title("Categorical naive Bayes fit", k)
    race(work, contender, lambda: model.fit(X, y), target=20, traffic=X.nbytes)
    assert_allclose(model.predict_proba(X[:100]), naive_posteriors(k))


@each_class_count
@pytest.mark.parametrize("contender", ["bayesrule", "scikit-learn", "ONNX Runtime"])
def test_naive_predict(race, contender, k):
    X, y = table(k)
    model = br.NaiveBayes(categorical="all").fit(X, y) if contender == "bayesrule" else reference(k)
    predict = onnx_runtime(model, X) if contender == "ONNX Runtime" else model.predict_proba
    work = title("Categorical naive Bayes predict_proba", k)
    found = race(work, contender, lambda: predict(X), target=10, traffic=X.nbytes + 8 * N * k)
    assert_allclose(found[:100], naive_posteriors(k), atol=1e-4)  # ONNX Runtime uses float32.


@pytest.mark.parametrize("step", ["fit", "predict_proba"])
@pytest.mark.parametrize("dtype", ["category", "str"])
@pytest.mark.parametrize("contender", ["bayesrule", "scikit-learn"])
def test_naive_on_frames(race, contender, dtype, step):
    X, y = table(4)
    names = [f"value {v}" for v in range(LEVELS, 0, -1)]
    columns = {f"x{j}": pd.Categorical.from_codes(X[:, j], names) for j in range(D)}
    frame = pd.DataFrame(columns).astype(dtype)
    peer = make_pipeline(OrdinalEncoder(dtype=np.int64), categorical_nb(y))
    model = br.NaiveBayes() if contender == "bayesrule" else peer
    if step == "predict_proba":
        model.fit(frame, y)
    call = (lambda: model.fit(frame, y)) if step == "fit" else (lambda: model.predict_proba(frame))
    race(title(f"Naive Bayes {step} from a {dtype} frame", 4), contender, call)
    assert_allclose(model.predict_proba(frame[:100]), naive_posteriors(4))


@each_class_count
def test_aode_fit(race, k):
    X, y = table(k)
    model = br.AODE(categorical="all")
    race(title("AODE fit", k), "bayesrule", lambda: model.fit(X, y), target=8, traffic=X.nbytes)
    assert finds_the_shift(model.predict(X[:1000]), y)


@pytest.mark.parametrize(("k", "n"), AODE_QUERIES.items())
def test_aode_predict(race, k, n):
    X, y = table(k)
    model, work = br.AODE(categorical="all").fit(X, y), title("AODE predict_proba", k, n)
    found = race(
        work, "bayesrule", lambda: model.predict_proba(X[:n]), target=10, flops=n * D * D * k
    )
    assert finds_the_shift(found.argmax(axis=1), y)


@pytest.mark.parametrize(("k", "n"), AODE_QUERIES.items())
@pytest.mark.parametrize("step", ["fit", "predict_proba"])
def test_weka_aode(race, step, k, n, tmp_path):
    X, y = table(k)
    work = title(f"AODE {step}", k, N if step == "fit" else n)
    with weka(k, tmp_path) as ask:
        found = race(work, "Weka", lambda: ask("fit" if step == "fit" else n))
    row = X[[0 if step == "fit" else n - 1]]
    assert_allclose(br.AODE(categorical="all").fit(X, y).predict_proba(row)[0], found, 1e-9)


@pytest.mark.parametrize("step", ["fit", "predict_proba"])
@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB"])
@pytest.mark.parametrize("contender", ["bayesrule", "scikit-learn"])
@pytest.mark.parametrize(
    ("n", "d", "k", "target"), [(100_000, 50_000, 20, 2), (2000, 1_000_000, 2, None)]
)
def test_sparse_words(race, contender, name, step, n, d, k, target):
    X, y = documents(n, d, k)
    model = getattr(br if contender == "bayesrule" else naive_bayes, name)().fit(X, y)
    call = (lambda: model.fit(X, y)) if step == "fit" else (lambda: model.predict_proba(X))
    work = f"Sparse {name} {step}, {n:,} x {d:,}, {k} classes"
    race(work, contender, call, target=target, traffic=X.data.nbytes + X.indices.nbytes)
    expected = getattr(naive_bayes, name)().fit(X, y).predict_log_proba(X[:100])
    assert_allclose(model.predict_log_proba(X[:100]), expected, atol=1e-8)
